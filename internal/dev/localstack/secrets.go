package localstack

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/pki"
	"github.com/lumen/lumen/internal/review/proof"
)

const (
	// SecretFile is the file in a stack's folder that holds its postgres.Secret.
	SecretFile     = "database-secret"
	sessionKeyFile = "console-session.key"
)

// openSecrets makes the stack's secrets at its first start, and returns the database's.
func (s *Stack) openSecrets() (postgres.Secret, error) {
	random := func() ([]byte, error) { return []byte(rand.Text() + rand.Text()), nil }
	if _, err := keep(s.path(sessionKeyFile), random); err != nil {
		return "", err
	}
	s.AuditKeyFile = s.path("audit.key")
	key, err := keep(s.AuditKeyFile, func() ([]byte, error) {
		key, _, err := proof.AddKey(nil, identity.DevTrustDomain)
		return key, err
	})
	if err != nil {
		return "", err
	}
	if s.AuditKey, err = proof.PublicKey(key); err != nil {
		return "", fmt.Errorf("%s: %w", s.AuditKeyFile, err)
	}
	secret, err := keep(s.path(SecretFile), random)
	return postgres.Secret(secret), err
}

// keep returns a file's contents, which it creates if there is no such file.
func keep(file string, create func() ([]byte, error)) ([]byte, error) {
	text, err := os.ReadFile(file)
	if !errors.Is(err, fs.ErrNotExist) {
		return text, err
	}
	if text, err = create(); err != nil {
		return nil, err
	}
	return text, pki.Replace(file, text, 0o600)
}

func (s *Stack) path(name string) string { return filepath.Join(s.config.Dir, name) }
