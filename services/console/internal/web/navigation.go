package web

import (
	"cmp"
	"strings"
)

const ambiguousCalls = "/calls?state=ambiguous"

type navigationSection struct {
	Name  string
	Links []navigationLink
}

type navigationLink struct {
	Name, Address string
	Current       bool
}

// Navigation returns the sections of the console. Their links keep the workspace that is chosen.
func (r *request) Navigation() []navigationSection {
	first, _, _ := strings.Cut(strings.TrimPrefix(r.Path(), "/"), "/")
	current := cmp.Or(r.under, "/"+first)
	to := func(name, path string, filters ...string) navigationLink {
		address := link(path, append(filters, "workspace", r.Query("workspace"))...)
		return navigationLink{name, address, link(path, filters...) == current}
	}
	return []navigationSection{
		{"Decide", []navigationLink{
			to("Inbox", "/"), to("Ambiguous", "/calls", "state", "ambiguous"), to("Standing approvals", "/standing"),
		}},
		{"Review", []navigationLink{to("Extensions", "/extensions"), to("Catalog", "/catalog"), to("Drift", "/drift")}},
		{"Investigate", []navigationLink{to("Calls", "/calls"), to("Audit log", "/audit")}},
		{"Stop", []navigationLink{to("Attempts", "/attempts"), to("Suspensions", "/switches")}},
	}
}

// field is a text box of a filter.
type field struct{ Name, Label, Hint, Value string }

// Field returns the filter for a parameter of the address.
func (r *request) Field(name, label, hint string) field {
	return field{name, label, hint, r.Query(name)}
}
