package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Limits that keep compiling quick. The compiler is linear in subschemas that
// hold no reference, quadratic in those that do, copies its index for each
// target outside the usual keywords, and spells out every subschema's place.
const (
	maxSubschemas = 100_000
	maxReferring  = 16_000
	maxIndexCopy  = 10_000_000
	maxPlaceBytes = 32 << 20
)

// findings is what a walk over a schema learns before it is compiled.
type findings struct {
	draft      *jsonschema.Draft
	plain      []string // subschemas with no reference in them, innermost first
	patterns   patternSet
	unenforced []string

	references []string
	walked     map[string]bool
	referring  int
	placeBytes int
	steps      int
	keptBytes  int // of compiled patterns
}

// survey checks a schema's dialect, references and size. It rewrites doc into
// a single resource, so that every reference has one target that is known now.
func survey(doc any) (*findings, error) {
	f := &findings{draft: jsonschema.Draft2020, patterns: patternSet{}, walked: map[string]bool{}}
	if err := f.walk(doc, "", ""); err != nil {
		return nil, err
	}
	strays := map[string]bool{}
	for i := 0; i < len(f.references); i++ { // walk appends to the list
		reference := f.references[i]
		walked := f.walked[reference[1:]]
		// Draft-07 has no $defs, though its schemas often use it.
		if !strings.HasPrefix(reference, "#/") || walked && (f.draft != jsonschema.Draft7 || strings.HasPrefix(reference, "#/definitions/") && !strings.Contains(reference, "/$defs/")) {
			continue
		}
		target, ok := Lookup(doc, reference)
		if !ok {
			return nil, fmt.Errorf("the schema's reference %.120q leads nowhere", reference)
		}
		if strays[reference] = true; len(strays)*len(f.walked) > maxIndexCopy {
			return nil, fmt.Errorf("the schema has too many references like %.120q; keep shared subschemas under $defs (draft-07: definitions)", reference)
		}
		if walked {
			continue
		}
		plain := len(f.plain)
		if err := f.walk(target, reference[1:], ""); err != nil {
			return nil, err
		}
		f.referring += len(f.plain) - plain
		f.plain = f.plain[:plain]
	}
	if f.referring > maxReferring {
		return nil, fmt.Errorf("more than %d of the schema's subschemas hold a reference", maxReferring)
	}
	return f, nil
}

// walk visits the subschema at a pointer, within the resource that starts at base.
func (f *findings) walk(value any, at, base string) error {
	f.walked[at] = true
	if f.placeBytes += len(at); len(f.walked) > maxSubschemas || f.placeBytes > maxPlaceBytes {
		return errTooManySubschemas()
	}
	before := len(f.references)
	if object, ok := value.(map[string]any); ok {
		if id, ok := object["$id"].(string); ok && (!strings.HasPrefix(id, "#") || strings.HasPrefix(id, "#/")) {
			if delete(object, "$id"); id != "" && id[0] != '#' {
				base = at
			}
		}
		if err := f.inspect(object, at, base); err != nil {
			return fmt.Errorf("the schema at %.120q: %w", "#"+at, err)
		}
		if err := f.descend(object, at, base); err != nil {
			return err
		}
	}
	if len(f.references) > before {
		f.referring++
	} else {
		f.plain = append(f.plain, at)
	}
	return nil
}

func (f *findings) descend(object map[string]any, at, base string) error {
	for _, keyword := range slices.Sorted(maps.Keys(object)) {
		holds := KeywordHolds(keyword)
		if holds == NoSchema {
			continue
		}
		plain := len(f.plain)
		inside := map[string]any{}
		switch v := object[keyword].(type) {
		case []any:
			if len(v)*len(at) > maxPlaceBytes {
				return errTooManySubschemas()
			}
			for i, item := range v {
				inside[at+"/"+keyword+"/"+strconv.Itoa(i)] = item
			}
		case map[string]any:
			if holds == Schemas {
				inside[at+"/"+keyword] = v
				break
			}
			if len(v)*len(at) > maxPlaceBytes {
				return errTooManySubschemas()
			}
			for name, member := range v {
				if _, names := member.([]any); !names {
					inside[child(at+"/"+keyword, name)] = member
				}
			}
		}
		for _, pointer := range slices.Sorted(maps.Keys(inside)) {
			if err := f.walk(inside[pointer], pointer, base); err != nil {
				return err
			}
		}
		if f.draft == jsonschema.Draft7 && newerThanDraft7(keyword) {
			// To the compiler these are strays, met only through a reference.
			f.referring += len(f.plain) - plain
			f.plain = f.plain[:plain]
		}
	}
	return nil
}

