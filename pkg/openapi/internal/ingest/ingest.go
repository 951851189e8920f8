// Package ingest makes a manifest of an OpenAPI 2.0 or 3.x document. Both
// profiles take the same path through it.
package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/lumen/lumen/pkg/openapi/internal/manifest"
)

// Limits on what is made of a document.
const (
	maxOperations    = 10_000
	maxParameters    = 256
	maxChain         = 64 // references that lead straight to one another
	maxBoundedDepth  = 20
	maxNameBytes     = 256
	maxPathBytes     = 2 << 10
	maxFindings      = 10_000
	maxManifestBytes = 32 << 20
	// References let a small document ask for much work. It is counted in bytes
	// of schema written or handed to a tool, and stepWork for each lookup.
	maxWork  = 512 << 20
	stepWork = 32
)

// reader holds the state of one ingest.
type reader struct {
	root      *node
	swagger   bool // 2.0
	modern    bool // 3.1 or later, where a schema is JSON Schema 2020-12
	bounded   bool
	serverURL string

	targets     map[string]*node // of references, by place
	anchors     map[string]*node
	definitions map[string]*definition
	pending     []*definition
	shared      map[*node]*definition
	patterns    map[string]error

	out        manifest.Manifest
	origins    []*node // of out.Operations
	reported   map[manifest.Finding]bool
	rejections []*problem
	work       int
	bytes      int
}

// Manifest reads a tree from package document. Its errors complete the
// sentence "the document is rejected: ".
func Manifest(tree any, bounded bool, serverURL string) (*manifest.Manifest, error) {
	r := &reader{
		root: &node{value: tree}, bounded: bounded,
		targets: map[string]*node{}, definitions: map[string]*definition{}, shared: map[*node]*definition{},
		patterns: map[string]error{}, reported: map[manifest.Finding]bool{},
		out: manifest.Manifest{Format: manifest.Format, Profile: "extended", Definitions: map[string]manifest.Schema{}},
	}
	if bounded {
		r.out.Profile = "bounded"
	}
	if err := r.readHead(); err != nil {
		return nil, err
	}
	if serverURL != "" {
		if _, err := absoluteServer(serverURL); err != nil {
			return nil, fmt.Errorf("--server-url: %w", err)
		}
		r.serverURL = serverURL
	}
	paths := r.root.get("paths")
	for _, key := range paths.keys() {
		if strings.HasPrefix(key, "x-") {
			continue
		}
		if err := r.readPath(paths.get(key)); err != nil {
			return nil, err
		}
	}
	if len(r.out.Operations) == 0 {
		r.requireServer(r.root)
	}
	r.nameOperations()
	return &r.out, r.rejection()
}

var version3 = regexp.MustCompile(`^3(\.[0-9]+){0,2}(-[0-9A-Za-z.]+)?$`)

func (r *reader) readHead() error {
	v2, v3 := r.root.get("swagger").text(), r.root.get("openapi").text()
	switch {
	case r.root.value == nil:
		return errors.New("it is empty")
	case r.root.object() == nil:
		return errors.New("it is not an OpenAPI document: its top level is not an object")
	case v2 == "" && v3 == "":
		return errors.New(`it has no version field: an OpenAPI document starts with "openapi": "3.x" or "swagger": "2.0"`)
	case v2 != "" && v3 != "":
		return errors.New(`it has both "openapi" and "swagger"; keep the one that it follows`)
	case v2 == "2" || strings.HasPrefix(v2, "2."):
		r.swagger = true
	case version3.MatchString(v3):
		r.modern = !strings.HasPrefix(v3+".0.", "3.0.") && !strings.HasPrefix(v3, "3.0-")
	default:
		return fmt.Errorf(`its version %.40q is not supported; use "openapi": "3.x" or "swagger": "2.0"`, cmp.Or(v2, v3))
	}
	info := r.root.get("info")
	r.out.Title, r.out.Version = info.get("title").text(), info.get("version").text()
	r.out.Description = info.get("description").text()
	r.out.License = cmp.Or(info.get("license").get("identifier").text(), info.get("license").get("name").text())
	switch {
	case !hasText(info, "title"):
		return errors.New("info.title is missing; add it")
	case !hasText(info, "version"):
		return errors.New("info.version is missing; add it")
	case r.root.get("paths").object() == nil:
		return errors.New("paths is missing or is not an object; add the operations there")
	}
	return nil
}

// hasText allows empty text, which generators write when they were given none.
func hasText(n *node, key string) bool {
	_, present := n.object()[key]
	return present && n.get(key).object() == nil && !n.get(key).isList()
}

// readPath reads one path's operations. Its error rejects the document.
func (r *reader) readPath(entry *node) error {
	item, err := r.pathItem(entry)
	if err != nil {
		r.skip("*", entry.key, err)
		return r.withinLimits()
	}
	shared := item.get("parameters").items()
	for _, method := range []string{"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"} {
		if !item.has(method) {
			continue
		}
		if err := r.readOperation(entry, item, item.get(method), shared); err != nil {
			r.skip(strings.ToUpper(method), entry.key, err)
		}
		if err := r.withinLimits(); err != nil {
			return err
		}
	}
	others := item.get("additionalOperations")
	for _, method := range others.keys() {
		r.skip(method, entry.key, unsupported(others.get(method), "unsupported method", "only the methods that a path item names are sent"))
		if err := r.withinLimits(); err != nil {
			return err
		}
	}
	return nil
}

// pathItem follows a path's reference. Members beside it are added to the target's.
func (r *reader) pathItem(entry *node) (*node, error) {
	if entry.value != nil && entry.object() == nil {
		return nil, unsupported(entry, malformed, "a path item must be an object")
	}
	if !entry.has("$ref") {
		return entry, nil
	}
	r.beyondBounded(entry, "path $ref", "only schemas and bodies may be references")
	target, err := r.follow(entry)
	if err != nil || len(entry.object()) == 1 {
		return target, err
	}
	merged := map[string]any{}
	for _, from := range []*node{target, entry} {
		for key, value := range from.object() {
			merged[key] = value
			r.work += stepWork
		}
	}
	return &node{merged, entry.parent, entry.key}, nil
}

func (r *reader) skip(method, path string, why error) {
	r.out.Skipped = append(r.out.Skipped, manifest.Skipped{Method: method, Path: path, Reason: why.Error()})
	r.bytes += len(method) + len(path)
	if p, ok := errors.AsType[*problem](why); ok {
		kind := p.kind
		if kind == badBody {
			kind = nonJSONBody
		}
		r.beyondBounded(p.at, kind, "%s", p.detail)
	}
}

func (r *reader) withinLimits() error {
	switch {
	case len(r.out.Operations)+len(r.out.Skipped) > maxOperations:
		return fmt.Errorf("it has more than %d operations; split it", maxOperations)
	case r.bytes > maxManifestBytes:
		return fmt.Errorf("its manifest would be larger than %d MiB; split it", maxManifestBytes>>20)
	case r.work > maxWork:
		return fmt.Errorf("its operations reach more than %d MiB of schemas in all; split it", maxWork>>20)
	}
	return nil
}
