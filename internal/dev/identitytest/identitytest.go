// Package identitytest gives tests a trust domain whose files they can rotate
// and break.
package identitytest

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/pki"
)

// Domain is one authority of the development trust domain.
type Domain struct {
	CA *pki.CA
	t  testing.TB
}

// New makes an authority. Two of them share a trust domain and no trust.
func New(t testing.TB) *Domain {
	t.Helper()
	ca, err := pki.NewCA(identity.DevTrustDomain, pki.ValidFor(24*time.Hour))
	if err != nil {
		t.Fatal(err)
	}
	return &Domain{CA: ca, t: t}
}

// ID returns the SPIFFE ID that Files gives a name.
func ID(name string) string { return "spiffe://" + identity.DevTrustDomain + "/lumen/" + name }

// Files writes an identity that is valid for an hour into a folder of its own.
func (d *Domain) Files(name string) identity.Files {
	d.t.Helper()
	dir := d.t.TempDir()
	files := identity.Files{Cert: filepath.Join(dir, "cert.pem"), Key: filepath.Join(dir, "key.pem"), Bundle: filepath.Join(dir, "bundle.pem")}
	d.Reissue(files, name, pki.ValidFor(time.Hour))
	Trust(files, d)
	return files
}

// Reissue replaces a certificate and its key.
func (d *Domain) Reissue(files identity.Files, name string, validity pki.Validity) {
	d.t.Helper()
	pair, err := d.CA.Issue(ID(name), validity)
	if err == nil {
		err = pair.Write(files.Cert, files.Key)
	}
	if err != nil {
		d.t.Fatal(err)
	}
}

// Trust replaces a bundle with the authorities of some domains.
func Trust(files identity.Files, domains ...*Domain) {
	var bundle []byte
	for _, d := range domains {
		bundle = append(bundle, d.CA.CertPEM()...)
	}
	Write(domains[0].t, files.Bundle, string(bundle))
}

// Write replaces a file in one step.
func Write(t testing.TB, path, content string) {
	t.Helper()
	if err := pki.Replace(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// Read returns a file's text.
func Read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// Load reads an identity.
func Load(t testing.TB, files identity.Files) *identity.Source {
	t.Helper()
	source, err := identity.Load(files)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

// Until waits for what a reload or a reconnection brings about.
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}
