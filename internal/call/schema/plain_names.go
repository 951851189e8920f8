package schema

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxNameBytes and notInName are what model APIs allow in the name of a top-level argument.
const maxNameBytes = 64

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_.-]+`)

func isPlainName(name string) bool {
	return name != "" && len(name) <= maxNameBytes && !notInName.MatchString(name)
}

// plainNames counts the claims on each name that is taken.
type plainNames map[string]int

// claim returns a plain name that is like the given one, and was free.
func (taken plainNames) claim(name, fallback string) string {
	if !isPlainName(name) {
		name = cmp.Or(strings.Trim(notInName.ReplaceAllString(name, "_"), "_"), fallback)
		name = name[:min(len(name), maxNameBytes)]
	}
	claimed := name
	for taken[claimed] > 0 {
		taken[name]++
		suffix := "_" + strconv.Itoa(taken[name])
		claimed = name[:min(len(name), maxNameBytes-len(suffix))] + suffix
	}
	taken[claimed] = 1
	return claimed
}

// alias renames the arguments of a shown schema that have no plain name, and returns their frozen names by alias.
func alias(top object) map[string]string {
	properties, taken := top["properties"].(object), plainNames{}
	for name := range properties {
		taken[name] = 1
	}
	frozenNames, aliases := map[string]string{}, map[any]any{}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if isPlainName(name) {
			continue
		}
		shown, property := taken.claim(name, "argument"), maps.Clone(properties[name].(object))
		// Brackets and the like carry no meaning; whatever else is lost, the model is told.
		if words := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("[]$@: /", r) }); strings.Join(words, "_") != shown {
			description, _ := property["description"].(string)
			property["description"] = strings.TrimSpace(fmt.Sprintf("%s (Sent as %.200q.)", description, name))
		}
		delete(properties, name)
		properties[shown], frozenNames[shown], aliases[name] = property, name, shown
	}
	required := asList(top["required"])
	for i, name := range required {
		required[i] = cmp.Or(aliases[name], name)
	}
	return frozenNames
}

// Restore gives aliased arguments their frozen names, and leaves every value as it was written. It refuses, with an
// *Error, arguments that have both spellings of one. Text that is no JSON object is left for validation to refuse.
func (s *Shown) Restore(arguments []byte) ([]byte, error) {
	var members map[string]jsontext.Value
	if len(s.aliases) == 0 || json.Unmarshal(arguments, &members) != nil {
		return arguments, nil //nolint:nilerr // validation explains it
	}
	restored := false
	for _, shown := range slices.Sorted(maps.Keys(members)) {
		name, aliased := s.aliases[shown]
		if !aliased {
			continue
		}
		if members[name] != nil {
			return nil, &Error{Place: []string{shown}, Problem: fmt.Sprintf("is another spelling of %.80q; give only one of the two", name)}
		}
		members[name], restored = members[shown], true
		delete(members, shown)
	}
	if !restored {
		return arguments, nil
	}
	return json.Marshal(members, json.Deterministic(true))
}

// The syntax that ECMAScript (with its u flag too), Python, Rust and RE2 all read alike.
const (
	portableEscape = `\\[dDwWsStnrfv^$\\.*+?()\[\]{}|/]|\\x[0-9a-fA-F]{2}`
	portableClass  = `\[\^?(?:` + portableEscape + `|\\-|[^\\\[\]])+\]`
)

var (
	portable = regexp.MustCompile(`^(?:` + portableEscape + `|\\[bB]|` + portableClass + `|\{\d+(?:,\d*)?\}|[^\\\[\]{}])*$`)
	// unportable finds flags and named groups, a range that ends in a class, set operators, and a repeated anchor.
	unportable = regexp.MustCompile(`\(\?[^:]|\[[^\]]*(?:\\[dDwWsS]-[^\]]|--|&&|~~)|(?:^\^|[^\[\\]\^|[^\\]\$|\\[bB])[*+?{]`)
)

// isPortable reports whether every client can compile a pattern that Lumen enforces.
func isPortable(source string) bool {
	return portable.MatchString(source) && !unportable.MatchString(source)
}
