package mcp

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/call/tool"
)

const mirrorKeyword = "x-mcp-header"

var errMirror = errors.New("its schema has an " + mirrorKeyword + " that is not a unique header name on a string, integer or boolean property")

// Mirrored holds the paths of the arguments that a server wants repeated in
// headers. A package names those headers, so Lumen does not send them.
type Mirrored [][]string

// Mirrored reads a tool's schema. Only the stateless revision mirrors anything.
func (s *Session) Mirrored(inputSchema []byte) (Mirrored, error) {
	if s.revision != stateless || !bytes.Contains(inputSchema, []byte(mirrorKeyword)) {
		return nil, nil
	}
	root, err := schema.Parse(inputSchema)
	if err != nil {
		return nil, err
	}
	survey := mirrorSurvey{names: map[string]bool{}}
	if !survey.visit(root, nil, true) {
		return nil, errMirror
	}
	return survey.paths, nil
}

type mirrorSurvey struct {
	paths Mirrored
	names map[string]bool
}

// visit reports whether a subschema's annotations are valid. direct says that
// only "properties" lead to it, which is the one place where they may stand.
func (m *mirrorSurvey) visit(node any, path []string, direct bool) bool {
	if list, ok := node.([]any); ok {
		return !slices.ContainsFunc(list, func(item any) bool { return !m.visit(item, nil, false) })
	}
	object, _ := node.(map[string]any)
	if header, annotated := object[mirrorKeyword]; annotated {
		name, _ := header.(string)
		name = strings.ToLower(name)
		kind, _ := object["type"].(string)
		if !direct || len(path) == 0 || !httpguts.ValidHeaderFieldName(name) || m.names[name] ||
			kind != "string" && kind != "integer" && kind != "boolean" {
			return false
		}
		m.names[name] = true
		m.paths = append(m.paths, slices.Clone(path))
	}
	for keyword, value := range object {
		switch schema.KeywordHolds(keyword) {
		case schema.Schemas:
			if !m.visit(value, nil, false) {
				return false
			}
		case schema.SchemasByName:
			members, _ := value.(map[string]any)
			for name, member := range members {
				if !m.visit(member, append(path, name), direct && keyword == "properties") {
					return false
				}
			}
		}
	}
	return true
}

// Given returns a mirrored argument that the call has, if it has one.
func (m Mirrored) Given(arguments tool.Arguments) (name string, given bool) {
	if len(m) == 0 {
		return "", false
	}
	// The arguments have been validated, so they parse.
	root, _ := schema.Parse([]byte(arguments))
	for _, path := range m {
		value := root
		for _, key := range path {
			object, _ := value.(map[string]any)
			value = object[key]
		}
		if value != nil {
			return strings.Join(path, "."), true
		}
	}
	return "", false
}
