// Package toolrule says which MCP tools Lumen accepts. Discovery and import
// share it, so that a report never lists a tool that import would refuse.
package toolrule

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/printable"
)

// Limits on a report and on each of its tools.
const (
	MaxTools            = 2000
	MaxNameBytes        = 256
	MaxTitleBytes       = 1 << 10
	MaxDescriptionBytes = 64 << 10
	MaxSchemaBytes      = 1 << 20
)

// Check says why a tool cannot be imported, if it cannot.
func Check(name, title, description string, inputSchema []byte) error {
	_, err := Compile(name, title, description, inputSchema)
	return err
}

// Compile is Check, and returns the schema of a tool that passes.
func Compile(name, title, description string, inputSchema []byte) (*schema.Schema, error) {
	switch {
	case strings.TrimSpace(name) == "":
		return nil, errors.New("the tool has no name")
	case len(name) > MaxNameBytes:
		return nil, tooLong("name", MaxNameBytes)
	case printable.Line(name) != name:
		return nil, errors.New("the name holds a control or hidden character")
	case len(title) > MaxTitleBytes:
		return nil, tooLong("title", MaxTitleBytes)
	case len(description) > MaxDescriptionBytes:
		return nil, tooLong("description", MaxDescriptionBytes)
	case len(inputSchema) > MaxSchemaBytes:
		return nil, tooLong("input schema", MaxSchemaBytes)
	case jsontext.Value(inputSchema).Kind() != '{':
		return nil, errors.New("the input schema is missing or is not a JSON object")
	}
	return schema.CompileLenient(inputSchema)
}

// Schema compiles a definition's schema as its calls are judged by it. An MCP server's is read leniently; the others
// are Lumen's own work.
func Schema(d *tool.Definition) (*schema.Schema, error) {
	if d.Kind == tool.MCP {
		return schema.CompileLenient(d.InputSchema)
	}
	return schema.Compile(d.InputSchema)
}

// maxAdvice bounds the sentences of Unenforced that name a keyword.
const maxAdvice = 20

// Unenforced tells a reviewer which keywords of a tool's schema Lumen will not check, in a sentence for each. The
// sentences quote the schema. They are worked out when they are shown, and are no part of any digest.
func Unenforced(d *tool.Definition) []string {
	advice, err := schema.Advise(d.InputSchema)
	if d.Kind != tool.MCP && len(advice) > 0 {
		// Compile enforces more than CompileLenient, and skips only patterns.
		var compiled *schema.Schema
		if compiled, err = schema.Compile(d.InputSchema); err == nil {
			advice = compiled.Unenforced()
		}
	}
	if err != nil {
		return []string{"every call will be refused: " + err.Error()}
	}
	if more := len(advice) - maxAdvice; more > 0 {
		return append(advice[:maxAdvice:maxAdvice], fmt.Sprintf("%d more keywords are not enforced", more))
	}
	return advice
}

func tooLong(what string, limit int) error {
	return fmt.Errorf("the %s is longer than %d bytes", what, limit)
}
