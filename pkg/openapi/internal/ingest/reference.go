package ingest

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// follow returns the object that n is, or that its chain of references ends in.
func (r *reader) follow(n *node) (*node, error) {
	start := n
	for hops := 0; n.has("$ref"); hops++ {
		if hops == maxChain {
			return nil, unsupported(start, "reference chain", "it loops, or is longer than %d", maxChain)
		}
		var err error
		if n, err = r.target(n.get("$ref")); err != nil {
			return nil, err
		}
	}
	return n, nil
}

// target returns what a reference names: the same node for the same place.
func (r *reader) target(ref *node) (*node, error) {
	text, ok := ref.value.(string)
	if !ok {
		return nil, unsupported(ref, malformed, "a reference must be a string")
	}
	r.work += stepWork + len(text)
	fragment, local := strings.CutPrefix(text, "#")
	if !local {
		return nil, unsupported(ref, "external reference", "%.120q is never fetched, so bundle the document into one file", text)
	}
	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	var found *node
	if fragment != "" && fragment[0] != '/' {
		found = r.anchor(fragment)
	} else {
		found = r.pointer(ref, jsontext.Pointer(fragment))
	}
	if found == nil || found == r.root {
		return nil, unsupported(ref, "broken reference", "%.120q leads nowhere", text)
	}
	return r.intern(found), nil
}

func (r *reader) intern(n *node) *node {
	place := strings.Join(n.tokens(), "\x00/")
	r.work += len(place)
	if r.targets[place] == nil {
		r.targets[place] = n
	}
	return r.targets[place]
}

// pointer looks from the nearest schema with an $id, then from the document,
// then from each enclosing schema with $defs: generators paste whole schemas
// into a document and leave their "#/$defs/..." as it was.
func (r *reader) pointer(ref *node, pointer jsontext.Pointer) *node {
	bases := []*node{r.root}
	identified := false
	for n := ref.parent; n != nil && n != r.root; n = n.parent {
		_, hasID := n.object()["$id"].(string)
		switch {
		case hasID && !identified:
			bases, identified = slices.Insert(bases, 0, n), true
		case n.has("$defs") || n.has("definitions"):
			bases = append(bases, n)
		}
	}
	for _, n := range bases {
		for token := range pointer.Tokens() {
			if n = child(n, token); n.value == nil {
				break
			}
		}
		if r.work += stepWork + len(pointer); n.value != nil {
			return n
		}
	}
	return nil
}

func child(n *node, token string) *node {
	items, _ := n.value.([]any)
	if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(items) {
		return &node{items[i], n, strconv.Itoa(i)}
	}
	return n.get(token)
}

// anchor returns the first schema that has this $anchor or $dynamicAnchor.
func (r *reader) anchor(name string) *node {
	if r.anchors == nil {
		r.anchors = map[string]*node{}
		r.collectAnchors(r.root)
	}
	return r.anchors[name]
}

func (r *reader) collectAnchors(n *node) {
	for _, item := range n.items() {
		r.collectAnchors(item)
	}
	for _, key := range n.keys() {
		name, isText := n.object()[key].(string)
		switch {
		case isText && (key == "$anchor" || key == "$dynamicAnchor") && r.anchors[name] == nil:
			r.anchors[name] = n
		case !isText:
			r.collectAnchors(n.get(key))
		}
	}
}
