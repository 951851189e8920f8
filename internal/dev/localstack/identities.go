package localstack

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/pki"
)

const (
	idPrefix = "spiffe://" + identity.DevTrustDomain + "/"
	year     = 365 * 24 * time.Hour
)

// ID returns the development SPIFFE ID with a path such as "reviewer/alpha".
func ID(path string) string { return idPrefix + path }

// ID returns the service's development SPIFFE ID.
func (s Service) ID() string { return ID("lumen/" + string(s)) }

// Identities is a stack's CA, the certificates that it issued and its access file.
type Identities struct {
	CA *pki.CA
	// Bundle and Access are the paths of the trust bundle and the access file.
	Bundle, Access string

	dir    string
	mu     sync.Mutex
	grants []access.Entry
	issued map[string]bool
}

// openIdentities keeps the CA of an earlier start, so that its clients go on working.
func openIdentities(dir string, people []access.Entry) (*Identities, error) {
	i := &Identities{dir: filepath.Join(dir, "certs"), Access: filepath.Join(dir, "access.yaml"), issued: map[string]bool{}}
	i.Bundle = filepath.Join(i.dir, "bundle.pem")
	certFile, keyFile := filepath.Join(dir, "ca", "ca.crt"), filepath.Join(dir, "ca", "ca.key")
	_, err := os.Stat(certFile)
	if !errors.Is(err, fs.ErrNotExist) {
		i.CA, err = pki.LoadCA(certFile, keyFile)
	} else if i.CA, err = pki.NewCA(identity.DevTrustDomain, pki.ValidFor(20*year)); err == nil {
		err = i.CA.Write(certFile, keyFile)
	}
	if err != nil {
		return nil, err
	}
	if err := pki.Replace(i.Bundle, i.CA.CertPEM(), 0o644); err != nil {
		return nil, err
	}
	var grants []access.Entry
	for _, service := range Services() {
		grants = append(grants, access.Entry{ID: service.ID(), Role: access.Role(service)})
	}
	return i, i.EditAccess(func([]access.Entry) []access.Entry { return append(grants, people...) })
}

// EditAccess rewrites the access file. Running services notice by themselves.
func (i *Identities) EditAccess(edit func([]access.Entry) []access.Entry) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.grants = edit(slices.Clone(i.grants))
	text, err := yaml.Dump(access.Document{Identities: i.grants})
	if err != nil {
		return err
	}
	return pki.Replace(i.Access, text, 0o644)
}

// Files returns an identity's certificate, which is issued when first asked for.
func (i *Identities) Files(id string) (identity.Files, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.issued[id] {
		return i.files(id), nil
	}
	return i.issue(i.CA, id, pki.ValidFor(year))
}

// Reissue replaces an identity's certificate and key in place.
func (i *Identities) Reissue(ca *pki.CA, id string, validity pki.Validity) (identity.Files, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.issue(ca, id, validity)
}

func (i *Identities) issue(ca *pki.CA, id string, validity pki.Validity) (identity.Files, error) {
	pair, err := ca.Issue(id, validity, "localhost", "127.0.0.1")
	if err != nil {
		return identity.Files{}, err
	}
	files := i.files(id)
	err = pair.Write(files.Cert, files.Key)
	i.issued[id] = err == nil
	return files, err
}

func (i *Identities) files(id string) identity.Files {
	base := filepath.Join(i.dir, strings.TrimPrefix(strings.TrimPrefix(id, idPrefix), "spiffe://"))
	return identity.Files{Cert: base + ".crt", Key: base + ".key", Bundle: i.Bundle}
}
