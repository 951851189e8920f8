package ingest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/pkg/digest"
	"github.com/lumen/lumen/pkg/openapi/internal/manifest"
)

// inlineBytes is the largest schema of a shared parameter or body that is
// copied into each operation. A larger one becomes a definition.
const inlineBytes = 1 << 10

// definition is one schema of the document, converted once.
type definition struct {
	manifest.Schema
	at *node
	// base leaves out at's oneOf and anyOf. See converter.parent.
	base    bool
	problem error
	notes   []note
	// depth is the longest chain of references below it: 0 until known, -1 while it is worked out.
	depth int
}

func (r *reader) definitionSchema(name string) manifest.Schema { return r.definitions[name].Schema }

func reference(name string) map[string]any { return map[string]any{"$ref": "#/$defs/" + name} }

// define returns the name of the definition at a place, and queues it if it is new.
func (r *reader) define(at *node, base bool) string {
	name := definitionName(at.tokens(), r.swagger)
	if base {
		name += "@base"
	}
	if r.definitions[name] == nil {
		r.definitions[name] = &definition{at: at, base: base}
		r.pending = append(r.pending, r.definitions[name])
	}
	return name
}

var notInDefinitionName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// definitionName depends on the place alone, so that a change elsewhere in a
// document leaves an operation's definition as it was.
func definitionName(tokens []string, swagger bool) string {
	home := []string{"components", "schemas"}
	if swagger {
		home = []string{"definitions"}
	}
	last := tokens[len(tokens)-1]
	readable := notInDefinitionName.ReplaceAllString(last[:min(len(last), 100)], "_")
	if slices.Equal(tokens[:len(tokens)-1], home) && readable == last && last != "" {
		return last
	}
	place, _ := json.Marshal(tokens) // strings always encode
	return strings.Trim(readable, "_") + "@" + digest.Bytes(place).Hex()[:16]
}

// convertPending works from a queue, so a long line of references needs no stack.
func (r *reader) convertPending() {
	for ; len(r.pending) > 0 && r.withinLimits() == nil; r.pending = r.pending[1:] {
		r.convert(r.pending[0], "")
		r.bytes += len(r.pending[0].Text)
	}
}

// embed returns the schema of a parameter or a body, to write into an
// operation's input. The owner's description becomes the schema's.
func (r *reader) embed(d *draft, owner, at *node, shared bool) (jsontext.Value, error) {
	def := r.shared[owner]
	if def == nil {
		def = &definition{at: at}
		r.convert(def, owner.get("description").text())
		if shared {
			r.shared[owner] = def
		}
	}
	if def.problem != nil {
		return nil, def.problem
	}
	if !shared || len(def.Text) <= inlineBytes {
		d.parts, d.Input.Uses = append(d.parts, def), append(d.Input.Uses, def.Uses...)
		return def.Text, nil
	}
	name := definitionName(owner.tokens(), r.swagger) + "@shared"
	if r.definitions[name] == nil {
		r.definitions[name] = def
		r.bytes += len(def.Text)
	}
	d.Input.Uses = append(d.Input.Uses, name)
	return canonical(reference(name))
}

// depth holds a schema to the bounded profile's rules on references, and
// returns the length of its longest chain of them.
func (r *reader) depth(s manifest.Schema, at *node, above int) (longest int) {
	for _, name := range s.Uses {
		def := r.definitions[name]
		if def.depth < 0 {
			r.beyondBounded(def.at, "recursive $ref", "the schema refers back to itself, in a cycle")
			continue
		}
		own := 1
		if strings.HasSuffix(name, "@shared") { // not a reference that the document wrote
			own = 0
		}
		if def.depth == 0 && above <= maxBoundedDepth {
			def.depth = -1
			def.depth = own + r.depth(def.Schema, def.at, above+own)
		}
		longest = max(longest, def.depth)
	}
	if above+longest > maxBoundedDepth {
		r.beyondBounded(at, "$ref depth", "references are nested more than %d deep", maxBoundedDepth)
	}
	return longest
}

func canonical[T any](value T) (jsontext.Value, error) {
	text, err := jsonv2.Marshal(value)
	if err != nil {
		return nil, err
	}
	return digest.Canonical(text)
}
