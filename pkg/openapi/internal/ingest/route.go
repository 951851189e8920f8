package ingest

import (
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/call/binding"
)

// route is what the key of a path item says.
type route struct {
	path      string // percent-encoded, but for its variables
	variables []string
	fixed     []string
}

// readRoute drops a key's fragment, which only tells variants apart, and keeps
// its query as fixed pairs.
func readRoute(entry *node, isQuery func(name string) bool) (route, error) {
	const kind = "unsupported path"
	key, _, _ := strings.Cut(entry.key, "#")
	template, query, _ := strings.Cut(key, "?")
	if len(entry.key) > maxPathBytes {
		return route{}, unsupported(entry, pastLimit, "a path may have %d bytes", maxPathBytes)
	}
	if template != "" && template[0] != '/' {
		return route{}, unsupported(entry, kind, "it must start with a slash")
	}
	var rt route
	literals := variable.Split(template, -1)
	for i, name := range append(variable.FindAllString(template, -1), "") {
		if strings.ContainsAny(literals[i], "{}") || strings.Contains(name, "/") || name == "{}" {
			return route{}, unsupported(entry, kind, "its braces do not each enclose a name")
		}
		rt.path += binding.Escape(literals[i], binding.PathLiteral) + name
		if name != "" {
			rt.variables = append(rt.variables, name[1:len(name)-1])
		}
	}
	if !descends(variable.ReplaceAllString(rt.path, "x")) {
		return route{}, unsupported(entry, kind, `it has a "." or ".." segment`)
	}
	for pair := range strings.SplitSeq(query, "&") {
		name, _, _ := strings.Cut(pair, "=")
		switch templated := strings.ContainsAny(pair, "{}"); {
		case pair == "" || templated && isQuery(name): // the parameter writes this pair
		case templated:
			return route{}, unsupported(entry, kind, "its query has a variable that is not a query parameter")
		default:
			rt.fixed = append(rt.fixed, binding.Escape(pair, binding.QueryLiteral))
		}
	}
	return rt, nil
}

func (rt route) fixes(name string) bool {
	return slices.ContainsFunc(rt.fixed, func(pair string) bool {
		return strings.HasPrefix(pair+"=", binding.Escape(name, binding.QueryLiteral)+"=")
	})
}
