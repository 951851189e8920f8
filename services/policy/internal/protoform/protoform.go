// Package protoform maps the values that policy both sends and stores as
// protobuf messages: versions, definitions and install records.
package protoform

import (
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/call/address"
	"github.com/lumen/lumen/internal/call/tool"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Definition returns the catalog's definition of a tool, ready to be checked and stored.
func Definition(id string, p *corev1.ToolDefinition) (*rule.Definition, error) {
	t, err := rule.ToolOf(id, tool.DefinitionOf(p))
	if err != nil {
		return nil, err
	}
	stored, err := proto.Marshal(p)
	_, refused := address.CheckURL(p.GetEndpoint())
	return &rule.Definition{Tool: t, Private: t.Kind == tool.OpenAPI && refused != nil, Stored: stored}, err
}

// UnmarshalDefinition reads a stored definition.
func UnmarshalDefinition(stored []byte) (*tool.Definition, error) {
	p := &corev1.ToolDefinition{}
	err := proto.Unmarshal(stored, p)
	return tool.DefinitionOf(p), err
}

func timestamp(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

func timeOf(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}