func errTooManySubschemas() error {
	return fmt.Errorf("the schema has more than %d subschemas, or their places take more than %d bytes to write", maxSubschemas, maxPlaceBytes)
}

func errRemote(reference string) error {
	return fmt.Errorf("the reference %.120q does not start with #, and nothing is ever fetched; copy what it names into $defs", reference)
}

func describeUnenforced(at string, why error) string {
	return fmt.Sprintf("the pattern at %.120q is not enforced: %v", "#"+at, why)
}

func newerThanDraft7(keyword string) bool {
	return slices.Contains([]string{"$defs", "dependentSchemas", "prefixItems", "unevaluatedItems", "unevaluatedProperties", "contentSchema"}, keyword)
}

// inspect judges the keywords of one subschema.
func (f *findings) inspect(object map[string]any, at, base string) error {
	if uri, ok := object["$schema"].(string); ok {
		draft, err := dialect(uri)
		if err != nil {
			return err
		}
		if at == "" {
			f.draft = draft
		}
		delete(object, "$schema")
	}
	if _, ok := object["$recursiveRef"]; ok {
		return fmt.Errorf("$recursiveRef belongs to draft 2019-09; use $ref")
	}
	for _, keyword := range []string{"$ref", "$dynamicRef"} {
		reference, ok := object[keyword].(string)
		switch {
		case !ok:
			continue
		case !strings.HasPrefix(reference, "#"):
			return errRemote(reference)
		case reference == "#" || reference[1] == '/':
			reference = "#" + base + reference[1:]
			if f.placeBytes += len(base); f.placeBytes > maxPlaceBytes {
				return errTooManySubschemas()
			}
		case base != "" && keyword == "$dynamicRef":
			return fmt.Errorf("$dynamicRef is not supported under a nested $id; use $ref")
		}
		object[keyword] = reference
		f.references = append(f.references, reference)
	}
	// The compiler reads a count into an int, where a huge one would wrap.
	for _, keyword := range []string{"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains"} {
		if count, ok := object[keyword].(json.Number); ok && exact(count).Cmp(big.NewRat(math.MaxInt32, 1)) > 0 {
			object[keyword] = json.Number(strconv.Itoa(math.MaxInt32))
		}
	}
	byName, _ := object["patternProperties"].(map[string]any)
	sources := slices.Sorted(maps.Keys(byName))
	if source, ok := object["pattern"].(string); ok {
		sources = append(sources, source)
	}
	return f.addPatterns(sources, at)
}

func (f *findings) addPatterns(sources []string, at string) error {
	for _, source := range sources {
		if f.patterns[source] != nil {
			continue
		}
		if len(source) > MaxPatternBytes {
			return fmt.Errorf("a pattern is longer than %d bytes", MaxPatternBytes)
		}
		p, err := newPattern(source)
		if err != nil {
			f.unenforced = append(f.unenforced, describeUnenforced(at, err))
		}
		f.patterns[source] = p
		if p.keep = f.keptBytes+p.weight <= maxKeptPatternBytes; p.keep {
			f.keptBytes += p.weight
		}
		if f.steps += p.steps + len(source); f.steps > maxSchemaSteps {
			return fmt.Errorf("the patterns are too large in all; use fewer, or smaller counted repeats")
		}
	}
	return nil
}

// patternSet holds a schema's patterns by their source.
type patternSet map[string]*pattern

// regexp is the compiler's engine. Text that is none of the schema's patterns
// is a value with the format "regex", which may be in any dialect and is never run.
func (set patternSet) regexp(source string) (jsonschema.Regexp, error) {
	if p := set[source]; p != nil {
		return p, nil
	}
	return &pattern{source: source}, nil
}

func dialect(uri string) (*jsonschema.Draft, error) {
	name := strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(uri, "#"), "http://"), "https://")
	switch name {
	case "json-schema.org/draft/2020-12/schema":
		return jsonschema.Draft2020, nil
	case "json-schema.org/draft-07/schema":
		return jsonschema.Draft7, nil
	}
	return nil, fmt.Errorf("the dialect %.120q is not supported; use draft-07 or 2020-12", uri)
}
