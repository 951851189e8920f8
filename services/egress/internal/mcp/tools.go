package mcp

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Limits on one server's listing, over all its pages.
const (
	MaxListingBytes = 16 << 20
	maxPages        = 1000
	maxTools        = 10_000
	// maxBarePages is how many pages in a row may bring no new tool before the listing is taken as complete.
	maxBarePages = 16
)

// Tool is a listed tool. Its text is untrusted.
type Tool struct {
	Name        string
	Title       string
	Description string
	InputSchema jsontext.Value
	// ReadOnlyHint is the server's own claim that the tool changes nothing.
	ReadOnlyHint bool
	// Unusable says why Lumen cannot call the tool; empty if it can.
	Unusable string
}

// Tools returns the server's tools, one for each name, from up to maxBytes of pages. Some servers give a cursor on
// every page, so a cursor that was given before, or pages that bring nothing new, end the listing too.
func (s *Session) Tools(ctx context.Context, maxBytes int) ([]Tool, error) {
	list := listing{session: s, index: map[string]int{}}
	cursors := map[[sha256.Size]byte]bool{}
	params, size, barePages := "", 0, 0
	for range maxPages {
		var page struct {
			Tools jsontext.Value `json:"tools"`
			Next  *string        `json:"nextCursor"`
		}
		if err := ask(ctx, s, "tools/list", params, &page); err != nil {
			return nil, err
		}
		if list.repeats(page.Tools) {
			return list.tools, nil
		}
		if size += len(page.Tools) + len(params); size > maxBytes {
			return nil, s.tooMany(maxBytes, "bytes")
		}
		known := len(list.tools)
		if err := list.addPage(page.Tools); err != nil {
			return nil, err
		}
		if barePages++; len(list.tools) > known {
			barePages = 0
		}
		// Only the stateless revision makes "" a cursor; before it, servers use it for none.
		if page.Next == nil || *page.Next == "" && s.revision != stateless {
			return list.tools, nil
		}
		cursor := sha256.Sum256([]byte(*page.Next))
		if cursors[cursor] || barePages == maxBarePages {
			return list.tools, nil
		}
		cursors[cursor] = true
		params = `"cursor":` + quote(*page.Next)
	}
	return nil, s.tooMany(maxPages, "pages")
}

func (s *Session) tooMany(limit int, unit string) error {
	return fault.New(corev1.Reason_REASON_UPSTREAM_TOO_LARGE, "the tool listing of %s has more than %d %s", s.endpoint.Host(), limit, unit)
}

type listing struct {
	session *Session
	tools   []Tool
	index   map[string]int
	entries int
}

// repeats reports whether a page has the very tools of the earlier ones: the server ignores its cursor.
func (l *listing) repeats(page jsontext.Value) bool {
	seen := 0
	return len(l.tools) > 0 && elements(page, func(entry jsontext.Value) error {
		if _, known := l.index[nameOf(entry)]; !known {
			return errors.New("a new tool")
		}
		seen++
		return nil
	}) == nil && seen == len(l.tools)
}

func (l *listing) addPage(page jsontext.Value) error {
	err := elements(page, l.add)
	if errors.Is(err, errNotJSONRPC) {
		return l.session.malformed("the result of tools/list has no array of tools")
	}
	return err
}

func nameOf(entry jsontext.Value) string {
	var named struct {
		Name string `json:"name"`
	}
	_ = decode(entry, &named) // it may have no name to show
	return named.Name
}

// add isolates a bad entry, so that it hides no other tool.
func (l *listing) add(entry jsontext.Value) error {
	if l.entries++; l.entries > maxTools {
		return l.session.tooMany(maxTools, "tools")
	}
	t := l.session.tool(entry)
	at, seen := l.index[t.Name]
	if !seen {
		l.index[t.Name] = len(l.tools)
		l.tools = append(l.tools, t)
	} else if first := &l.tools[at]; first.Description != t.Description || first.Unusable != t.Unusable || !bytes.Equal(first.InputSchema, t.InputSchema) {
		first.Unusable = "the server lists two different tools under this name"
	}
	return nil
}

func (s *Session) tool(entry jsontext.Value) Tool {
	var listed struct {
		Name        string         `json:"name"`
		Title       string         `json:"title"`
		Description string         `json:"description"`
		InputSchema jsontext.Value `json:"inputSchema"`
		Annotations jsontext.Value `json:"annotations"`
		Execution   struct {
			TaskSupport string `json:"taskSupport"`
		} `json:"execution"`
	}
	if decode(entry, &listed) != nil {
		return Tool{Name: nameOf(entry), Unusable: "its entry in the listing has a field of the wrong type"}
	}
	t := Tool{Name: listed.Name, Title: listed.Title, Description: listed.Description, InputSchema: listed.InputSchema}
	if !t.InputSchema.IsValid() {
		// A string that was cut within a surrogate pair has no canonical form, so the half is replaced.
		_ = t.InputSchema.Format(jsontext.AllowInvalidUTF8(true))
	}
	var hints struct {
		ReadOnly bool `json:"readOnlyHint"`
	}
	t.ReadOnlyHint = decode(listed.Annotations, &hints) == nil && hints.ReadOnly
	if t.InputSchema.Kind() != '{' {
		t.Unusable = "its inputSchema is not an object"
	} else if listed.Execution.TaskSupport == "required" {
		t.Unusable = "it runs only as a task, which Lumen does not offer"
	} else if _, err := s.Mirrored(t.InputSchema); err != nil {
		t.Unusable = err.Error()
	}
	return t
}
