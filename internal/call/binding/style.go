package binding

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lumen/lumen/pkg/digest"
)

// member is one item of an array or one member of an object, as text.
type member struct{ key, text string }

// flat is a value as RFC 6570 sees it. It is undefined when it has no members.
type flat struct {
	members []member
	object  bool
}

func scalar(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case json.Number:
		return Decimal(v), true
	case bool:
		return strconv.FormatBool(v), true
	}
	return "", false
}

func jsonText(value any) (string, error) {
	text, err := json.Marshal(value)
	if err == nil {
		text, err = digest.Canonical(text)
	}
	return string(text), err
}

// flatten leaves nulls out, and takes an object's members in order of name.
func (p Parameter) flatten(value any) (flat, error) {
	if p.Style == JSON {
		text, err := jsonText(value)
		return flat{members: []member{{text: text}}}, err
	}
	var f flat
	var keys []string
	values := []any{value}
	switch v := value.(type) {
	case []any:
		values = v
	case map[string]any:
		f.object, keys, values = true, slices.Sorted(maps.Keys(v)), nil
		for _, key := range keys {
			values = append(values, v[key])
		}
	}
	for i, v := range values {
		// An exploded form has a plain spelling for a list in an object: the key again.
		items, isList := v.([]any)
		if !isList || !f.object || p.Style != Form || !p.Explode {
			items = []any{v}
		}
		for _, item := range items {
			text, ok := scalar(item)
			switch {
			case item == nil:
			case !ok:
				return f, fmt.Errorf("the style %s cannot carry an object or array inside another", p.Style)
			case f.object:
				f.members = append(f.members, member{keys[i], text})
			default:
				f.members = append(f.members, member{text: text})
			}
		}
	}
	return f, nil
}

// join writes an unexploded value: items, or keys and values, between delimiters.
func (p Parameter) join(f flat, escape func(string) string) (string, error) {
	delimiter := ","
	switch p.Style {
	case SpaceDelimited:
		delimiter = " "
	case PipeDelimited:
		delimiter = "|"
	case TabDelimited:
		delimiter = "\t"
	}
	var parts []string
	for _, m := range f.members {
		if f.object {
			parts = append(parts, m.key)
		}
		parts = append(parts, m.text)
	}
	for i, part := range parts {
		// A comma in an item is escaped and the delimiter is not. The other
		// delimiters are escaped themselves, so an item cannot hold one.
		if delimiter != "," && len(parts) > 1 && strings.Contains(part, delimiter) {
			return "", fmt.Errorf("an item holds %q, which separates the items", delimiter)
		}
		parts[i] = escape(part)
	}
	if delimiter != "," {
		delimiter = escape(delimiter)
	}
	return strings.Join(parts, delimiter), nil
}

// expand writes a value for a path or a header.
func (p Parameter) expand(f flat, escape func(string) string) (string, error) {
	prefix, separator := "", ","
	switch p.Style {
	case Label:
		prefix, separator = ".", "."
	case Matrix:
		prefix, separator = ";", ";"
	}
	if !p.Explode {
		text, err := p.join(f, escape)
		if p.Style == Matrix {
			text = matrixPair(escape(p.Name), text)
		}
		return prefix + text, err
	}
	parts := make([]string, len(f.members))
	for i, m := range f.members {
		switch text := escape(m.text); {
		case p.Style == Matrix && f.object:
			parts[i] = matrixPair(escape(m.key), text)
		case p.Style == Matrix:
			parts[i] = matrixPair(escape(p.Name), text)
		case f.object:
			parts[i] = escape(m.key) + "=" + text
		default:
			parts[i] = text
		}
	}
	return prefix + strings.Join(parts, separator), nil
}

func matrixPair(name, text string) string {
	if text == "" {
		return name
	}
	return name + "=" + text
}

// pairs writes a value for a query or a form. It gives add each name as it is,
// and each value escaped.
func (p Parameter) pairs(value any, add func(name, escaped string) error) error {
	escape := escapeAll
	if p.AllowReserved {
		escape = func(s string) string { return Escape(s, reserved) }
	}
	if p.Style == DeepObject {
		return deepPairs(p.Name, value, func(name, text string) error { return add(name, escape(text)) })
	}
	f, err := p.flatten(value)
	if err != nil || len(f.members) == 0 {
		return err
	}
	if !p.Explode {
		text, err := p.join(f, escape)
		if err != nil {
			return err
		}
		return add(p.Name, text)
	}
	for _, m := range f.members {
		if !f.object {
			m.key = p.Name
		}
		if err := add(m.key, escape(m.text)); err != nil {
			return err
		}
	}
	return nil
}

func escapeAll(s string) string { return Escape(s, "") }

// deepPairs goes on past the one level that OpenAPI defines, as the APIs that
// use this style do: a[b][0][c]=1.
func deepPairs(name string, value any, add func(name, text string) error) error {
	if len(name) > maxNameBytes {
		return fmt.Errorf("its nested keys are longer than %d bytes together", maxNameBytes)
	}
	switch v := value.(type) {
	case nil:
	case []any:
		for i, item := range v {
			if err := deepPairs(name+"["+strconv.Itoa(i)+"]", item, add); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if strings.ContainsAny(key, "[]") {
				return errors.New("a key holds a square bracket, which the style deepObject would read as another key")
			}
			if err := deepPairs(name+"["+key+"]", v[key], add); err != nil {
				return err
			}
		}
	default:
		text, _ := scalar(v)
		return add(name, text)
	}
	return nil
}
