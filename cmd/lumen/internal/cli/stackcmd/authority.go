package stackcmd

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/pki"
)

// A name is a folder beside ca.key and access.yaml, so it has no dot.
var identityName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)

// authority is the folder of lumen pki: the CA, the access file, and for each
// identity a folder that holds all it needs and nothing of the others'.
type authority struct {
	dir string
	ca  *pki.CA
}

// issued describes a certificate.
type issued struct {
	Name     string    `json:"name"`
	ID       string    `json:"id"`
	Hosts    []string  `json:"hosts"`
	NotAfter time.Time `json:"expire_time"`
	Dir      string    `json:"dir"`
}

func openAuthority(dir string) (*authority, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	au := &authority{dir: dir}
	au.ca, err = pki.LoadCA(au.path("ca.crt"), au.path("ca.key"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, app.Usagef("%s holds no CA; make one with `lumen pki init`, or pass its --dir", dir)
	}
	return au, err
}

func (au *authority) path(name string) string { return filepath.Join(au.dir, name) }

func (au *authority) files(name string) identity.Files {
	return identity.Files{Cert: au.path(name + "/tls.crt"), Key: au.path(name + "/tls.key"), Bundle: au.path(name + "/ca.crt")}
}

func (au *authority) id(path string) string { return "spiffe://" + au.ca.TrustDomain() + "/" + path }

// issue writes a new key and certificate, which ends no later than the CA's own.
func (au *authority) issue(c issued, lifetime time.Duration) (issued, error) {
	validity := pki.ValidFor(lifetime)
	if end := au.ca.Leaf.NotAfter; end.Before(time.Now()) {
		return c, fmt.Errorf("the CA expired on %s; make another with `lumen pki init` in a new folder", end.Format(time.DateOnly))
	} else if end.Before(validity.NotAfter) {
		validity.NotAfter = end
	}
	pair, err := au.ca.Issue(c.ID, validity, c.Hosts...)
	if err != nil {
		return c, err
	}
	c.NotAfter, c.Dir = pair.Leaf.NotAfter, au.path(c.Name)
	files := au.files(c.Name)
	// A bundle that is there may also hold another CA, during a change-over.
	if _, err := os.Stat(files.Bundle); err != nil {
		if err := pki.Replace(files.Bundle, au.ca.CertPEM(), 0o644); err != nil {
			return c, err
		}
	}
	return c, pair.Write(files.Cert, files.Key)
}

// read describes the certificate that a name has now. Its key may have left with its owner.
func (au *authority) read(name string) (issued, error) {
	path := au.files(name).Cert
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || !identityName.MatchString(name) {
		return issued{}, app.Exit(app.ExitNotFound, fmt.Errorf("%s has no certificate for %q; see `lumen pki issue`", au.dir, name))
	} else if err != nil {
		return issued{}, err
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return issued{}, fmt.Errorf("%s holds no PEM certificate; move its folder away", path)
	}
	// Renewing a stranger's certificate would certify whatever it claims.
	leaf, err := x509.ParseCertificate(block.Bytes)
	if err != nil || len(leaf.URIs) != 1 || leaf.CheckSignatureFrom(au.ca.Leaf) != nil {
		return issued{}, fmt.Errorf("%s was not issued by this CA; move its folder away", path)
	}
	c := issued{Name: name, ID: leaf.URIs[0].String(), Hosts: leaf.DNSNames}
	for _, ip := range leaf.IPAddresses {
		c.Hosts = append(c.Hosts, ip.String())
	}
	return c, nil
}

// names returns the identities that have a certificate here.
func (au *authority) names() ([]string, error) {
	certs, err := fs.Glob(os.DirFS(au.dir), "*/tls.crt")
	for i, cert := range certs {
		certs[i] = filepath.Dir(cert)
	}
	return certs, err
}
