package schema

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const defsPrefix = "#/$defs/"

// references gives each subschema that a reference leads to a name in $defs.
type references struct {
	doc     any
	names   map[string]string // by the target's pointer
	taken   plainNames
	pending []located
	// labels holds subschemas by their $id, or by "#" and their anchor. It is nil until it is needed.
	labels map[string]located
	// placeBytes is the length of all the pointers that have been spelled.
	placeBytes int
}

func newReferences(doc any) references {
	return references{doc: doc, names: map[string]string{}, taken: plainNames{}}
}

// refer returns the name of a reference's target, or "" if it has none.
func (r *references) refer(l located) (string, error) {
	reference, isText := l.value.(string)
	if !isText {
		return "", nil
	}
	document, fragment, _ := strings.Cut(reference, "#")
	base := l.base
	if document != "" {
		resource, local := r.labelled(document)
		if !local {
			return "", fmt.Errorf("the schema at %.120q: %w", "#"+l.at, errRemote(reference))
		}
		base = resource.at
	}
	target, found := r.follow(base + fragment)
	switch {
	case fragment != "" && fragment[0] != '/':
		target, found = r.labelled("#" + fragment)
	case !found && document == "":
		// Generators put $id on a subschema and still point from the top.
		target, found = r.follow(fragment)
	}
	if r.placeBytes += len(base) + len(target.at); !found {
		return "", nil
	}
	if r.names[target.at] == "" {
		last := target.at[strings.LastIndexByte(target.at, '/')+1:]
		r.names[target.at], r.pending = r.taken.claim(last, "root"), append(r.pending, target)
	}
	return r.names[target.at], nil
}

// follow returns what a pointer, spelled as a URL's fragment, leads to.
func (r *references) follow(fragment string) (located, bool) {
	l := located{value: r.doc}
	pointer, err := url.PathUnescape(fragment)
	if err != nil || !jsontext.Pointer(pointer).IsValid() {
		return l, false
	}
	for token := range jsontext.Pointer(pointer).Tokens() {
		if members, _ := l.value.(object); startsResource(members) {
			l.base = l.at
		}
		value, found := step(l.value, token)
		if !found {
			return l, false
		}
		l = l.member(token, value)
	}
	return l, true
}

func startsResource(subschema object) bool {
	id, _ := subschema["$id"].(string)
	return id != "" && id[0] != '#'
}

func (r *references) labelled(label string) (located, bool) {
	if r.labels == nil {
		r.labels = map[string]located{}
		r.gatherLabels(located{value: r.doc}, Schemas)
	}
	l, found := r.labels[label]
	return l, found
}

func (r *references) gatherLabels(l located, holds Holds) {
	r.placeBytes += len(l.at)
	items, _ := l.value.([]any)
	for i := 0; i < len(items) && r.placeBytes < maxPlaceBytes; i++ {
		r.gatherLabels(l.member(strconv.Itoa(i), items[i]), Schemas)
	}
	members, _ := l.value.(object)
	if startsResource(members) {
		l.base = l.at
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		label, isText := members[name].(string)
		switch {
		case r.placeBytes >= maxPlaceBytes:
			return
		case holds == SchemasByName:
			r.gatherLabels(l.member(name, members[name]), Schemas)
		case isText && (name == "$id" || name == "id"):
			r.labels[strings.TrimSuffix(label, "#")] = l
		case isText && (name == "$anchor" || name == "$dynamicAnchor"):
			r.labels["#"+label] = l
		case KeywordHolds(name) != NoSchema:
			r.gatherLabels(l.member(name, members[name]), KeywordHolds(name))
		}
	}
}
