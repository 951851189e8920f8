// Package connfile reads the connections file. No message from it quotes the
// file, apart from a connection's name: a secret may have been pasted anywhere.
package connfile

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/internal/call/address"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
)

// Limits on the file.
const (
	maxBytes       = 1 << 20
	maxConnections = 1000
	maxListItems   = 5000
)

// Entry is one connection, as the file gives it.
type Entry struct {
	// Name is "at line N" if the entry has no valid one.
	Name string
	// URL is in normal form, with no slash at its end.
	URL        string
	Workspaces []string
	Auth       Auth
	Networks   address.Networks
	CAFile     string
	// Hide names further parameters that no argument may set.
	Hide []string
	// Problem says why the entry cannot be used. Its other fields are then incomplete.
	Problem string
}

// Parse returns every entry, broken or not. Its error is for a file that has no list of them.
func Parse(data []byte) ([]Entry, error) {
	if len(data) > maxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB; check that the path is right", maxBytes>>20)
	}
	root, err := load(data)
	if err != nil {
		return nil, err
	}
	var r reader
	list := r.mapping(field{node: root}, "connections")["connections"]
	switch {
	case r.problem != "":
		return nil, errors.New(r.problem)
	case list.empty():
		return nil, nil
	case list.node.Kind != yaml.SequenceNode:
		return nil, fmt.Errorf(`line %d: connections must be a list, with "- name:" before each`, list.node.Line)
	case len(list.node.Content) > maxConnections:
		return nil, fmt.Errorf("it has more than %d connections", maxConnections)
	}
	entries, seen := make([]Entry, len(list.node.Content)), map[string]int{}
	for i, node := range list.node.Content {
		entries[i] = readEntry(field{node: resolve(node)})
		if earlier, repeated := seen[entries[i].Name]; repeated {
			const problem = "two entries have this name; rename or remove one"
			entries[earlier].Problem, entries[i].Problem = problem, problem
		}
		seen[entries[i].Name] = i
	}
	return entries, nil
}

func load(data []byte) (root *yaml.Node, err error) {
	var documents []yaml.Node
	if err := yaml.Load(data, &documents, yaml.WithAllDocuments()); err != nil {
		const cure = "use plain spaces and no tabs or ``` fences, save it as UTF-8, and quote a value that has punctuation"
		if at, ok := errors.AsType[*yaml.LoadError](err); ok && at.Mark.Line > 0 {
			return nil, fmt.Errorf("line %d is not valid YAML; %s", at.Mark.Line, cure)
		}
		return nil, errors.New("it is not valid YAML; " + cure)
	}
	for i := range documents {
		if document := (field{node: resolve(&documents[i])}); !document.empty() {
			if root != nil {
				return nil, fmt.Errorf("line %d: a second YAML document starts; keep one", document.node.Line)
			}
			root = document.node
		}
	}
	return root, nil
}

func readEntry(at field) Entry {
	var r reader
	fields := r.mapping(at, "name", "url", "workspaces", "auth", "networks", "ca_file", "hide")
	e := Entry{Name: r.required(fields["name"]), CAFile: r.text(fields["ca_file"]), Hide: r.list(fields["hide"])}
	if err := tool.CheckConnection(e.Name); err != nil {
		r.fail(fields["name"], "is not valid: %v", err)
		e.Name = fmt.Sprintf("at line %d", at.node.Line)
	}
	for _, name := range r.list(fields["workspaces"]) {
		if access.IsName(name) {
			e.Workspaces = append(e.Workspaces, name)
		} else {
			r.fail(fields["workspaces"], "must hold workspaces' names, in lower case and with no wildcard")
		}
	}
	if len(e.Workspaces) == 0 {
		r.fail(fields["workspaces"], "is missing; list those that may use the connection")
	}
	for _, text := range r.list(fields["networks"]) {
		if network, ok := parseNetwork(text); ok {
			e.Networks = append(e.Networks, network)
		} else {
			r.fail(fields["networks"], "must hold ranges such as 10.20.0.0/16, with no bit set after the prefix")
		}
	}
	e.URL = r.baseURL(fields["url"], e.Networks)
	e.Auth = r.auth(fields["auth"], e.Networks)
	e.Problem = r.problem
	return e
}

func parseNetwork(text string) (netip.Prefix, bool) {
	network, err := netip.ParsePrefix(text)
	if addr, notAddr := netip.ParseAddr(text); notAddr == nil {
		network, err = addr.Prefix(addr.BitLen())
	}
	return network, err == nil && network == network.Masked() && !network.Addr().Is4In6()
}

func (r *reader) baseURL(at field, networks address.Networks) string {
	raw := r.url(at, networks)
	if strings.Contains(raw, "?") {
		r.fail(at, "has a query; give an origin and a path alone, and a key under auth.query")
		return ""
	}
	if !address.Under("", strings.TrimPrefix(raw, "https:")) || strings.Contains(raw+"/", "/./") {
		r.fail(at, `has a "." or ".." segment; write the path that it stands for`)
		return ""
	}
	return strings.TrimRight(raw, "/")
}

// url returns a URL in normal form. Only a connection with networks may name a private host.
func (r *reader) url(at field, networks address.Networks) string {
	u, err := address.CheckPrivateURL(r.required(at))
	if refusal, ok := errors.AsType[*address.Refusal](err); ok {
		r.fail(at, "is refused: %s", refusal.Rule)
		return ""
	}
	if address.CheckHost(u.Hostname()) != nil && len(networks) == 0 {
		r.fail(at, "has a private host; list the ranges that it may resolve to under networks")
	}
	return u.String()
}
