package access

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// maxNameBytes bounds an e-mail address and a group's name.
const maxNameBytes = 512

// Grant is one entry under people: a role, in some workspaces, for an e-mail address or a group.
type Grant struct {
	Email      string   `yaml:"email,omitempty" json:"email,omitempty"`
	Group      string   `yaml:"group,omitempty" json:"group,omitempty"`
	Role       Role     `yaml:"role" json:"role"`
	Workspaces []string `yaml:"workspaces,omitempty,flow" json:"workspaces,omitempty"`
}

// subject is whom a Grant is for. One of its fields is set.
type subject struct{ email, group string }

func (g Grant) subject() subject { return subject{g.Email, g.Group} }

func (s subject) String() string { return cmp.Or(s.email, "group:"+s.group) }

// Person is someone whom the console has signed in: through an identity provider, or by a link.
type Person struct {
	// Email is set only if the provider has verified it.
	Email string `json:"email,omitempty"`
	// Subject is the provider's ID for them. It grants nothing, and names someone who has no Email.
	Subject string   `json:"subject,omitempty"`
	Groups  []string `json:"groups,omitempty"`
	// Identity is the SPIFFE ID that a link was issued to. The other fields are then ignored.
	Identity string `json:"identity,omitempty"`
}

// Name returns the person as the audit log names them. It is never another kind of actor's name, and is empty
// for someone who cannot be named.
func (p Person) Name() string {
	switch {
	case p.Identity != "":
		return p.Identity
	case isEmail(p.Email):
		return foldEmail(p.Email)
	case isPlainText(p.Subject):
		return "oidc:" + p.Subject
	}
	return ""
}

func isPlainText(s string) bool {
	return s != "" && len(s) <= maxNameBytes && s == strings.TrimSpace(s) &&
		!strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) })
}

func isEmail(s string) bool {
	local, domain, _ := strings.Cut(s, "@")
	return isPlainText(s) && local != "" && domain != "" && !strings.ContainsAny(s, " :,;<>*") && !strings.Contains(domain, "@")
}

// foldEmail lowers A to Z alone. Unicode's rules would make the Kelvin sign a k, and so one address another.
func foldEmail(s string) string {
	return strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII {
			return unicode.ToLower(r)
		}
		return r
	}, s)
}

func (f *File) addPeople(people []Grant) error {
	for i, g := range people {
		// An editor may save an accent apart from its letter. What a provider says is never normalised,
		// or a look-alike group would stand for the real one.
		g.Email, g.Group = foldEmail(norm.NFC.String(g.Email)), norm.NFC.String(g.Group)
		g.Workspaces = sortedSet(g.Workspaces)
		if err := g.check(); err != nil {
			return fmt.Errorf("entry %d of people (%.200q): %w", i+1, g.Email+g.Group, err)
		}
		f.people = append(f.people, g)
		f.workspaces = append(f.workspaces, g.Workspaces...)
	}
	order := func(a, b Grant) int {
		return cmp.Or(cmp.Compare(a.Email, b.Email), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Role, b.Role),
			slices.Compare(a.Workspaces, b.Workspaces))
	}
	slices.SortFunc(f.people, order)
	f.people = slices.CompactFunc(f.people, func(a, b Grant) bool { return order(a, b) == 0 })
	for _, g := range f.people {
		f.granted[g.subject()] = append(f.granted[g.subject()], g)
	}
	return nil
}

func (g Grant) check() error {
	switch {
	case (g.Email == "") == (g.Group == ""):
		return errors.New("give it either an email or a group")
	case g.Email != "" && !isEmail(g.Email):
		return errors.New("this is not one e-mail address; write it as NAME@DOMAIN, and use a group for several people")
	case g.Group != "" && !isPlainText(g.Group):
		return fmt.Errorf("write the group as the identity provider does: up to %d bytes, "+
			"with no hidden character, no-break space, or space at either end", maxNameBytes)
	case !g.Role.IsPerson():
		return fmt.Errorf("%.80q is not a role for people; use operator, reviewer or auditor", g.Role)
	}
	return checkWorkspaces(g.Role, g.Workspaces)
}

// People returns the entries under people, sorted. The slice is shared.
func (f *File) People() []Grant { return f.people }

// Grants returns every entry that matches a person. A link has its identity's, if that is a person's.
func (f *File) Grants(p Person) []Grant {
	if p.Identity != "" {
		if e := f.entries[p.Identity]; e.Role.IsPerson() {
			return []Grant{{Role: e.Role, Workspaces: e.Workspaces}}
		}
		return nil
	}
	if p.Name() == "" {
		return nil
	}
	grants := slices.Clone(f.granted[subject{email: foldEmail(p.Email)}])
	for _, group := range sortedSet(p.Groups) {
		grants = append(grants, f.granted[subject{group: group}]...)
	}
	return grants
}
