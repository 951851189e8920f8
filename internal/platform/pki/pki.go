// Package pki is a small certificate authority. It issues SPIFFE certificates
// for Lumen's identities, and web certificates for local upstreams.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/spiffe/go-spiffe/v2/spiffeid"
)

// Validity is the time in which a certificate is good.
type Validity struct{ NotBefore, NotAfter time.Time }

// ValidFor starts a little in the past, for peers whose clocks lag.
func ValidFor(d time.Duration) Validity {
	now := time.Now()
	return Validity{NotBefore: now.Add(-5 * time.Minute), NotAfter: now.Add(d)}
}

// Pair is a certificate and its private key.
type Pair struct {
	Leaf *x509.Certificate
	key  *ecdsa.PrivateKey
}

// CertPEM returns the certificate as a file holds it.
func (p *Pair) CertPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Leaf.Raw})
}

// TLS returns the pair as crypto/tls takes it.
func (p *Pair) TLS() tls.Certificate {
	return tls.Certificate{Certificate: [][]byte{p.Leaf.Raw}, PrivateKey: p.key, Leaf: p.Leaf}
}

// CA signs certificates. Its own certificate is the trust bundle.
type CA struct{ Pair }

// NewCA returns a self-signed CA for a trust domain, such as "example.org".
func NewCA(trustDomain string, v Validity) (*CA, error) {
	domain, err := spiffeid.TrustDomainFromString(trustDomain)
	if err != nil {
		return nil, fmt.Errorf("trust domain %q: %w", trustDomain, err)
	}
	pair, err := sign(nil, v, &x509.Certificate{
		Subject:        pkix.Name{Organization: []string{"Lumen"}, CommonName: "Lumen CA", SerialNumber: rand.Text()},
		URIs:           []*url.URL{domain.ID().URL()},
		KeyUsage:       x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		IsCA:           true,
		MaxPathLenZero: true,
	})
	if err != nil {
		return nil, err
	}
	return &CA{*pair}, nil
}

// TrustDomain returns the domain that the CA was made for.
func (ca *CA) TrustDomain() string { return ca.Leaf.URIs[0].Host }

// Pool returns a pool that trusts this CA alone.
func (ca *CA) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca.Leaf)
	return pool
}

// Issue returns an X.509-SVID for a SPIFFE ID, good for clients and servers.
// Hosts are DNS names or IP addresses, for clients such as curl that verify a
// name. Whether the ID is in the CA's trust domain is the caller's concern.
func (ca *CA) Issue(id string, v Validity, hosts ...string) (*Pair, error) {
	parsed, err := spiffeid.FromString(id)
	if err != nil {
		return nil, fmt.Errorf("SPIFFE ID %q: %w", id, err)
	}
	if parsed.Path() == "" {
		return nil, fmt.Errorf("SPIFFE ID %q has no path: add one, such as /people/ana", id)
	}
	template := leaf(hosts, x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth)
	template.URIs = []*url.URL{parsed.URL()}
	return sign(&ca.Pair, v, template)
}

// IssueWeb returns an ordinary HTTPS server certificate, with no SPIFFE ID.
func (ca *CA) IssueWeb(v Validity, hosts ...string) (*Pair, error) {
	if len(hosts) == 0 {
		return nil, errors.New("a web certificate needs a host")
	}
	return sign(&ca.Pair, v, leaf(hosts, x509.ExtKeyUsageServerAuth))
}

func leaf(hosts []string, usage ...x509.ExtKeyUsage) *x509.Certificate {
	template := &x509.Certificate{
		Subject:     pkix.Name{Organization: []string{"Lumen"}},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: usage,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// sign makes a key and certifies it; a nil parent signs it with itself.
func sign(parent *Pair, v Validity, template *x509.Certificate) (*Pair, error) {
	if !v.NotAfter.After(v.NotBefore) {
		return nil, errors.New("a certificate's validity must end after it starts")
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter, template.BasicConstraintsValid = v.NotBefore, v.NotAfter, true
	if parent == nil {
		parent = &Pair{Leaf: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return &Pair{Leaf: cert, key: key}, nil
}
