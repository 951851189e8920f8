package bridge

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lumen/lumen/pkg/worker"
)

// offered is a frozen tool, with its definition as clients get it.
type offered struct {
	worker.Tool
	definition *mcp.Tool
}

// offer keys tools by the names that clients use.
func offer(tools []worker.Tool) (map[string]offered, error) {
	byName := make(map[string]offered, len(tools))
	for _, t := range tools {
		name := toolName(t.ID)
		if other, taken := byName[name]; taken {
			return nil, fmt.Errorf("the tools %q and %q hash to one name; disable one of them", other.ID, t.ID)
		}
		byName[name] = offered{t, &mcp.Tool{Name: name, Title: t.Title, Description: t.Description, InputSchema: objectSchema(t.InputSchema)}}
	}
	return byName, nil
}

type object = map[string]jsontext.Value

// objectSchema returns a frozen schema in the form that MCP demands: its type
// is "object", and each property's schema is an object. Clients reject a whole
// listing for one tool that differs. Any other schema passes unchanged, and
// Lumen always validates against the frozen one.
func objectSchema(frozen string) jsontext.Value {
	var schema, properties object
	if json.Unmarshal([]byte(frozen), &schema) != nil || schema == nil {
		return jsontext.Value(`{"type":"object"}`)
	}
	changed := string(schema["type"]) != `"object"`
	schema["type"] = jsontext.Value(`"object"`)
	if json.Unmarshal(schema["properties"], &properties) == nil && properties != nil {
		for name, property := range properties {
			switch property.Kind() {
			case 't':
				properties[name], changed = jsontext.Value(`{}`), true
			case 'f':
				properties[name], changed = jsontext.Value(`{"not":{}}`), true
			}
		}
		schema["properties"] = encode(properties)
	}
	if !changed {
		return jsontext.Value(frozen)
	}
	return encode(schema)
}

// encode writes a value whose parts are already valid JSON, and so cannot fail.
func encode[T object | []object | string](value T) jsontext.Value {
	text, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return text
}

// publish makes r the current attempt. The SDK learns only the tools' names,
// for paging and change notifications: it panics on schemas that it dislikes.
func (b *Bridge) publish(r *run) {
	b.mu.Lock()
	previous := b.current
	b.current = r
	if previous != nil {
		b.retired = append(b.retired, previous)
	}
	b.mu.Unlock()

	if previous != nil {
		for name := range previous.tools {
			if _, kept := r.tools[name]; !kept {
				b.server.RemoveTools(name)
			}
		}
	}
	for name := range r.tools {
		b.server.AddTool(&mcp.Tool{Name: name, InputSchema: jsontext.Value(`{"type":"object"}`)}, changedMeanwhile)
	}
	b.config.Log.Info("serving", "attempt", r.attempt.ID(), "tools", len(r.tools))
	if len(r.tools) == 0 && !b.config.Rollover {
		b.config.Log.Warn("no tool is enabled; enable one and start again, or use --rollover")
	}
}

// changedMeanwhile is reached only by a call that races with a rollover.
func changedMeanwhile(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return nil, errors.New("the tools have just changed; list them again")
}

// definitions returns the frozen definitions of one page of names.
func definitions(page []*mcp.Tool, tools map[string]offered) []*mcp.Tool {
	out := make([]*mcp.Tool, 0, len(page))
	for _, named := range page {
		if t, ok := tools[named.Name]; ok {
			out = append(out, t.definition)
		}
	}
	return out
}
