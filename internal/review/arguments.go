package review

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Arguments beyond these are shown as JSON, whose size does not depend on their shape.
const (
	maxOutlineLines = 2000
	maxOutlineDepth = 6
)

// A glimpse holds this many values, of this many characters each.
const (
	glimpseValues     = 8
	glimpseCharacters = 100
	// A value of more bytes than this comes after the others, which it would push off a line.
	glimpseShortBytes = 40
)

// Argument is one line of laid-out arguments.
type Argument struct {
	// Depth is 0 for a member of the arguments themselves.
	Depth int
	// Name is a member's name or, in an array, its place: "[0]".
	Name string
	// Kind is "string", "literal" (a number, true, false, null, {} or []) or,
	// for what has lines of its own, "object" or "array".
	Kind string
	// Value is a string without its escapes, or a literal as it is written.
	Value string
}

// Outline lays out JSON arguments for reading, a line for each value. It reports
// false for those that are too many or too deep for that.
func Outline(arguments string) (lines []Argument, ok bool) {
	err := walk(arguments, func(a Argument) bool {
		lines, ok = append(lines, a), len(lines) < maxOutlineLines && a.Depth < maxOutlineDepth
		return ok
	})
	return lines, err == nil && (ok || len(lines) == 0)
}

// walk visits each value inside a JSON object, in order, while visit returns true.
func walk(text string, visit func(Argument) bool) error {
	dec := jsontext.NewDecoder(strings.NewReader(text))
	var name string
	for {
		depth := dec.StackDepth()
		parent, read := dec.StackIndex(depth)
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		kind := token.Kind()
		switch {
		case depth == 0 || kind == '}' || kind == ']':
			continue
		case parent == '{' && read%2 == 0:
			name = plainName(token.String())
			continue
		case parent == '[':
			name = "[" + Number(read) + "]"
		}
		a := Argument{Depth: depth - 1, Name: name, Kind: "literal", Value: token.String()}
		switch {
		case kind == '"':
			a.Kind = "string"
		case kind == '{' && dec.PeekKind() == '}':
			a.Value = "{}"
		case kind == '[' && dec.PeekKind() == ']':
			a.Value = "[]"
		case kind == '{':
			a.Kind, a.Value = "object", ""
		case kind == '[':
			a.Kind, a.Value = "array", ""
		}
		if !visit(a) {
			return nil
		}
	}
}

var word = regexp.MustCompile(`^[\w$@-]+$`)

// plainName quotes a name that could pass for a path, a place or nothing.
func plainName(name string) string {
	if word.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}

// Glimpse returns the first few values of a waiting call's arguments, each under
// its path. It is for telling calls apart, never for deciding one.
func Glimpse(call *policyv1.WaitingCall) (values []Fact, whole bool) {
	var path []string
	whole = true
	err := walk(cmp.Or(call.GetOperation().GetArgumentsJson(), call.GetArgumentsStart()), func(a Argument) bool {
		path = append(path[:a.Depth], a.Name)
		if a.Kind == "object" || a.Kind == "array" {
			return true
		}
		if len(values) == glimpseValues {
			whole = false
			return false
		}
		label, value := strings.ReplaceAll(strings.Join(path, "."), ".[", "["), a.Value
		if a.Kind == "string" {
			value = strconv.Quote(value)
		}
		values = append(values, Fact{Cut(label, glimpseCharacters), Cut(value, glimpseCharacters)})
		return true
	})
	if err != nil && len(values) == 0 {
		values = []Fact{{Value: Cut(call.GetArgumentsStart(), glimpseCharacters)}}
	}
	length := func(f Fact) int { return max(len(f.Value), glimpseShortBytes) }
	slices.SortStableFunc(values, func(a, b Fact) int { return length(a) - length(b) })
	return values, whole && err == nil
}

// Cut returns at most the first characters of text, and marks a cut.
func Cut(text string, characters int) string {
	for i := range text {
		if characters--; characters < 0 {
			return text[:i] + "…"
		}
	}
	return text
}
