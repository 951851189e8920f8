package fleet

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Addition is a version for some workspaces, with the tools that were picked from it.
type Addition struct {
	Entry
	// Hosts has the host of every tool of the version, by ID.
	Hosts map[string]string
}

// Added is what Add did.
type Added struct {
	Text  []byte
	Entry Entry
	// Dropped are the tools of the entry that was replaced which the version lacks, or has at another host.
	Dropped []string
}

// Add returns a fleet file, which may be empty, with an addition. That takes
// the place of an entry for the same extension and workspaces, and keeps its
// tools where it can. The rest of the file stays byte for byte as it is.
func Add(text []byte, add Addition) (out Added, err error) {
	out.Entry = add.Entry
	if len(bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))) == 0 {
		out.Text = []byte(fileHeader + indent(add.Text(), "  "))
		return out, readsAs(out.Text, []Entry{add.Entry})
	}
	doc, err := parse(text)
	if err != nil {
		return out, err
	}
	place, err := doc.placeOf(add.Entry)
	if err != nil {
		return out, err
	}
	want := slices.Clone(doc.entries)
	if place < len(want) {
		out.Entry, out.Dropped = add.over(want[place])
		want[place] = out.Entry
	} else {
		want = append(want, out.Entry)
	}
	edited, ok := doc.splice(text, place, out.Entry)
	if out.Text = edited; !ok || readsAs(edited, want) != nil {
		return out, &NotEditableError{out.Entry}
	}
	return out, nil
}

// NotEditableError says that a file cannot take an entry without a change to what else it holds.
type NotEditableError struct{ Entry Entry }

func (e *NotEditableError) Error() string {
	return fmt.Sprintf("the entry for %s cannot be written without harm to the rest: the file would be too large, is not a "+
		"UTF-8 block list, or has a comment or an anchor in the entry to be replaced", e.Entry.Extension)
}

// placeOf returns the index of the entry that e replaces, or that of a new last one.
func (d *document) placeOf(e Entry) (int, error) {
	for i, old := range d.entries {
		shared := slices.IndexFunc(old.Workspaces, func(name string) bool { return slices.Contains(e.Workspaces, name) })
		switch {
		case old.Extension != e.Extension || shared < 0:
		case slices.Equal(slices.Sorted(slices.Values(old.Workspaces)), slices.Sorted(slices.Values(e.Workspaces))):
			return i, nil
		default:
			return 0, fmt.Errorf("line %d: %s has an entry for %s already; name exactly its workspaces (%s), or take %s out of it",
				d.lines[i], old.Workspaces[shared], e.Extension, strings.Join(old.Workspaces, ","), old.Workspaces[shared])
		}
	}
	return len(d.entries), nil
}

// over returns the addition with the tools of an older entry. A tool that is in
// both has the new terms, and its old standing approvals unless there are new ones.
func (add Addition) over(old Entry) (merged Entry, dropped []string) {
	merged = Entry{Install{Extension: add.Extension, Version: add.Version}, old.Workspaces}
	places := map[string]int{}
	for _, t := range old.Tools {
		if add.Hosts[t.ID] != t.Host {
			dropped = append(dropped, t.ID)
			continue
		}
		places[t.ID], merged.Tools = len(merged.Tools), append(merged.Tools, t)
	}
	for _, t := range add.Tools {
		i, kept := places[t.ID]
		if !kept {
			merged.Tools = append(merged.Tools, t)
			continue
		}
		if t.Standing == nil {
			t.Standing = merged.Tools[i].Standing
		}
		merged.Tools[i] = t
	}
	return merged, dropped
}

var (
	// betweenEntries matches a line that is part of no entry.
	betweenEntries = regexp.MustCompile(`^(\s*(#.*)?|\.\.\.)\s*$`)
	comment        = regexp.MustCompile(`(^|\s)#`)
)

// splice writes e in the place of an entry's lines, or after the last. It fails if that would lose a comment.
func (d *document) splice(text []byte, place int, e Entry) ([]byte, bool) {
	newline := "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		newline = "\r\n"
	}
	lines := slices.Collect(strings.Lines(string(text)))
	neighbour := min(place, len(d.lines)-1)
	from, to := d.lines[neighbour]-1, len(lines)
	if neighbour+1 < len(d.lines) {
		to = d.lines[neighbour+1] - 1
	} else if d.lineAfter > 0 {
		to = d.lineAfter - 1
	}
	if from >= to || to > len(lines) {
		return nil, false
	}
	for to > from+1 && betweenEntries.MatchString(lines[to-1]) {
		to--
	}
	margin := lines[from][:len(lines[from])-len(strings.TrimLeft(lines[from], " "))]
	entry := strings.ReplaceAll(indent(e.Text(), margin), "\n", newline)
	if place > neighbour {
		if from = to; !strings.HasSuffix(lines[to-1], "\n") {
			entry = newline + entry
		}
	}
	if comment.MatchString(jsonString.ReplaceAllString(strings.Join(lines[from:to], ""), "")) {
		return nil, false
	}
	return []byte(strings.Join(slices.Replace(lines, from, to, entry), "")), true
}

// lineAfter returns the line of the first key of a mapping that follows a line, or 0.
func lineAfter(mapping *yaml.Node, line int) int {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Line > line {
			return pair[0].Line
		}
	}
	return 0
}
