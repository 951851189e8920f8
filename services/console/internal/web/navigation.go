package web

import "strings"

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
	current := map[string]string{"review": "", "install": "catalog"}
	if alias, ok := current[first]; ok {
		first = alias
	}
	settling := r.Path() == "/calls" && r.Query("state") == "ambiguous"
	to := func(name, section string) navigationLink {
		return navigationLink{name, link("/"+section, "workspace", r.Query("workspace")), first == section && !settling}
	}
	unsettled := navigationLink{"Ambiguous", link("/calls", "state", "ambiguous", "workspace", r.Query("workspace")), settling}
	return []navigationSection{
		{"Decide", []navigationLink{to("Inbox", ""), unsettled, to("Standing approvals", "standing")}},
		{"Review", []navigationLink{to("Extensions", "extensions"), to("Catalog", "catalog"), to("Drift", "drift")}},
		{"Investigate", []navigationLink{to("Calls", "calls"), to("Audit log", "audit")}},
		{"Stop", []navigationLink{to("Attempts", "attempts"), to("Suspensions", "switches")}},
	}
}

// field is a text box of a filter.
type field struct{ Name, Label, Hint, Value string }

// Field returns the filter for a parameter of the address.
func (r *request) Field(name, label, hint string) field {
	return field{name, label, hint, r.Query(name)}
}
