// Package identity holds a process's certificate and trust bundle, and makes
// the mutual TLS 1.3 connections on which each side is its SPIFFE ID.
package identity

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spiffe/go-spiffe/v2/bundle/x509bundle"
	"github.com/spiffe/go-spiffe/v2/spiffeid"
	"github.com/spiffe/go-spiffe/v2/svid/x509svid"

	"github.com/lumen/lumen/internal/platform/reload"
)

// DevTrustDomain is the trust domain of the local stack's throw-away CA.
const DevTrustDomain = "dev.lumen.invalid"

// Files names three PEM files: a certificate with any intermediates, its key,
// and the authorities of its trust domain.
type Files struct{ Cert, Key, Bundle string }

// Source is one identity. It reads its files again at each handshake, and
// keeps the last good ones when they are broken.
type Source struct {
	id      spiffeid.ID
	keyPair *reload.Value[*tls.Certificate]
	bundle  *reload.Value[*x509bundle.Bundle]
	lookup  func(ctx context.Context, host string) ([]string, error)
}

// Load reads an identity. It refuses a certificate that is not valid now.
func Load(files Files) (*Source, error) {
	if files.Cert == "" || files.Key == "" || files.Bundle == "" {
		return nil, errors.New("a certificate, its key and a trust bundle are all needed; lumen pki can issue them")
	}
	s := &Source{lookup: net.DefaultResolver.LookupHost}
	var err error
	s.keyPair, err = reload.Files([]string{files.Cert, files.Key}, func(pem [][]byte) (*tls.Certificate, error) {
		pair, id, err := parseKeyPair(pem[0], pem[1], time.Now())
		switch {
		case err != nil:
			return nil, err
		case s.id.IsZero():
			s.id = id
		case s.id != id:
			return nil, fmt.Errorf("the new certificate is for %s, not %s; a change of identity takes a restart", id, s.id)
		}
		return pair, nil
	})
	if err != nil {
		return nil, fmt.Errorf("certificate: %w", err)
	}
	s.bundle, err = reload.File(files.Bundle, func(pem []byte) (*x509bundle.Bundle, error) {
		return parseBundle(s.id.TrustDomain(), pem)
	})
	if err != nil {
		return nil, fmt.Errorf("trust bundle: %w", err)
	}
	return s, nil
}

// ID returns the SPIFFE ID, which no rotation changes.
func (s *Source) ID() spiffeid.ID { return s.id }

// Certificate returns the certificate and key in force.
func (s *Source) Certificate() *tls.Certificate { return s.keyPair.Get() }

// Bundle returns the authorities in force. The pointer changes when they do.
func (s *Source) Bundle() *x509bundle.Bundle { return s.bundle.Get() }

// RefreshCertificate reads the certificate and key again.
func (s *Source) RefreshCertificate() (changed bool, err error) { return s.keyPair.Refresh() }

// RefreshBundle reads the trust bundle again.
func (s *Source) RefreshBundle() (changed bool, err error) { return s.bundle.Refresh() }

// Verify checks a chain against a bundle. It returns whose it is, and when
// the first certificate on its longest-lived path to an authority expires.
func Verify(chain []*x509.Certificate, bundle *x509bundle.Bundle) (spiffeid.ID, time.Time, error) {
	id, paths, err := x509svid.Verify(chain, bundle)
	if err != nil {
		return spiffeid.ID{}, time.Time{}, err
	}
	var until time.Time
	for _, path := range paths {
		end := path[0].NotAfter
		for _, cert := range path {
			if cert.NotAfter.Before(end) {
				end = cert.NotAfter
			}
		}
		if end.After(until) {
			until = end
		}
	}
	return id, until, nil
}
