// Package tool says what a tool is: its ID, its definition, its arguments and
// their digests. Every service agrees on these through this package.
package tool

import (
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// MaxManifestBytes bounds a workspace's enabled tools and installed versions
// together. An attempt is given them in one message, of which clients take 64 MiB.
const MaxManifestBytes = 63 << 20

// Kind says which adapter calls a tool.
type Kind string

// The kinds of tool.
const (
	MCP     Kind = "mcp"
	OpenAPI Kind = "openapi"
	GitHub  Kind = "github"
	// API is an OpenAPI tool that is bound to a connection. A pin can have this
	// kind and a definition cannot, so that no replica grants such a call to egress.
	API Kind = "api"
)

// Defined returns the kind of the definition that a pin of kind k has.
func (k Kind) Defined() Kind {
	if k == API {
		return OpenAPI
	}
	return k
}

// Proto returns k as the API spells it.
func (k Kind) Proto() corev1.ToolKind {
	return corev1.ToolKind(corev1.ToolKind_value["TOOL_KIND_"+strings.ToUpper(string(k))])
}

// KindOf is the inverse of Kind.Proto.
func KindOf(k corev1.ToolKind) Kind {
	return Kind(strings.ToLower(strings.TrimPrefix(k.String(), "TOOL_KIND_")))
}

// Definition is all that calling one tool takes. Its JSON form is what the
// definition digest covers, so a new field must be omitted when it is zero.
type Definition struct {
	Kind        Kind           `json:"kind"`
	Endpoint    string         `json:"endpoint"`
	Name        string         `json:"name"`
	Title       string         `json:"title,omitzero"`
	Description string         `json:"description,omitzero"`
	InputSchema jsontext.Value `json:"input_schema"`
	// Binding is an OpenAPI operation's method, path and serialisation.
	Binding         jsontext.Value `json:"binding,omitzero"`
	NeedsCredential bool           `json:"needs_credential,omitzero"`
}

// Digest returns the definition digest.
func (d *Definition) Digest() (digest.Digest, error) { return digest.Of("lumen.definition.v1", d) }

// Host returns the host that the tool reaches, or "" for a malformed endpoint.
func (d *Definition) Host() string {
	u, err := url.Parse(d.Endpoint)
	if err != nil {
		return ""
	}
	return NormalHost(u.Hostname())
}

// NormalHost spells a host as Lumen compares it: a name in lower case with no
// trailing dot, and an address in its shortest form.
func NormalHost(host string) string {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.String()
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// Summary names the tool in a version's listing.
func (d *Definition) Summary(id string) (*corev1.ToolSummary, error) {
	sum, err := d.Digest()
	if err != nil {
		return nil, err
	}
	return &corev1.ToolSummary{Id: id, Kind: d.Kind.Proto(), Host: d.Host(), DefinitionDigest: sum.String(), NeedsCredential: d.NeedsCredential}, nil
}

// Proto returns d as the API carries it.
func (d *Definition) Proto() *corev1.ToolDefinition {
	return &corev1.ToolDefinition{
		Kind: d.Kind.Proto(), Endpoint: d.Endpoint, Name: d.Name, Title: d.Title, Description: d.Description,
		InputSchemaJson: string(d.InputSchema), BindingJson: string(d.Binding), NeedsCredential: d.NeedsCredential,
	}
}

// DefinitionOf is the inverse of Definition.Proto.
func DefinitionOf(p *corev1.ToolDefinition) *Definition {
	d := &Definition{
		Kind: KindOf(p.GetKind()), Endpoint: p.GetEndpoint(), Name: p.GetName(), Title: p.GetTitle(), Description: p.GetDescription(),
		InputSchema: jsontext.Value(p.GetInputSchemaJson()), NeedsCredential: p.GetNeedsCredential(),
	}
	if p.GetBindingJson() != "" {
		d.Binding = jsontext.Value(p.GetBindingJson())
	}
	return d
}

// Verified returns the definition that p carries, if it has the wanted digest.
func Verified(p *corev1.ToolDefinition, want string) (*Definition, error) {
	d := DefinitionOf(p)
	got, err := d.Digest()
	if err != nil {
		return nil, err
	}
	if got.String() != want {
		return nil, fmt.Errorf("the definition has digest %s, not %s", got, want)
	}
	return d, nil
}
