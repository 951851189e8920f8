package egress

import (
	"errors"
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/pkg/allowlist"
)

const maxFileBytes = 1 << 20

// hosts is what the operator lets egress reach, within the public internet.
type hosts struct {
	// all is nil when the operator has not narrowed it.
	all     *allowlist.List
	openAPI allowlist.List
}

func (h hosts) allow(origin guard.Origin) bool {
	return h.all == nil || h.all.Allows(origin.Host(), int(origin.Port()))
}

// hosts reads the file. A flag replaces the file's list.
func (c *Config) hosts() (h hosts, err error) {
	if c.file != "" {
		if h, err = readHosts(c.file); err != nil {
			return h, fmt.Errorf("--config-file %s: %w", c.file, err)
		}
	}
	if c.allowedHosts != nil {
		h.all = new(allowlist.List)
		if *h.all, err = allowlist.Parse(c.allowedHosts...); err != nil {
			return h, fmt.Errorf("--allowed-hosts: %w", err)
		}
	}
	if c.openAPIHosts != nil {
		if h.openAPI, err = allowlist.Parse(c.openAPIHosts...); err != nil {
			return h, fmt.Errorf("--openapi-allowed-hosts: %w", err)
		}
	}
	return h, nil
}

func readHosts(path string) (hosts, error) {
	file, err := os.Open(path)
	if err != nil {
		return hosts{}, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return hosts{}, err
	}
	return parseHosts(text)
}

type protocolAdapters struct {
	AllowedHosts []string `yaml:"allowed_hosts"`
}

type configFile struct {
	// A Node tells a key without entries, which allows nothing, from no key.
	AllowedHosts     yaml.Node        `yaml:"allowed_hosts"`
	ProtocolAdapters protocolAdapters `yaml:"protocol_adapters"`
}

func parseHosts(text []byte) (h hosts, err error) {
	if len(text) > maxFileBytes {
		return h, fmt.Errorf("it is larger than %d bytes", maxFileBytes)
	}
	var documents []configFile
	if err := yaml.Load(text, &documents, yaml.WithKnownFields(), yaml.WithAllDocuments()); err != nil {
		return h, fmt.Errorf("%w; it may hold two lists, allowed_hosts and protocol_adapters.allowed_hosts", err)
	}
	if len(documents) > 1 {
		return h, errors.New("it holds several YAML documents; keep one")
	}
	for _, file := range documents {
		if h.openAPI, err = allowlist.Parse(file.ProtocolAdapters.AllowedHosts...); err != nil {
			return h, fmt.Errorf("protocol_adapters.allowed_hosts: %w", err)
		}
		if file.AllowedHosts.IsZero() {
			break
		}
		var entries []string
		h.all = new(allowlist.List)
		if err = file.AllowedHosts.Load(&entries); err == nil {
			*h.all, err = allowlist.Parse(entries...)
		}
		if err != nil {
			return h, fmt.Errorf("allowed_hosts: %w", err)
		}
	}
	return h, nil
}
