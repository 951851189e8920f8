package app

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/internal/platform/identity"
)

const maxConfigBytes = 1 << 20

// The services' names, as Context.Peer and App.Conn take them.
const (
	Catalog = "catalog"
	Policy  = "policy"
	Egress  = "egress"
	GitHub  = "github"
	APIs    = "apis"
	Gateway = "gateway"
	Console = "console"
)

// Services returns the names of all services.
func Services() []string { return []string{Catalog, Policy, Egress, GitHub, APIs, Gateway, Console} }

// Config is the contexts file.
type Config struct {
	Current  string             `yaml:"current,omitempty"`
	Contexts map[string]Context `yaml:"contexts"`
}

// Context is one identity at one deployment. In the file, a relative path
// starts at the file's folder.
type Context struct {
	Name      string   `yaml:"-" json:"name"`
	Cert      string   `yaml:"cert" json:"cert"`
	Key       string   `yaml:"key" json:"key"`
	Bundle    string   `yaml:"bundle" json:"bundle"`
	Workspace string   `yaml:"workspace,omitempty" json:"workspace"`
	Catalog   Endpoint `yaml:"catalog,omitempty" json:"catalog"`
	Policy    Endpoint `yaml:"policy,omitempty" json:"policy"`
	Egress    Endpoint `yaml:"egress,omitempty" json:"egress"`
	GitHub    Endpoint `yaml:"github,omitempty" json:"github"`
	APIs      Endpoint `yaml:"apis,omitempty" json:"apis"`
	Gateway   Endpoint `yaml:"gateway,omitempty" json:"gateway"`
	Console   Endpoint `yaml:"console,omitempty" json:"console"`
	// AuditKey is the public key under which the audit log is verified.
	AuditKey string `yaml:"audit_key,omitempty" json:"audit_key"`
}

// Endpoint is where a service listens and, if not the usual one, its SPIFFE ID.
type Endpoint struct {
	Address string `yaml:"address" json:"address"`
	ID      string `yaml:"id,omitempty" json:"id"`
}

// Files returns the context's certificate, key and trust bundle.
func (c Context) Files() identity.Files {
	return identity.Files{Cert: c.Cert, Key: c.Key, Bundle: c.Bundle}
}

// Endpoint returns the field that holds the endpoint of one of Services.
func (c *Context) Endpoint(service string) *Endpoint {
	return map[string]*Endpoint{
		Catalog: &c.Catalog, Policy: &c.Policy, Egress: &c.Egress, GitHub: &c.GitHub,
		APIs: &c.APIs, Gateway: &c.Gateway, Console: &c.Console,
	}[service]
}

// Peer returns a service's endpoint. Its address is empty if the context has none.
func (c Context) Peer(service string) identity.Peer {
	e := c.Endpoint(service)
	return identity.Peer{Address: e.Address, ID: e.ID}
}

// ConfigPath returns $LUMEN_CONFIG, else lumen/contexts.yaml in the user's
// configuration folder.
func ConfigPath() (string, error) {
	if path := os.Getenv("LUMEN_CONFIG"); path != "" {
		return filepath.Abs(path)
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("%w; set LUMEN_CONFIG to the contexts file", err)
	}
	return filepath.Join(dir, "lumen", "contexts.yaml"), nil
}

// LoadConfig reads a contexts file. A missing file holds no contexts.
func LoadConfig(path string) (*Config, error) {
	text, err := ReadFile(path, maxConfigBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	config, err := parseConfig(text)
	if err != nil {
		return nil, fmt.Errorf("the contexts file %s is not valid: %w", path, err)
	}
	return config, nil
}

func parseConfig(text []byte) (*Config, error) {
	var config Config
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&config); err != nil && !errors.Is(err, io.EOF) {
		return nil, YAMLError(err)
	}
	if config.Contexts == nil {
		config.Contexts = map[string]Context{}
	}
	return &config, nil
}

// Save replaces the contexts file in one step.
func (c *Config) Save(path string) error {
	text, err := yaml.Dump(c)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return WriteFile(path, text, 0o600)
}

// Names returns the contexts' names in order.
func (c *Config) Names() []string { return slices.Sorted(maps.Keys(c.Contexts)) }

// Named returns a context, or an error that lists those there are.
func (c *Config) Named(name string) (Context, error) {
	chosen, ok := c.Contexts[name]
	switch {
	case ok:
		chosen.Name = name
		return chosen, nil
	case len(c.Contexts) == 0:
		return Context{}, Usagef("there is no context yet; start a local stack with `lumen dev`, or add one with `lumen context set`")
	case name == "":
		return Context{}, Usagef("no context is chosen; pass --context or run `lumen context use` with one of: %s", strings.Join(c.Names(), ", "))
	}
	return Context{}, Usagef("there is no context %q; use one of: %s", name, strings.Join(c.Names(), ", "))
}

// ContextName returns --context, else $LUMEN_CONTEXT, else the current context.
func (a *App) ContextName(config *Config) string {
	return cmp.Or(a.contextName, os.Getenv("LUMEN_CONTEXT"), config.Current)
}

// Context returns the chosen context, with absolute paths.
func (a *App) Context() (Context, error) {
	path, err := ConfigPath()
	if err != nil {
		return Context{}, err
	}
	config, err := LoadConfig(path)
	if err != nil {
		return Context{}, err
	}
	chosen, err := config.Named(a.ContextName(config))
	for _, file := range []*string{&chosen.Cert, &chosen.Key, &chosen.Bundle} {
		if *file != "" && !filepath.IsAbs(*file) {
			*file = filepath.Join(filepath.Dir(path), *file)
		}
	}
	return chosen, err
}

// Workspace returns --workspace, else the context's default, for a command
// that acts in exactly one.
func (a *App) Workspace() (string, error) {
	if a.workspace != "" {
		return a.workspace, nil
	}
	chosen, err := a.Context()
	if err == nil && chosen.Workspace == "" {
		err = Usagef("this command needs a workspace; pass --workspace NAME (`lumen whoami` lists yours)")
	}
	return chosen.Workspace, err
}
