package main

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

type schema struct {
	Ref         string             `yaml:"$ref,omitempty"`
	Type        string             `yaml:"type,omitempty"`
	Format      string             `yaml:"format,omitempty"`
	Encoding    string             `yaml:"contentEncoding,omitempty"`
	Pattern     string             `yaml:"pattern,omitempty"`
	Description string             `yaml:"description,omitempty"`
	Enum        []string           `yaml:"enum,omitempty"`
	Items       *schema            `yaml:"items,omitempty"`
	Properties  map[string]*schema `yaml:"properties,omitempty"`
	Values      *schema            `yaml:"additionalProperties,omitempty"`
}

// schemas holds protobuf's JSON form of the types that public routes reach, and no others.
type schemas map[string]*schema

func reference(d protoreflect.Descriptor) *schema {
	return &schema{Ref: "#/components/schemas/" + string(d.FullName())}
}

func (s schemas) message(m protoreflect.MessageDescriptor) *schema {
	switch name := string(m.FullName()); {
	case name == "google.protobuf.Timestamp":
		return &schema{Type: "string", Format: "date-time"}
	case name == "google.protobuf.Duration":
		return &schema{Type: "string", Pattern: `^-?[0-9]+(\.[0-9]{1,9})?s$`}
	case s[name] == nil:
		object := &schema{Type: "object", Description: comment(m), Properties: map[string]*schema{}}
		s[name] = object
		for i := range m.Fields().Len() {
			field := m.Fields().Get(i)
			object.Properties[field.JSONName()] = s.field(field)
		}
	}
	return reference(m)
}

func (s schemas) field(f protoreflect.FieldDescriptor) *schema {
	var out *schema
	switch {
	case f.IsMap():
		out = &schema{Type: "object", Values: s.value(f.MapValue())}
	case f.IsList():
		out = &schema{Type: "array", Items: s.value(f)}
	default:
		out = s.value(f)
	}
	out.Description = comment(f)
	if group := f.ContainingOneof(); group != nil && !group.IsSynthetic() {
		out.Description += fmt.Sprintf(" At most one field of the group %q is set.", group.Name())
	}
	return out
}

func (s schemas) value(f protoreflect.FieldDescriptor) *schema {
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return s.message(f.Message())
	case protoreflect.EnumKind:
		return s.enum(f.Enum())
	case protoreflect.BoolKind:
		return &schema{Type: "boolean"}
	case protoreflect.StringKind:
		return &schema{Type: "string"}
	case protoreflect.BytesKind:
		return &schema{Type: "string", Encoding: "base64"}
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return &schema{Type: "number"}
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return &schema{Type: "integer", Format: "int32"}
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return &schema{Type: "integer", Format: "int64"}
	default: // The 64-bit integers, which JSON numbers cannot hold.
		return &schema{Type: "string", Pattern: `^-?[0-9]+$`}
	}
}

func (s schemas) enum(e protoreflect.EnumDescriptor) *schema {
	out := &schema{Type: "string"}
	lines := []string{comment(e), ""}
	for i := range e.Values().Len() {
		value := e.Values().Get(i)
		out.Enum = append(out.Enum, string(value.Name()))
		if text := comment(value); text != "" {
			lines = append(lines, fmt.Sprintf("- `%s`: %s", value.Name(), text))
		}
	}
	out.Description = strings.TrimSpace(strings.Join(lines, "\n"))
	s[string(e.FullName())] = out
	return reference(e)
}

func errorSchema() *schema {
	return &schema{Type: "object", Properties: map[string]*schema{
		"code":    {Type: "string", Description: "The status code, such as permission_denied."},
		"message": {Type: "string", Description: "The cause and the next step."},
		"details": {Type: "array", Items: &schema{Type: "object", Properties: map[string]*schema{
			"type":  {Type: "string", Description: "google.rpc.ErrorInfo, whose reason is a lumen.core.v1.Reason without its REASON_ prefix."},
			"value": {Type: "string", Description: "The detail as a protobuf message, in unpadded base64."},
			"debug": {Type: "object", Description: "The same detail as JSON."},
		}}},
	}}
}
