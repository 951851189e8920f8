// Package toolrule says which MCP tools Lumen accepts. Discovery and import
// share it, so that a report never lists a tool that import would refuse.
package toolrule

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/schema"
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
	return schema.Compile(inputSchema)
}

func tooLong(what string, limit int) error {
	return fmt.Errorf("the %s is longer than %d bytes", what, limit)
}
