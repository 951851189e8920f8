package access_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/platform/access"
)

const people = `people:
  - {email: kim@example.org, role: reviewer, workspaces: [alpha]}
  - {email: kim@example.org, role: auditor, workspaces: [delta]}
  - {group: On call, role: operator}
`

const (
	approve = "/lumen.policy.v1.ApprovalService/ApproveOperation"
	read    = "/lumen.policy.v1.AuditService/ReadAudit"
	suspend = "/lumen.policy.v1.SwitchService/Suspend"
)

func TestPeopleChangeTheDigestAndHowTheyWereSavedDoesNot(t *testing.T) {
	without, with := parse(t, sample), parse(t, sample+people)
	if without.Digest() == with.Digest() || without.Format() != 1 || with.Format() != 2 {
		t.Errorf("digests %s and %s, formats %d and %d", without.Digest(), with.Digest(), without.Format(), with.Format())
	}
	for name, text := range map[string]string{
		"CRLF and a BOM": "\ufeff" + strings.ReplaceAll(sample+people, "\n", "\r\n"),
		"capitals":       sample + strings.Replace(people, "kim@example.org", "Kim@Example.ORG", 1),
		"people first":   people + sample,
		"one repeated":   sample + people + "  - {email: kim@example.org, role: reviewer, workspaces: [alpha]}\n",
	} {
		if got := parse(t, text).Digest(); got != with.Digest() {
			t.Errorf("%s: digest %s, want %s", name, got, with.Digest())
		}
	}
	if got := with.Described()["kim@example.org"]; got != "auditor delta; reviewer alpha" {
		t.Errorf("kim is described as %q", got)
	}
}

func TestAnAccentSavedApartFromItsLetterMatchesTheUsualSpellingAlone(t *testing.T) {
	file := parse(t, sample+"people: [{group: e\u0301quipe, role: operator}]")
	for group, want := range map[string]int{"\u00e9quipe": 1, "e\u0301quipe": 0} {
		if got := file.Grants(access.Person{Subject: "7", Groups: []string{group}}); len(got) != want {
			t.Errorf("%+q has %v", group, got)
		}
	}
}

