package identity

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/spiffe/go-spiffe/v2/bundle/x509bundle"
	"github.com/spiffe/go-spiffe/v2/spiffeid"
	"github.com/spiffe/go-spiffe/v2/svid/x509svid"
)

// parseKeyPair uses crypto/tls because go-spiffe reads only PKCS #8 keys, and
// cert-manager writes PKCS #1 or SEC 1 unless told otherwise.
func parseKeyPair(certPEM, keyPEM []byte, now time.Time) (*tls.Certificate, spiffeid.ID, error) {
	pair, err := tls.X509KeyPair(withoutBOM(certPEM), withoutBOM(keyPEM))
	if err != nil {
		return nil, spiffeid.ID{}, fmt.Errorf("%w; give a PEM certificate and its own unencrypted PEM key", err)
	}
	leaf := pair.Leaf
	id, err := x509svid.IDFromCert(leaf)
	switch {
	case leaf.IsCA:
		err = errors.New("this is an authority's certificate; give one that it issued")
	case err != nil:
		err = fmt.Errorf("%w; issue one whose only URI name is a SPIFFE ID", err)
	case now.After(leaf.NotAfter):
		err = fmt.Errorf("the certificate of %s expired at %s; renew it", id, leaf.NotAfter.UTC().Format(time.RFC3339))
	case now.Before(leaf.NotBefore):
		err = fmt.Errorf("the certificate of %s is not valid before %s; check this machine's clock", id, leaf.NotBefore.UTC().Format(time.RFC3339))
	}
	if err != nil {
		return nil, spiffeid.ID{}, err
	}
	return &pair, id, nil
}

func parseBundle(domain spiffeid.TrustDomain, pem []byte) (*x509bundle.Bundle, error) {
	bundle, err := x509bundle.Parse(domain, withoutBOM(pem))
	if err != nil {
		return nil, fmt.Errorf("%w; give the PEM certificates of the authorities of %s", err, domain)
	}
	if bundle.Empty() {
		return nil, fmt.Errorf("it holds no certificate; give the PEM certificates of the authorities of %s", domain)
	}
	return bundle, nil
}

// withoutBOM keeps encoding/pem from skipping a file's first block in silence.
func withoutBOM(pem []byte) []byte { return bytes.TrimPrefix(pem, []byte("\ufeff")) }
