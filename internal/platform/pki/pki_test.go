package pki_test

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spiffe/go-spiffe/v2/bundle/x509bundle"
	"github.com/spiffe/go-spiffe/v2/spiffeid"
	"github.com/spiffe/go-spiffe/v2/svid/x509svid"

	"github.com/lumen/lumen/internal/platform/pki"
)

const id = "spiffe://example.org/lumen/policy"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestALeafVerifiesAsAnSVIDAndByItsHostNames(t *testing.T) {
	dir := t.TempDir()
	caCert, caKey, cert, key := filepath.Join(dir, "ca.crt"), filepath.Join(dir, "ca.key"), filepath.Join(dir, "a/tls.crt"), filepath.Join(dir, "a/tls.key")
	must(0, must(pki.NewCA("example.org", pki.ValidFor(time.Hour))).Write(caCert, caKey))
	ca := must(pki.LoadCA(caCert, caKey))
	must(0, must(ca.Issue(id, pki.ValidFor(time.Hour), "localhost", "127.0.0.1")).Write(cert, key))

	svid := must(x509svid.Load(cert, key))
	got, _, err := x509svid.Verify(svid.Certificates, must(x509bundle.Load(spiffeid.RequireTrustDomainFromString("example.org"), caCert)))
	if err != nil || got.String() != id {
		t.Errorf("verified as %s, %v", got, err)
	}
	for host, valid := range map[string]bool{"localhost": true, "127.0.0.1": true, "example.org": false} {
		if _, err := must(tls.LoadX509KeyPair(cert, key)).Leaf.Verify(x509.VerifyOptions{Roots: ca.Pool(), DNSName: host}); (err == nil) != valid {
			t.Errorf("as %s: %v", host, err)
		}
	}
	for _, secret := range []string{key, caKey} {
		if mode := must(os.Stat(secret)).Mode().Perm(); mode != 0o600 {
			t.Errorf("%s has mode %o", secret, mode)
		}
	}
	if _, err := pki.LoadCA(cert, key); err == nil || !strings.Contains(err.Error(), "not a CA") {
		t.Errorf("loading a leaf as a CA gave %v", err)
	}
}

func TestAWebCertificateIsNoIdentity(t *testing.T) {
	ca := must(pki.NewCA("example.org", pki.ValidFor(time.Hour)))
	leaf := must(ca.IssueWeb(pki.ValidFor(time.Hour), "mcp.example.com")).Leaf
	must(leaf.Verify(x509.VerifyOptions{Roots: ca.Pool(), DNSName: "mcp.example.com"}))
	if _, err := leaf.Verify(x509.VerifyOptions{Roots: ca.Pool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}); err == nil || len(leaf.URIs) > 0 {
		t.Error("it can be used as a client's")
	}
}

func TestIssueRefusesWhatIsNoIdentity(t *testing.T) {
	ca := must(pki.NewCA("example.org", pki.ValidFor(time.Hour)))
	for _, bad := range []string{"", "ana", "spiffe://example.org", "spiffe://example.org/../a", "https://example.org/a"} {
		if _, err := ca.Issue(bad, pki.ValidFor(time.Hour)); err == nil {
			t.Errorf("%q was issued", bad)
		}
	}
	if _, err := ca.Issue(id, pki.Validity{}); err == nil {
		t.Error("a certificate with no validity was issued")
	}
}
