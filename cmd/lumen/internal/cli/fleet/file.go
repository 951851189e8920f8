// Package fleet turns a file that says what workspaces should have into the
// commands that get them there. It does no I/O.
package fleet

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/review"
	"github.com/lumen/lumen/pkg/digest"
)

// MaxFileBytes bounds a fleet file.
const MaxFileBytes = 4 << 20

// File maps each workspace that a fleet file names to what it says of it.
type File map[string][]Install

// Install is all that a workspace should have of one extension.
type Install struct {
	Extension string
	// Version is a digest, "github" for the built-in extension, or empty if the
	// extension should be absent.
	Version string
	Tools   []Tool
}

// Tool is a tool that should be enabled.
type Tool struct {
	ID, Host string
	Terms    tool.Terms
	Standing []Standing
}

// Standing is a standing approval that should be active.
type Standing struct {
	MaxCalls int64
	TTL      time.Duration
	// Schema is canonical JSON, or empty.
	Schema string
	Reason string
}

// Workspaces returns the names of the workspaces, sorted.
func (f File) Workspaces() []string { return slices.Sorted(maps.Keys(f)) }

// Parse reads a fleet file. It refuses anything that it does not know, and
// names the line.
func Parse(text []byte) (File, error) {
	doc, err := parse(text)
	if err != nil {
		return nil, err
	}
	file := File{}
	for _, e := range doc.entries {
		for _, workspace := range e.Workspaces {
			file[workspace] = append(file[workspace], e.Install)
		}
	}
	return file, nil
}

// document is a fleet file as it is written.
type document struct {
	entries []Entry
	// lines has the first line of each entry, and lineAfter that of the field after the last, or 0.
	lines     []int
	lineAfter int
}

func parse(text []byte) (*document, error) {
	var documents []yaml.Node
	if err := yaml.Load(text, &documents, yaml.WithAllDocuments()); err != nil {
		return nil, app.YAMLError(err)
	}
	if len(documents) != 1 || len(documents[0].Content) != 1 {
		return nil, fmt.Errorf("it holds %d YAML documents; write one, with schema_version and installs", len(documents))
	}
	r := &reader{budget: maxExpandedBytes}
	top := r.mapping(documents[0].Content[0], "the file", "schema_version", "installs")
	if version := top.need("schema_version"); r.text(version) != "1" {
		r.fail(version, "schema_version must be 1")
	}
	doc, stated := &document{}, map[[2]string]int{}
	for _, node := range r.list(top.need("installs")) {
		doc.entries, doc.lines = append(doc.entries, r.entry(node, stated)), append(doc.lines, node.Line)
	}
	if len(doc.entries) == 0 {
		r.fail(top.node, "installs is empty; add an extension, its version and its workspaces")
	}
	if r.err != nil {
		return nil, r.err
	}
	doc.lineAfter = lineAfter(top.node, doc.lines[len(doc.lines)-1])
	return doc, nil
}

// entry reads one install. stated has the line of each workspace and extension so far.
func (r *reader) entry(at *yaml.Node, stated map[[2]string]int) Entry {
	fields := r.mapping(at, "an install", "extension", "version", "absent", "workspaces", "tools")
	before := r.budget
	e := Entry{Install: r.install(fields)}
	cost := before - r.budget
	for _, node := range r.list(fields.need("workspaces")) {
		// Each workspace gets its own copy of the commands.
		r.spend(node, cost)
		workspace := r.text(node)
		key := [2]string{workspace, e.Extension}
		if line, twice := stated[key]; twice {
			r.fail(node, "workspace %s already has an entry for %s, on line %d; keep one", workspace, e.Extension, line)
		}
		stated[key], e.Workspaces = at.Line, append(e.Workspaces, workspace)
	}
	if len(e.Workspaces) == 0 {
		r.fail(at, "workspaces is empty; name at least one")
	}
	return e
}

