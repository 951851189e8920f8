package mcpserver

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/call/toolsearch"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/worker"
)

// A page of a listing ends at either limit.
const (
	maxPageEntries = 1000
	maxPageBytes   = 4 << 20
)

// Tool is a frozen tool, with the names that clients call it by.
type Tool struct {
	worker.Tool
	name, shortName string
	// shown is the schema as clients get it. Lumen always validates against the frozen one.
	shown func() *schema.Shown
}

// Tools are the tools of one manifest. What takes work to derive is derived at its first use.
type Tools struct {
	// sorted is in the order of the full names.
	sorted []*Tool
	// byName has each tool under both its names.
	byName map[string]*Tool
	index  func() *toolsearch.Index
}

// NewTools names the tools for clients.
func NewTools(frozen []worker.Tool) (*Tools, error) {
	tools := &Tools{byName: make(map[string]*Tool, len(frozen))}
	for _, f := range frozen {
		t := &Tool{Tool: f, name: toolName(f.ID), shortName: shortName(f.ID)}
		t.shown = sync.OnceValue(func() *schema.Shown { return schema.Plain([]byte(t.InputSchema)) })
		for _, name := range []string{t.name, t.shortName} {
			if other := tools.byName[name]; other != nil && other != t {
				return nil, fault.Invalid("the tools %q and %q hash to one name; disable one of them", other.ID, t.ID)
			}
			tools.byName[name] = t
		}
		tools.sorted = append(tools.sorted, t)
	}
	slices.SortFunc(tools.sorted, func(a, b *Tool) int { return strings.Compare(a.name, b.name) })
	tools.index = sync.OnceValue(tools.buildIndex)
	return tools, nil
}

// Len returns how many tools there are.
func (ts *Tools) Len() int { return len(ts.sorted) }

// LongNames returns the names that would be listed without Options.ShortNames, and that some clients refuse.
func (ts *Tools) LongNames() (names []string) {
	for _, t := range ts.sorted {
		if t.name != t.shortName {
			names = append(names, t.name)
		}
	}
	return names
}

// Weight estimates the bytes that the tools take once everything has been derived: the text, the shown schemas and
// the index.
func (ts *Tools) Weight() (bytes int64) {
	for _, t := range ts.sorted {
		bytes += 2048 + 3*int64(t.size())
	}
	return bytes
}

// Source names the tool's extension and, for an MCP tool, its server.
func (t *Tool) Source() string {
	if t.Kind == string(tool.MCP) {
		return path.Dir(t.ID)
	}
	return tool.Extension(t.ID)
}

func (t *Tool) size() int { return len(t.Title) + len(t.Description) + len(t.InputSchema) }

func (t *Tool) listedName(options Options) string {
	if options.ShortNames {
		return t.shortName
	}
	return t.name
}

// description is never empty, which some model APIs refuse. An OpenAPI operation's title is its summary.
func (t *Tool) description() string {
	if strings.TrimSpace(t.Description) != "" {
		return t.Description
	}
	return cmp.Or(strings.TrimSpace(t.Title), t.Name)
}

// definition is a tool as tools/list and describe_tool show it.
type definition struct {
	Name        string         `json:"name"`
	Title       string         `json:"title,omitzero"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"inputSchema"`
	Annotations annotations    `json:"annotations"`
}

// annotations carry the reviewer's word, never the server's.
type annotations struct {
	ReadOnly bool `json:"readOnlyHint"`
}

func (t *Tool) definition(options Options) definition {
	return definition{t.listedName(options), t.Title, t.description(), t.shown().JSON, annotations{t.ReadOnly}}
}

type toolList struct {
	common
	Tools      []definition `json:"tools"`
	NextCursor string       `json:"nextCursor,omitzero"`
}

func (o Offer) listTools(x *exchange) (result, error) {
	options := x.session.Options()
	if options.Search {
		return &toolList{Tools: o.Tools.searchTools()}, nil
	}
	tools, next, err := page(x, o.Tools.sorted, func(t *Tool) (string, int) { return t.name, t.size() })
	list := &toolList{NextCursor: next}
	for _, t := range tools {
		list.Tools = append(list.Tools, t.definition(options))
	}
	return list, err
}

// page returns the entries from the request's cursor on, and the next cursor. A cursor is an entry's key, so it holds
// at any replica and across a rollover. sorted is in the order of the keys.
func page[T any](x *exchange, sorted []T, measure func(T) (key string, bytes int)) (entries []T, next string, err error) {
	first, _ := slices.BinarySearchFunc(sorted, x.Params.Cursor, func(entry T, cursor string) int {
		key, _ := measure(entry)
		return strings.Compare(key, cursor)
	})
	entries, total := sorted[first:], 0
	for i, entry := range entries {
		key, bytes := measure(entry)
		if i == maxPageEntries || i > 0 && total+bytes > maxPageBytes {
			entries, next = entries[:i], key
			break
		}
		total += bytes
	}
	if err := x.awaitRoom(total); err != nil {
		return nil, "", err
	}
	return entries, next, nil
}
