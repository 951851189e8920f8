package access

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spiffe/go-spiffe/v2/spiffeid"
	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/pkg/digest"
)

// Format counts the changes that make an earlier release refuse an access file.
// Format 2 added people, and the roles of the optional services.
const Format = 2

// everyWorkspace is an auditor's or a gateway's whole list, in place of names.
const everyWorkspace = "*"

var workspaceName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,62}$`)

// IsName reports whether a workspace, or anything that is named like one, may have this name.
func IsName(name string) bool { return workspaceName.MatchString(name) }

// Entry is one identity, as the access file writes it.
type Entry struct {
	ID         string   `yaml:"id" json:"id"`
	Role       Role     `yaml:"role" json:"role"`
	Workspaces []string `yaml:"workspaces,omitempty,flow" json:"workspaces,omitempty"`
}

// Document is the access file's YAML.
type Document struct {
	Identities []Entry `yaml:"identities" json:"identities"`
	People     []Grant `yaml:"people,omitempty" json:"people"`
}

// File is a valid access file. It never changes.
type File struct {
	entries    map[string]Entry
	people     []Grant // sorted
	granted    map[subject][]Grant
	workspaces []string
	digest     string
}

// Parse checks an access file. One fault refuses all of it.
func Parse(data []byte) (*File, error) {
	var documents []Document
	if err := yaml.Load(data, &documents, yaml.WithKnownFields(), yaml.WithAllDocuments()); err != nil {
		return nil, fmt.Errorf("%w; an access file lists identities, each with id, role and workspaces, "+
			"and may list people, each with email or group, role and workspaces", err)
	}
	documents = slices.DeleteFunc(documents, func(d Document) bool { return len(d.Identities)+len(d.People) == 0 })
	if len(documents) > 1 {
		return nil, errors.New(`it holds several YAML documents; put all identities in one list`)
	}
	if len(documents) == 0 || len(documents[0].Identities) == 0 {
		return nil, errors.New(`it names nobody; list each id, role and workspaces under "identities"`)
	}
	f := &File{entries: map[string]Entry{}, granted: map[subject][]Grant{}}
	for i, entry := range documents[0].Identities {
		if err := f.add(entry); err != nil {
			return nil, fmt.Errorf("identity %d (%.200q): %w", i+1, entry.ID, err)
		}
	}
	if err := f.addPeople(documents[0].People); err != nil {
		return nil, err
	}
	f.workspaces = slices.DeleteFunc(sortedSet(f.workspaces), func(name string) bool { return name == everyWorkspace })
	sum, err := f.sum()
	if err != nil {
		return nil, err
	}
	f.digest = sum.String()
	return f, nil
}

// sum gives a file without people the digest that every release gives it.
func (f *File) sum() (digest.Digest, error) {
	if len(f.people) == 0 {
		return digest.Of("lumen.access.v1", f.Entries())
	}
	return digest.Of("lumen.access.v2", Document{Identities: f.Entries(), People: f.people})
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
	f.workspaces = append(f.workspaces, e.Workspaces...)
	return nil
}

func (r Role) hasEveryWorkspace() bool { return r == Operator || (r.IsService() && r != Gateway) }

func checkWorkspaces(role Role, names []string) error {
	switch {
	case role.IsService() && role.hasEveryWorkspace() && len(names) > 0:
		return fmt.Errorf("the %s service serves every workspace; remove its workspaces", role)
	case len(names) == 0 && !role.hasEveryWorkspace():
		return fmt.Errorf("the role %s needs workspaces; list at least one", role)
	case slices.Contains(names, everyWorkspace):
		if (role != Auditor && role != Gateway) || len(names) > 1 {
			return errors.New(`only an auditor or a gateway may have "*", and then nothing beside it; name each workspace`)
		}
		return nil
	}
	for _, name := range names {
		if !IsName(name) {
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
	c.all = e.Role.hasEveryWorkspace() || e.Workspaces[0] == everyWorkspace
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

// Format returns the lowest format that can express the file.
func (f *File) Format() int {
	if len(f.people) > 0 || slices.ContainsFunc(f.Entries(), func(e Entry) bool { return e.Role.IsOptional() }) {
		return Format
	}
	return 1
}

// Described returns what the file grants, as text, by identity, e-mail address or group:NAME.
func (f *File) Described() map[string]string {
	described := map[string]string{}
	text := func(role Role, workspaces []string) string {
		return strings.Join(append([]string{string(role)}, workspaces...), " ")
	}
	for id, e := range f.entries {
		described[id] = text(e.Role, e.Workspaces)
	}
	for _, g := range f.people {
		name := g.subject().String()
		described[name] = strings.TrimPrefix(described[name]+"; "+text(g.Role, g.Workspaces), "; ")
	}
	return described
}
