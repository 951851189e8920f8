// Package hidden takes the parameters that a connection fills out of a tool's
// schema. The frozen definition, and so its digest, stays as it was reviewed.
package hidden

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/binding"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
)

// Parameters are those that no argument may set.
type Parameters []*apisv1.Parameter

// Has reports whether some server could take a name for one of the parameters.
// Servers ignore letter case, read "-", "." and " " as "_", and take key[0] for key.
func (ps Parameters) Has(bucket, name string) bool {
	return slices.ContainsFunc(ps, func(p *apisv1.Parameter) bool {
		if p.GetBucket() != bucket {
			return false
		}
		rest, ok := strings.CutPrefix(fold(name), fold(p.GetName()))
		return ok && (rest == "" || rest[0] == '[' || rest[0] == 0)
	})
}

// In reports whether any of the parameters is in the bucket.
func (ps Parameters) In(bucket string) bool {
	return slices.ContainsFunc(ps, func(p *apisv1.Parameter) bool { return p.GetBucket() == bucket })
}

var folder = strings.NewReplacer("-", "_", ".", "_", " ", "_")

func fold(name string) string {
	return folder.Replace(strings.ToLower(strings.ToUpper(strings.TrimSpace(name))))
}

// object is a schema with the keywords that hiding reads. The rest stay as text.
type object struct {
	Defs       map[string]jsontext.Value `json:"$defs,omitempty"`
	Ref        string                    `json:"$ref,omitzero"`
	AllOf      []jsontext.Value          `json:"allOf,omitempty"`
	AnyOf      []jsontext.Value          `json:"anyOf,omitempty"`
	OneOf      []jsontext.Value          `json:"oneOf,omitempty"`
	Properties map[string]jsontext.Value `json:"properties,omitzero"`
	Required   []string                  `json:"required,omitempty"`
	Rest       jsontext.Value            `json:",embed"`
}

// From returns an OpenAPI tool's schema without the parameters, or nil if it names none of them.
func (ps Parameters) From(schema []byte) []byte {
	var root object
	if len(ps) == 0 || json.Unmarshal(schema, &root) != nil {
		return nil
	}
	changed := false
	for _, bucket := range []string{binding.Headers, binding.Query, binding.Body} {
		if !ps.In(bucket) {
			continue
		}
		s := stripper{hidden: ps, bucket: bucket, defs: root.Defs, followed: map[string]bool{}}
		left, text := s.strip(root.Properties[bucket], 0)
		if changed = changed || s.changed; !s.changed {
			continue
		}
		root.Properties[bucket] = text
		if bucket != binding.Body && len(left.Required) == 0 {
			root.Required = slices.DeleteFunc(root.Required, func(name string) bool { return name == bucket })
		}
	}
	if !changed {
		return nil
	}
	return root.text()
}

func (o *object) text() jsontext.Value {
	text, _ := json.Marshal(o, json.Deterministic(true)) // it was read from JSON
	return text
}

// maxDepth bounds the references and combinators through which a body's members are looked for.
const maxDepth = 8

// stripper takes one bucket's hidden members out of the schemas that describe it.
type stripper struct {
	hidden   Parameters
	bucket   string
	defs     map[string]jsontext.Value
	followed map[string]bool
	changed  bool
}

func (s *stripper) strip(text jsontext.Value, depth int) (object, jsontext.Value) {
	var o object
	if depth > maxDepth || json.Unmarshal(text, &o) != nil {
		return o, text
	}
	before := len(o.Properties) + len(o.Required)
	maps.DeleteFunc(o.Properties, func(name string, _ jsontext.Value) bool { return s.hidden.Has(s.bucket, name) })
	o.Required = slices.DeleteFunc(o.Required, func(name string) bool { return s.hidden.Has(s.bucket, name) })
	s.changed = s.changed || len(o.Properties)+len(o.Required) < before
	for _, branches := range [][]jsontext.Value{o.AllOf, o.AnyOf, o.OneOf} {
		for i := range branches {
			_, branches[i] = s.strip(branches[i], depth+1)
		}
	}
	if name, ok := strings.CutPrefix(o.Ref, "#/$defs/"); ok && s.defs[name] != nil && !s.followed[name] {
		s.followed[name] = true
		_, s.defs[name] = s.strip(s.defs[name], depth+1)
	}
	return o, o.text()
}