func (r *reader) install(fields mapping) Install {
	install := Install{Extension: r.text(fields.need("extension"))}
	builtIn := install.Extension == tool.GitHubExtension
	if err := tool.CheckSourceName(install.Extension); err != nil && !builtIn {
		r.fail(fields.get("extension"), "%v", err)
	}
	if r.truth(fields.get("absent")) {
		if fields.get("version") != nil || fields.get("tools") != nil {
			r.fail(fields.node, "an absent extension has no version and no tools; remove them, or remove absent")
		}
		return install
	}
	version := fields.need("version")
	sum, err := digest.Parse(r.text(version))
	install.Version = sum.String()
	switch {
	case builtIn && r.text(version) == tool.GitHubExtension:
		install.Version = tool.GitHubExtension
	case builtIn:
		r.fail(version, "the built-in extension's version is written `version: github`")
	case err != nil:
		r.fail(version, "%v; `lumen catalog show %s` prints the whole version digest", err, install.Extension)
	}
	listed := map[string]bool{}
	for _, node := range r.list(fields.get("tools")) {
		t := r.tool(node)
		if tool.Extension(t.ID) != install.Extension {
			r.fail(node, "%s is not a tool of %s; write its whole ID, as `lumen catalog show` does", t.ID, install.Extension)
		}
		if listed[t.ID] {
			r.fail(node, "%s is listed twice; keep one", t.ID)
		}
		listed[t.ID], install.Tools = true, append(install.Tools, t)
	}
	return install
}

func (r *reader) tool(node *yaml.Node) Tool {
	fields := r.mapping(node, "a tool", "id", "host", "approve_external_side_effects",
		"read_only", "timeout", "connection", "standing_approvals")
	t := Tool{ID: r.text(fields.need("id")), Host: tool.NormalHost(r.text(fields.need("host")))}
	if !r.truth(fields.get("approve_external_side_effects")) {
		r.fail(node, "calls of %s may change things outside Lumen; accept that with `approve_external_side_effects: true`, or leave the tool out", t.ID)
	}
	kind := tool.KindOfID(t.ID)
	t.Terms = tool.Terms{
		ReadOnly: r.truth(fields.get("read_only")), Timeout: r.duration(fields.get("timeout"), "timeout"),
		Connection: r.text(fields.get("connection")),
	}
	if err := t.Terms.Check(kind, t.ID); err != nil {
		r.fail(node, "%v", err)
	}
	for _, entry := range r.list(fields.get("standing_approvals")) {
		if !tool.TraitsOf(kind, t.ID, false).TakesStanding() {
			r.fail(entry, "%s takes no standing approval: a comment always needs a person, and a read needs none", t.ID)
		}
		t.Standing = append(t.Standing, r.standing(entry))
	}
	return t
}

func (r *reader) duration(node *yaml.Node, field string) time.Duration {
	if node == nil {
		return 0
	}
	d, err := review.ParseDuration(r.text(node))
	if err != nil {
		r.fail(node, "%s: %v", field, err)
	}
	return d
}

func (r *reader) standing(node *yaml.Node) Standing {
	fields := r.mapping(node, "a standing approval", "max_calls", "ttl", "arguments_schema", "reason")
	s := Standing{Reason: r.text(fields.get("reason"))}
	var err error
	calls := fields.need("max_calls")
	if s.MaxCalls, err = strconv.ParseInt(r.text(calls), 10, 64); err != nil || s.MaxCalls < 1 {
		r.fail(calls, "max_calls must be a whole number from 1, in plain digits")
	}
	s.TTL = r.duration(fields.need("ttl"), "ttl")
	if node := fields.get("arguments_schema"); node != nil {
		canonical, err := digest.Canonical(r.appendJSON(nil, node, 0))
		if err == nil && canonical[0] != '{' {
			err = errors.New("write the schema as a mapping, without quotes around it")
		}
		if err == nil {
			_, err = schema.Compile(canonical)
		}
		if err == nil {
			err = schema.CheckKeywords(canonical)
		}
		if err != nil {
			r.fail(node, "arguments_schema: %v", err)
		}
		s.Schema = string(canonical)
	}
	return s
}
