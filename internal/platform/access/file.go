package access

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/spiffe/go-spiffe/v2/spiffeid"
	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/pkg/digest"
)

// everyWorkspace is an auditor's whole list, in place of names.
const everyWorkspace = "*"

var workspaceName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,62}$`)

// Entry is one identity, as the access file writes it.
type Entry struct {
	ID         string   `yaml:"id" json:"id"`
	Role       Role     `yaml:"role" json:"role"`
	Workspaces []string `yaml:"workspaces,omitempty,flow" json:"workspaces,omitempty"`
}

// Document is the access file's YAML.
type Document struct {
	Identities []Entry `yaml:"identities"`
}

// File is a valid access file. It never changes.
type File struct {
	entries    map[string]Entry
	workspaces []string
	digest     string
}

// Parse checks an access file. One fault refuses all of it.
func Parse(data []byte) (*File, error) {
	var documents []Document
	if err := yaml.Load(data, &documents, yaml.WithKnownFields(), yaml.WithAllDocuments()); err != nil {
		return nil, fmt.Errorf("%w; an access file is a list of identities, each with id, role and workspaces", err)
	}
	documents = slices.DeleteFunc(documents, func(d Document) bool { return len(d.Identities) == 0 })
	if len(documents) == 0 {
		return nil, errors.New(`it names nobody; list each id, role and workspaces under "identities"`)
	}
	if len(documents) > 1 {
		return nil, errors.New(`it holds several YAML documents; put all identities in one list`)
	}
	f := &File{entries: map[string]Entry{}}
	for i, entry := range documents[0].Identities {
		if err := f.add(entry); err != nil {
			return nil, fmt.Errorf("identity %d (%.200q): %w", i+1, entry.ID, err)
		}
	}
	f.workspaces = sortedSet(f.workspaces)
	sum, err := digest.Of("lumen.access.v1", f.Entries())
	if err != nil {
		return nil, err
	}
	f.digest = sum.String()
	return f, nil
}

func (f *File) add(e Entry) error {
	if id, err := spiffeid.FromString(e.ID); err != nil {
		return fmt.Errorf("%w; write the id as spiffe://DOMAIN/PATH", err)
	} else if id.Path() == "" {
		return errors.New("this names a whole trust domain; write the id as spiffe://DOMAIN/PATH")
	}
	if _, twice := f.entries[e.ID]; twice {
		return errors.New("it is listed twice; give each identity one entry and one role")
	}
	if !slices.Contains(Roles(), e.Role) {
		return fmt.Errorf("%.80q is not a role; use one of %v", e.Role, Roles())
	}
	e.Workspaces = sortedSet(e.Workspaces)
	if err := checkWorkspaces(e.Role, e.Workspaces); err != nil {
		return err
	}
	f.entries[e.ID] = e
	if !slices.Contains(e.Workspaces, everyWorkspace) {
		f.workspaces = append(f.workspaces, e.Workspaces...)
	}
	return nil
}

func checkWorkspaces(role Role, names []string) error {
	switch {
	case role.IsService() && len(names) > 0:
		return fmt.Errorf("the %s service serves every workspace; remove its workspaces", role)
	case len(names) == 0 && !role.IsService() && role != Operator:
		return fmt.Errorf("the role %s needs workspaces; list at least one", role)
	case slices.Contains(names, everyWorkspace):
		if role != Auditor || len(names) > 1 {
			return errors.New(`only an auditor may have "*", and then nothing beside it; name each workspace`)
		}
		return nil
	}
	for _, name := range names {
		if !workspaceName.MatchString(name) {
			return fmt.Errorf("%.80q is not a workspace name; use up to 63 of a-z, 0-9, '.', '_' and '-', starting with a letter or digit", name)
		}
	}
	return nil
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// Lookup returns the caller with a SPIFFE ID.
func (f *File) Lookup(id string) (Caller, bool) {
	e, ok := f.entries[id]
	if !ok {
		return Caller{}, false
	}
	c := Caller{ID: e.ID, Role: e.Role, known: f.workspaces}
	c.all = e.Role == Operator || e.Role.IsService() || e.Workspaces[0] == everyWorkspace
	if !c.all {
		c.own = e.Workspaces
	}
	return c, true
}

// Digest covers what the file grants, and not its order, layout or comments.
func (f *File) Digest() string { return f.digest }

// Entries returns the identities, sorted by ID.
func (f *File) Entries() []Entry {
	entries := make([]Entry, 0, len(f.entries))
	for _, id := range slices.Sorted(maps.Keys(f.entries)) {
		entries = append(entries, f.entries[id])
	}
	return entries
}

// Workspaces returns the sorted names of all workspaces. The slice is shared.
func (f *File) Workspaces() []string { return f.workspaces }
