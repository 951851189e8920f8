// Package localstack runs Lumen's services as child processes on loopback, with
// a CA, an access file and a database of their own. `lumen dev` and the
// end-to-end tests both use it.
package localstack

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/platform/access"
)

// Service is one of Lumen's seven.
type Service string

// The services.
const (
	Catalog Service = "catalog"
	Policy  Service = "policy"
	Egress  Service = "egress"
	GitHub  Service = "github"
	APIs    Service = "apis"
	Gateway Service = "gateway"
	Console Service = "console"
)

// Services returns all seven, each after those that it calls.
func Services() []Service { return []Service{Catalog, Policy, Egress, GitHub, APIs, Gateway, Console} }

// Binary returns the name of the service's program.
func (s Service) Binary() string { return "lumen-" + string(s) }

// Optional reports whether a deployment can do without the service.
func (s Service) Optional() bool { return access.Role(s).IsOptional() }

// Entry returns the service's entry in an access file, with every workspace.
func (s Service) Entry(id string) access.Entry {
	entry := access.Entry{ID: id, Role: access.Role(s)}
	if s == Gateway {
		entry.Workspaces = []string{"*"}
	}
	return entry
}

// needs returns the service that starts before s, or "".
func (s Service) needs() Service {
	switch s {
	case Catalog:
		return ""
	case Policy:
		return Catalog
	}
	return Policy
}

// calls returns the services whose addresses s is always given, and those that it is given if they run.
func (s Service) calls() (always, ifRunning []Service) {
	switch s {
	case Catalog:
		return nil, nil
	case Gateway:
		return []Service{Policy, Catalog}, []Service{Egress, GitHub, APIs}
	case Console:
		return []Service{Policy, Catalog}, []Service{GitHub, APIs}
	}
	return []Service{s.needs()}, nil
}

// role returns the database role of a service that has one, or "".
func (s Service) role() postgres.Role {
	return map[Service]postgres.Role{Catalog: postgres.Catalog, Policy: postgres.Policy}[s]
}

// Config describes a stack.
type Config struct {
	// Dir keeps the certificates, the access file, the logs and the database's secret.
	Dir string
	// BinDir holds the services' programs. Empty means beside this one, or on PATH.
	BinDir string
	// Postgres is the server to keep the database in. The caller stops it.
	Postgres *postgres.Server
	// Replicas says how many processes each service has. One that is left out has none.
	Replicas map[Service]int
	// Grants are further identities of the access file, which lists an optional service only if it runs.
	Grants []access.Entry
	// People are those who may sign in to the console.
	People []access.Grant
	// Flags and Env are added last, so they override the stack's own.
	Flags, Env map[Service][]string
	// UsualPorts prefers the services' default ports, where they are free.
	UsualPorts bool
	// Link, if set, returns the address by which a service is to reach another,
	// or with to == "" the database, so that a proxy can stand between them.
	Link func(from, to Service, address string) (string, error)
}

// CheckPrograms says whether every service that is to run can be found.
func (c *Config) CheckPrograms() error {
	for _, service := range Services() {
		if _, err := c.program(service); err != nil && c.Replicas[service] > 0 {
			return err
		}
	}
	return nil
}

func (c *Config) program(service Service) (string, error) {
	if c.BinDir != "" {
		return filepath.Join(c.BinDir, service.Binary()), nil
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if self, err = filepath.EvalSymlinks(self); err != nil {
		return "", err
	}
	path, err := exec.LookPath(filepath.Join(filepath.Dir(self), service.Binary()))
	if err != nil {
		path, err = exec.LookPath(service.Binary())
	}
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("%s is neither in %s nor on PATH; install all the programs together, as `make build` and `go install github.com/lumen/lumen/cmd/...` do",
			service.Binary(), filepath.Dir(self))
	}
	return path, err
}
