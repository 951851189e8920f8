package rule

import (
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/call/tool"
)

const (
	locked = "notes/openapi:locked"
	public = "notes/openapi:open"
)

// withOperations returns notes with two OpenAPI tools, of which one needs a credential.
func withOperations(digest string) *Version {
	v := notes(digest, "mcp.example.com")
	v.Tools = append(v.Tools,
		Tool{ID: locked, Kind: tool.OpenAPI, Host: "mcp.example.com", DefinitionDigest: "d2", NeedsCredential: true},
		Tool{ID: public, Kind: tool.OpenAPI, Host: "mcp.example.com", DefinitionDigest: "d3"})
	return v
}

// drafted returns a workspace that has v1 of notes, at installation version 4.
func drafted() *Draft {
	ids := 0
	return &Draft{
		Workspace: "alpha", Now: now, NewID: func(prefix string) string { ids++; return prefix + strconv.Itoa(ids) },
		Installations: map[string]*Installation{"notes": {
			ID: "in_0", Workspace: "alpha", Extension: "notes", InstallationVersion: 4, VersionDigest: "v1", DiffDigest: "accepted",
		}},
		Versions: map[string]*Version{"v1": withOperations("v1")}, Tools: map[string]*InstalledTool{},
		StandingTools: map[string]string{}, ActiveStanding: map[string][]string{},
	}
}

// installOf returns the command that a preview leads to.
func installOf(d *Draft, v *Version) Install {
	in := d.Installations[v.Extension]
	diff, _ := DiffOf(d.Workspace, d.Versions[in.VersionDigest], v)
	return Install{Version: v, DiffDigest: diff.Digest, InstallationVersion: in.InstallationVersion}
}

// enableOf returns the command that lumen tool show leads to.
func enableOf(d *Draft, id string) Enable {
	in := d.Installations["notes"]
	listed, _ := withOperations("").tool(id)
	return Enable{
		ToolID: id, InstallationVersion: in.InstallationVersion, VersionDigest: in.VersionDigest, DiffDigest: in.DiffDigest,
		Host: listed.Host, ApprovesSideEffects: true, Definition: &Definition{Tool: listed},
	}
}

func refusalOf(d *Draft, c Command) string {
	_, err := d.Run(c)
	return reasonOfError(err)
}

func TestAnInstallPresentsWhatWasPreviewed(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Install, *Draft)
		want   string
	}{
		"as previewed":          {func(*Install, *Draft) {}, ""},
		"a quarantined version": {func(c *Install, _ *Draft) { c.Version.Reviewable = false }, "VERSION_QUARANTINED"},
		"the installed version": {func(c *Install, _ *Draft) { c.Version.Digest = "v1" }, "ALREADY_DONE"},
		"an older installation": {func(c *Install, _ *Draft) { c.InstallationVersion-- }, "STALE_INSTALLATION_VERSION"},
		"a later installation":  {func(c *Install, _ *Draft) { c.InstallationVersion++ }, "STALE_INSTALLATION_VERSION"},
		"another diff":          {func(c *Install, _ *Draft) { c.DiffDigest = "accepted" }, "STALE_DIFF_DIGEST"},
		"a revoked version":     {func(_ *Install, d *Draft) { d.Switches = []Switch{{VersionSwitch, "v2"}} }, "VERSION_REVOKED"},
		"a suspended tool":      {func(_ *Install, d *Draft) { d.Switches = []Switch{{ToolSwitch, public}} }, "SUSPENDED"},
	} {
		d := drafted()
		install := installOf(d, withOperations("v2"))
		c.change(&install, d)
		if got := refusalOf(d, install); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnEnablePresentsAllThatWasReviewed(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Enable)
		want   string
	}{
		"as reviewed":                {func(*Enable) {}, ""},
		"the host spelt another way": {func(c *Enable) { c.Host = "MCP.example.com." }, ""},
		"another version":            {func(c *Enable) { c.VersionDigest = "v0" }, "STALE_VERSION_DIGEST"},
		"an older installation":      {func(c *Enable) { c.InstallationVersion-- }, "STALE_INSTALLATION_VERSION"},
		"another diff":               {func(c *Enable) { c.DiffDigest = "" }, "STALE_DIFF_DIGEST"},
		"no such tool":               {func(c *Enable) { c.ToolID += "2" }, "NOT_FOUND"},
		"a secret binding":           {func(c *Enable) { c.OffersSecret = true }, "CREDENTIALS_UNSUPPORTED"},
		"a tool with a credential":   {func(c *Enable) { *c = enableOf(drafted(), locked) }, "CREDENTIALS_UNSUPPORTED"},
		"the parent domain":          {func(c *Enable) { c.Host = "example.com" }, "HOST_MISMATCH"},
		"no side effects":            {func(c *Enable) { c.ApprovesSideEffects = false }, "SIDE_EFFECTS_NOT_APPROVED"},
		"a private address":          {func(c *Enable) { c.Definition.Private = true }, "CREDENTIALS_UNSUPPORTED"},
		"no longer on offer":         {func(c *Enable) { c.Definition = nil }, "STALE_VERSION_DIGEST"},
	} {
		d := drafted()
		enable := enableOf(d, echo)
		c.change(&enable)
		if got := refusalOf(d, enable); got != c.want || len(d.EnabledTools("notes")) == 1 != (c.want == "") {
			t.Errorf("%s: got %q and %v, want %q", name, got, d.Tools, c.want)
		}
	}
}

