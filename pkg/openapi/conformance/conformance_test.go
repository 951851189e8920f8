package conformance_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/lumen/lumen/pkg/allowlist"
	"github.com/lumen/lumen/pkg/openapi"
	"github.com/lumen/lumen/pkg/openapi/conformance"
)

func ExampleCheck() {
	fmt.Println(conformance.Check(context.Background(), conformance.Subject{Transport: conformance.InMemory}))
	// Output: <nil>
}

func TestTheStandardTransportConformsOverTLS(t *testing.T) {
	err := conformance.Check(t.Context(), conformance.Subject{Transport: func(far http.Handler) http.RoundTripper {
		server := httptest.NewTLSServer(far)
		t.Cleanup(server.Close)
		transport := server.Client().Transport.(*http.Transport)
		transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		}
		return transport
	}})
	if err != nil {
		t.Error(err)
	}
}

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func transport(f func(*http.Request, http.RoundTripper) (*http.Response, error)) conformance.Subject {
	return conformance.Subject{Transport: func(far http.Handler) http.RoundTripper {
		return roundTrip(func(r *http.Request) (*http.Response, error) { return f(r, conformance.InMemory(far)) })
	}}
}

func altering(alter func(*http.Request)) conformance.Subject {
	return transport(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		alter(r)
		return next.RoundTrip(r)
	})
}

func TestTheSuiteFailsForWhatIsBroken(t *testing.T) {
	for want, subject := range map[string]conformance.Subject{
		"a valid call succeeds: want the error": transport(func(*http.Request, http.RoundTripper) (*http.Response, error) { return nil, errors.New("down") }),
		"the server received []": transport(func(*http.Request, http.RoundTripper) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
		}),
		"a redirect is not followed": transport(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			return (&http.Client{Transport: next}).Do(r)
		}),
		"a failure is not retried": transport(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if resp, err := next.RoundTrip(r); err != nil || resp.StatusCode < 500 {
				return resp, err
			}
			return next.RoundTrip(r)
		}),
		"did not get the server's reply": transport(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			resp, err := next.RoundTrip(r)
			resp.Body = io.NopCloser(io.LimitReader(resp.Body, 3))
			return resp, err
		}),
		"a body arrives exactly":            altering(func(r *http.Request) { r.Body = http.NoBody }),
		"a path value stays in its segment": altering(func(r *http.Request) { r.URL.RawPath = "" }),
		"Credentials:Bearer":                altering(func(r *http.Request) { r.Header.Set("Authorization", "Bearer x") }),
		"pinned digest": {Ingest: func(text []byte, o openapi.Options) (*openapi.Manifest, error) {
			return openapi.Ingest(bytes.Replace(text, []byte("maximum: 50"), []byte("maximum: 51"), 1), o)
		}},
		"an unlisted host sends nothing": {Invoke: func(ctx context.Context, m *openapi.Manifest, id string, args []byte, rt http.RoundTripper, _ allowlist.List) (*openapi.Response, error) {
			always, _ := allowlist.Parse(conformance.Host)
			return openapi.Invoke(ctx, m, id, args, rt, always)
		}},
		"judged before the host": {Invoke: func(ctx context.Context, m *openapi.Manifest, id string, args []byte, rt http.RoundTripper, allowed allowlist.List) (*openapi.Response, error) {
			if !allowed.Allows(conformance.Host, 443) {
				return nil, openapi.ErrEgressDenied
			}
			return openapi.Invoke(ctx, m, id, args, rt, allowed)
		}},
		"out of range sends nothing: the transport was used": {Invoke: func(ctx context.Context, m *openapi.Manifest, id string, args []byte, rt http.RoundTripper, allowed allowlist.List) (*openapi.Response, error) {
			resp, err := openapi.Invoke(ctx, m, id, args, rt, allowed)
			if err != nil {
				_, _ = openapi.Invoke(ctx, m, "listPets", nil, rt, allowed)
			}
			return resp, err
		}},
	} {
		if err := conformance.Check(t.Context(), subject); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a failure with %q", err, want)
		}
	}
}
