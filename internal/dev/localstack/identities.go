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
	access access.Document
	issued map[string]bool
}

// openIdentities keeps the CA of an earlier start, so that its clients go on working.
func openIdentities(config Config) (*Identities, error) {
	dir := config.Dir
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
	return i, i.edit(func(d *access.Document) {
		for _, service := range Services() {
			if !service.Optional() || config.Replicas[service] > 0 {
				d.Identities = append(d.Identities, service.Entry(service.ID()))
			}
		}
		d.Identities, d.People = append(d.Identities, config.Grants...), config.People
	})
}

// EditAccess rewrites the identities of the access file. Running services notice by themselves.
func (i *Identities) EditAccess(edit func([]access.Entry) []access.Entry) error {
	return i.edit(func(d *access.Document) { d.Identities = edit(slices.Clone(d.Identities)) })
}

// EditPeople is EditAccess for the file's people.
func (i *Identities) EditPeople(edit func([]access.Grant) []access.Grant) error {
	return i.edit(func(d *access.Document) { d.People = edit(slices.Clone(d.People)) })
}

func (i *Identities) edit(change func(*access.Document)) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	change(&i.access)
	text, err := yaml.Dump(i.access)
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