func TestAFaultyEntryOfPeopleIsRefusedWithItsCause(t *testing.T) {
	for entry, want := range map[string]string{
		"role: operator": "either an email or a group",
		"email: a@example.org, group: g, role: operator":        "either an email or a group",
		"email: '*@example.org', role: operator":                "not one e-mail address",
		"email: Kim <kim@example.org>, role: operator":          "not one e-mail address",
		"email: 'mailto:kim@example.org', role: operator":       "not one e-mail address",
		`group: "sre\u200b", role: operator`:                    "no hidden character",
		`group: "On\u00a0call", role: operator`:                 "no-break space",
		"group: g, role: worker, workspaces: [a]":               "not a role for people",
		"group: g, role: console":                               "not a role for people",
		"group: g, role: reviewer":                              "needs workspaces",
		"email: a@example.org, role: reviewer, workspaces: [A]": "not a workspace name",
	} {
		_, err := access.Parse([]byte(sample + "people: [{" + entry + "}]"))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "entry 1 of people") {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}

func TestAPersonHasEachGrantInItsOwnWorkspaces(t *testing.T) {
	file := parse(t, sample+people)
	kim, every := access.Person{Email: "KIM@example.org"}, []string{"alpha", "beta", "delta", "gamma"}
	for name, c := range map[string]struct {
		person    access.Person
		procedure string
		want      []string
	}{
		"approving":                {kim, approve, []string{"alpha"}},
		"reading":                  {kim, read, []string{"alpha", "delta"}},
		"suspending":               {kim, suspend, nil},
		"by a group":               {access.Person{Subject: "7", Groups: []string{"On call"}}, suspend, every},
		"an operator's approving":  {access.Person{Email: kim.Email, Groups: []string{"On call"}}, approve, []string{"alpha"}},
		"a group in other letters": {access.Person{Subject: "7", Groups: []string{"on call"}}, read, nil},
		"a group like an address":  {access.Person{Subject: kim.Email, Groups: []string{"kim@example.org"}}, read, nil},
		"the Kelvin sign":          {access.Person{Email: "\u212aim@example.org"}, read, nil},
		"with no name":             {access.Person{Groups: []string{"On call"}}, read, nil},
		"a reviewer's link":        {access.Person{Identity: "spiffe://example.org/review"}, approve, []string{"alpha", "beta"}},
		"a link with a group":      {access.Person{Identity: "spiffe://example.org/review", Groups: []string{"On call"}}, suspend, nil},
		"a worker's link":          {access.Person{Identity: "spiffe://example.org/runner"}, "/lumen.policy.v1.AttemptService/GetAttempt", nil},
	} {
		caller, ok := file.CallerFor(c.person, c.procedure)
		if diff := cmp.Diff(c.want, caller.Workspaces()); ok != (c.want != nil) || diff != "" {
			t.Errorf("%s: allowed is %t; %s", name, ok, diff)
		}
	}
}

func TestAPersonReachesAWorkspaceOnlyByOneGrantThatAllowsTheRPCThere(t *testing.T) {
	names, groups, table := []string{"alpha", "beta", "gamma"}, rapid.SampledFrom([]string{"g", "h", "i"}), access.Table()
	rapid.Check(t, func(t *rapid.T) {
		var grants []access.Grant
		for range rapid.IntRange(1, 5).Draw(t, "grants") {
			grants = append(grants, access.Grant{
				Group:      groups.Draw(t, "group"),
				Role:       rapid.SampledFrom([]access.Role{access.Reviewer, access.Auditor, access.Operator}).Draw(t, "role"),
				Workspaces: rapid.SliceOfN(rapid.SampledFrom(names), 1, 2).Draw(t, "workspaces"),
			})
		}
		text, _ := yaml.Marshal(map[string][]access.Grant{"people": grants})
		person := access.Person{Subject: "7", Groups: rapid.SliceOfN(groups, 0, 3).Draw(t, "member of")}
		procedure := rapid.SampledFrom(access.Delegable()).Draw(t, "procedure")
		caller, _ := parse(t, sample+string(text)).CallerFor(person, procedure)
		for _, name := range names {
			want := slices.ContainsFunc(grants, func(g access.Grant) bool {
				return slices.Contains(person.Groups, g.Group) && slices.Contains(table[procedure], g.Role) &&
					(g.Role == access.Operator || slices.Contains(g.Workspaces, name))
			})
			if _, err := caller.Workspace(name); (err == nil) != want {
				t.Fatalf("%s: got %v, want allowed to be %t", name, err, want)
			}
		}
	})
}

func TestOnlyRPCsForPeopleAreDelegableAndNeverTheGravest(t *testing.T) {
	table := access.Table()
	for _, procedure := range access.Delegable() {
		if !slices.ContainsFunc(table[procedure], access.Role.IsPerson) {
			t.Errorf("no person may call %s", procedure)
		}
		for _, word := range []string{"Import", "Discover", "Erase", "Erasure", "Restore", "Link"} {
			if strings.Contains(procedure, word) {
				t.Errorf("%s is delegable", procedure)
			}
		}
	}
}

func TestAGatewayHasOnlyTheWorkspacesOfItsEntry(t *testing.T) {
	file := parse(t, sample+"  - {id: 'spiffe://example.org/g', role: gateway, workspaces: [alpha]}\n")
	gateway, _ := file.Lookup("spiffe://example.org/g")
	if got := gateway.Workspaces(); !slices.Equal(got, []string{"alpha"}) || file.Format() != 2 {
		t.Errorf("it has %v, in format %d", got, file.Format())
	}
	if _, err := access.Parse([]byte(sample + "  - {id: 'spiffe://example.org/g', role: gateway}\n")); err == nil {
		t.Error("a gateway needs no workspaces")
	}
}

func FuzzDelegated(f *testing.F) {
	file, _ := access.Parse([]byte(sample + people))
	f.Add("eyJlbWFpbCI6ImtpbUBleGFtcGxlLm9yZyJ9")
	f.Fuzz(func(t *testing.T, header string) {
		caller, refusal := file.Delegated(access.Caller{ID: "console", Role: access.Console}, []string{header}, approve)
		if (refusal == nil) != (len(caller.Workspaces()) > 0) || caller.ID == "" || (refusal == nil && caller.Via != "console") {
			t.Fatalf("got %+v and %v", caller, refusal)
		}
	})
}
