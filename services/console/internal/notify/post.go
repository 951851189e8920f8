package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/lumen/lumen/internal/platform/buildinfo"
	"github.com/lumen/lumen/internal/platform/reload"
)

const (
	postTimeout = 10 * time.Second
	// minSecretBytes is the shortest secret that Standard Webhooks allows, in base64.
	minSecretBytes = 32
)

// checkURL never quotes the URL, which may be a secret.
func checkURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		return errors.New("its URL is malformed; write it as https://HOST/PATH")
	}
	address, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme != "https" && (u.Scheme != "http" || !address.IsLoopback() && u.Hostname() != "localhost") {
		return errors.New("its URL must be https, or http on loopback")
	}
	return nil
}

// receiver is a webhook with its files read. They are read for each delivery,
// so a rotation needs no restart.
type receiver struct {
	url    string
	signer *standardwebhooks.Webhook
	client *http.Client
}

func (w webhook) open() (r *receiver, err error) {
	r = &receiver{url: w.URL}
	if w.URLFile != "" {
		if r.url, err = reload.Text(w.URLFile); err != nil {
			return nil, err
		}
		if err := checkURL(r.url); err != nil {
			return nil, err
		}
	}
	if w.SecretFile != "" {
		secret, err := reload.Text(w.SecretFile)
		if err != nil {
			return nil, err
		}
		if r.signer, err = standardwebhooks.NewWebhook(secret); err != nil || len(secret) < minSecretBytes {
			return nil, errors.New("its secret_file must hold whsec_ and at least 24 random bytes in base64")
		}
	}
	config := &tls.Config{}
	if w.CAFile != "" {
		pem, err := reload.Text(w.CAFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return nil, errors.New("its ca_file holds no PEM certificate")
		}
	}
	r.client = &http.Client{
		Transport: &http.Transport{TLSClientConfig: config, Proxy: http.ProxyFromEnvironment}, Timeout: postTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return r, nil
}

// refusal is a receiver's answer other than 2xx.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r refusal) Error() string {
	return fmt.Sprintf("the receiver answered %d %s", r.status, http.StatusText(r.status))
}

// post sends one message. Its error holds neither the URL nor the answer's body.
func (r *receiver) post(ctx context.Context, m message) error {
	body, err := json.Marshal(m.body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "lumen/"+buildinfo.Version())
	if r.signer != nil {
		now := time.Now()
		signature, err := r.signer.Sign(m.id, now, body)
		if err != nil {
			return err
		}
		req.Header.Set(standardwebhooks.HeaderWebhookID, m.id)
		req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
		req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	}
	res, err := r.client.Do(req)
	if err != nil {
		return withoutURL(err)
	}
	defer res.Body.Close()
	_, _ = io.CopyN(io.Discard, res.Body, 4096) // so that the connection can be used again
	if res.StatusCode/100 != 2 {
		seconds, _ := strconv.ParseUint(res.Header.Get("Retry-After"), 10, 16)
		return refusal{res.StatusCode, time.Duration(seconds) * time.Second}
	}
	return nil
}

func withoutURL(err error) error {
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("the receiver cannot be reached: %w", err)
}
