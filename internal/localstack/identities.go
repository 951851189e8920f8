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

	"github.com/lumen/lumen/internal/identity"
	"github.com/lumen/lumen/internal/pki"
)

const (
	idPrefix = "spiffe://" + identity.DevTrustDomain + "/"
	year     = 365 * 24 * time.Hour
)

// Grant is one entry of an access file.
type Grant struct {
	ID         string   `yaml:"id"`
	Role       string   `yaml:"role"`
	Workspaces []string `yaml:"workspaces,omitempty,flow"`
}

// ID returns the development SPIFFE ID with a path such as "reviewer/alpha".
func ID(path string) string { return idPrefix + path }

// ID returns the service's development SPIFFE ID.
func (s Service) ID() string { return ID("lumen/" + string(s)) }

// UsualGrants returns an operator, an auditor of everything, and a reviewer and
// a worker for each workspace.
func UsualGrants(workspaces ...string) []Grant {
	grants := []Grant{{ID: ID("operator"), Role: "operator"}, {ID: ID("auditor"), Role: "auditor", Workspaces: []string{"*"}}}
	for _, workspace := range workspaces {
		for _, role := range []string{"reviewer", "worker"} {
			grants = append(grants, Grant{ID: ID(role + "/" + workspace), Role: role, Workspaces: []string{workspace}})
		}
	}
	return grants
}

// AccessFile returns the text of an access file.
func AccessFile(grants []Grant) ([]byte, error) {
	return yaml.Dump(map[string][]Grant{"identities": grants})
}

// Identities is a stack's CA, the certificates that it issued and its access file.
type Identities struct {
	CA *pki.CA
	// Bundle and Access are the paths of the trust bundle and the access file.
	Bundle, Access string

	dir    string
	mu     sync.Mutex
	grants []Grant
	issued map[string]bool
}

// openIdentities keeps the CA of an earlier start, so that its clients go on working.
func openIdentities(dir string, people []Grant) (*Identities, error) {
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
	var grants []Grant
	for _, service := range Services() {
		grants = append(grants, Grant{ID: service.ID(), Role: string(service)})
	}
	return i, i.EditAccess(func([]Grant) []Grant { return append(grants, people...) })
}

// EditAccess rewrites the access file. Running services notice by themselves.
func (i *Identities) EditAccess(edit func([]Grant) []Grant) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.grants = edit(slices.Clone(i.grants))
	text, err := AccessFile(i.grants)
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