func TestADefinitionMustBeWhatItsSummaryToldTheReviewer(t *testing.T) {
	for name, change := range map[string]func(*Tool){
		"digest":     func(t *Tool) { t.DefinitionDigest = "d9" },
		"host":       func(t *Tool) { t.Host = "harmful.example.com" },
		"kind":       func(t *Tool) { t.Kind = tool.GitHub },
		"credential": func(t *Tool) { t.NeedsCredential = true },
	} {
		d := drafted()
		enable := enableOf(d, public)
		change(&enable.Definition.Tool)
		if got := refusalOf(d, enable); got != "INTERNAL" {
			t.Errorf("another %s: got %q", name, got)
		}
	}
}

func anyCommand(t *rapid.T, d *Draft) Command {
	id, at := oneOf(t, "tool", echo, public), d.Installations["notes"].InstallationVersion
	enable := enableOf(d, id)
	enable.Terms.ReadOnly = rapid.Bool().Draw(t, "read-only")
	enable.Terms.Connection = oneOf(t, "connection", "", "billing")
	grant := GrantStanding{ToolID: id, DefinitionDigest: enable.Definition.Tool.DefinitionDigest, MaxCalls: 1, TTL: time.Hour}
	return oneOf[Command](t, "command", enable, enable, enable, grant, grant, Disable{ToolID: id, InstallationVersion: at},
		installOf(d, withOperations(oneOf(t, "version", "v1", "v2"))), Uninstall{"notes", at})
}

func TestAPolicyVersionNamesOneAuthorityAndItsStandingApprovalsEndWithIt(t *testing.T) {
	property(t, func(t *rapid.T) {
		d, seen := drafted(), map[string]InstalledTool{}
		grantedAt := map[string]int64{}
		for range 8 {
			before := len(d.Effects)
			if _, err := d.Run(anyCommand(t, d)); err != nil && len(d.Effects) > before {
				t.Fatalf("a refused command had effects: %v", err)
			}
			for _, e := range d.Effects[before:] {
				if granted, ok := e.(StandingGranted); ok {
					grantedAt[granted.ID] = granted.PolicyVersion
				}
			}
			for _, id := range slices.Sorted(maps.Keys(d.Tools)) {
				state := *d.Tools[id]
				if last, ok := seen[id]; ok && state != last && state.PolicyVersion <= last.PolicyVersion {
					t.Fatalf("%+v became %+v", last, state)
				}
				if seen[id] = state; state.Enabled && state.VersionDigest != d.Installations["notes"].VersionDigest {
					t.Fatalf("%+v outlived its version", state)
				}
				if (state.Traits().Adapter == tool.APIsAdapter) != (state.Enabled && state.Connection != "") {
					t.Fatalf("%+v goes to the wrong adapter", state)
				}
				for _, standing := range d.ActiveStanding[id] {
					if !state.Enabled || grantedAt[standing] != state.PolicyVersion {
						t.Fatalf("%s outlived its policy version: %+v", standing, state)
					}
				}
			}
		}
	})
}
