package agentplugin

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/toolrule"
	"github.com/lumen/lumen/pkg/digest"
)

// Report is a discovery report, the only source of a package's tools.
type Report struct {
	Reviewed      bool
	ArchiveDigest digest.Digest
	Tools         []Tool
}

// Tool is an MCP tool as its server described it; its text is untrusted.
type Tool struct {
	Server      string         `json:"server_name"`
	Name        string         `json:"name"`
	Title       string         `json:"title,omitzero"`
	Description string         `json:"description,omitzero"`
	InputSchema jsontext.Value `json:"input_schema"`
}

// reportFile is a report as it is written. Tools are decoded one at a time, so
// that a long list is refused before it is built.
type reportFile[Tools jsontext.Value | []Tool] struct {
	SchemaVersion jsontext.Value `json:"schema_version"`
	Reviewed      *bool          `json:"reviewed"`
	ArchiveDigest string         `json:"archive_digest"`
	Tools         Tools          `json:"tools"`
}

// Marshal returns the report's file, indented for its reviewer.
func (r *Report) Marshal() ([]byte, error) {
	file := reportFile[[]Tool]{jsontext.Value("1"), &r.Reviewed, r.ArchiveDigest.String(), r.Tools}
	text, err := json.Marshal(file, jsontext.WithIndent("  "))
	if len(text) >= MaxReportBytes {
		return nil, ReportTooLarge()
	}
	return append(text, '\n'), err
}

// ParseReport checks a report's form, reviewed or not. Tool.Check judges each
// tool, and Package.Version the whole. A rejection wraps ErrReport or ErrLimit.
func ParseReport(text []byte) (*Report, error) {
	if len(text) > MaxReportBytes {
		return nil, ReportTooLarge()
	}
	text = trimBOM(text)
	var file reportFile[jsontext.Value]
	if err := json.Unmarshal(text, &file, json.RejectUnknownMembers(true)); err != nil {
		return nil, badReport("%v", decodeError(text, err, "schema_version, reviewed, archive_digest and tools"))
	}
	sum, err := digest.Parse(file.ArchiveDigest)
	switch {
	case string(file.SchemaVersion) != "1":
		return nil, badReport(`needs "schema_version": 1`)
	case file.Reviewed == nil:
		return nil, badReport(`lacks "reviewed"`)
	case err != nil:
		return nil, badReport(`lacks a valid "archive_digest" (%v)`, err)
	case file.Tools.Kind() != '[':
		return nil, badReport(`lacks a list under "tools"`)
	}
	tools, err := parseTools(file.Tools)
	if err != nil {
		return nil, err
	}
	return &Report{Reviewed: *file.Reviewed, ArchiveDigest: sum, Tools: tools}, nil
}

func parseTools(list jsontext.Value) ([]Tool, error) {
	d := jsontext.NewDecoder(bytes.NewBuffer(list))
	if _, err := d.ReadToken(); err != nil {
		return nil, err
	}
	var tools []Tool
	seen := map[[2]string]bool{}
	for d.PeekKind() != ']' {
		if len(tools) == toolrule.MaxTools {
			return nil, reject(ErrLimit, "the discovery report has more than the limit of %d tools; leave some out", toolrule.MaxTools)
		}
		var t Tool
		if err := json.UnmarshalDecode(d, &t, json.RejectUnknownMembers(true)); err != nil {
			return nil, badReport("%v, in tool %d", decodeError(list, err, "server_name, name, title, description and input_schema"), len(tools)+1)
		}
		// A schema is measured without the indentation that its reviewer read.
		if t.InputSchema != nil {
			if err := t.InputSchema.Compact(); err != nil {
				return nil, err
			}
		}
		key := [2]string{t.Server, t.Name}
		if seen[key] {
			return nil, badReport("lists the tool %s of server %s twice", quote(t.Name), quote(t.Server))
		}
		seen[key], tools = true, append(tools, t)
	}
	return tools, nil
}

func decodeError(text []byte, err error, fields string) error {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return syntaxError(text, err)
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("has the extra field %s, where only %s are allowed", quote(semantic.JSONPointer.LastToken()), fields)
	case semantic.JSONPointer == "":
		return errors.New("is not a JSON object")
	}
	return fmt.Errorf("has a value of the wrong type at %s", quote(semantic.JSONPointer.LastToken()))
}

func badReport(format string, args ...any) error {
	return reject(ErrReport, "the discovery report %s; mend it, or make a new one with lumen discover-mcp", fmt.Sprintf(format, args...))
}

// Check returns what a reviewer should know of a tool, or an error that wraps
// ErrReport if it cannot be imported. Nothing that its schema names is fetched.
func (t Tool) Check() ([]Finding, error) {
	compiled, err := toolrule.Compile(t.Name, t.Title, t.Description, t.InputSchema)
	if err != nil {
		return nil, reject(ErrReport, "the tool %s of server %s cannot be imported: %v; drop it with lumen review-discovery", quote(t.Name), quote(t.Server), err)
	}
	var found findings
	path := part("discovery", t.Server+"/"+t.Name)
	found.noteHidden(path, t.allText(), false)
	if patterns := compiled.Unenforced(); len(patterns) > 0 {
		found.note(codePatternUnenforced, path, "Lumen cannot check %s", quoteSome(patterns, 3))
	}
	return found.sorted(), nil
}

// allText is every string of the tool that reaches a model, unescaped.
func (t Tool) allText() []byte {
	text := []byte(t.Title + "\n" + t.Description)
	d := jsontext.NewDecoder(bytes.NewBuffer(t.InputSchema))
	for token, err := d.ReadToken(); err == nil; token, err = d.ReadToken() {
		if token.Kind() == '"' {
			text = append(append(text, '\n'), token.String()...)
		}
	}
	return text
}
