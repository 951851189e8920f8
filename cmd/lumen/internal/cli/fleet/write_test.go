package fleet_test

import (
	"errors"
	"flag"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/fleet"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/printable"
	"github.com/lumen/lumen/pkg/digest"
)

// awkward draws text that YAML or a terminal would take for something else.
var awkward = rapid.OneOf(rapid.StringN(1, 8, -1), rapid.SampledFrom([]string{
	"null", "No", "007", "1e3", "~", "a: b", "a #b", "x\n- id: y", "\u202egnp", "\u2028", "*a", "<<", "a:", "2026-12-29", "a\ufe0f", `"\`,
}))

func anyTool(t *rapid.T, name string) fleet.Tool {
	text, _ := json.Marshal(map[string]any{"const": map[string]any{
		awkward.Draw(t, "key"): []any{awkward.Draw(t, "text"), "", nil, true, 1.5, uint64(9007199254740993), 1e300},
	}})
	schema, _ := digest.Canonical(text)
	standing := fleet.Standing{
		MaxCalls: 5, Schema: string(schema), Reason: awkward.Draw(t, "reason"),
		TTL: rapid.SampledFrom([]time.Duration{time.Second / 2, 10 * time.Minute, 36 * time.Hour, 48 * time.Hour, 3610 * time.Second}).Draw(t, "ttl"),
	}
	return rapid.SampledFrom([]fleet.Tool{
		{ID: "notes/main/" + name, Host: "2001:db8::", Standing: []fleet.Standing{standing}},
		{ID: "notes/openapi:" + name, Host: "api.example.com", Terms: tool.Terms{ReadOnly: true, Timeout: 90 * time.Second, Connection: "007"}},
	}).Draw(t, "tool")
}

func TestAWrittenFileReadsAsItWasMeantAndHidesNothing(t *testing.T) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		install := fleet.Install{Extension: "notes", Version: version}
		for _, name := range rapid.SliceOfNDistinct(awkward, 1, 3, rapid.ID).Draw(t, "names") {
			install.Tools = append(install.Tools, anyTool(t, name))
		}
		file := fleet.File{"alpha": {install}, "007": {install}, "no": {{Extension: "notes", Version: version}}}
		text, err := fleet.Format(file)
		if err != nil {
			t.Fatalf("%v: %s", err, text)
		}
		got, err := fleet.Parse(text)
		if err != nil || !reflect.DeepEqual(got, file) || printable.Block(string(text)) != string(text) ||
			strings.Count(string(text), "\n  - extension") != 2 {
			t.Fatalf("%s reads as %+v, %v", text, got, err)
		}
	})
}

func addition(extension string, workspaces ...string) fleet.Addition {
	id := extension + "/main/send"
	return fleet.Addition{
		Entry: fleet.Entry{Workspaces: workspaces, Install: fleet.Install{
			Extension: extension, Version: digest.Bytes([]byte("v2")).String(), Tools: []fleet.Tool{{ID: id, Host: "mcp.example.com"}},
		}},
		Hosts: map[string]string{id: "mcp.example.com", extension + "/main/echo": "mcp.example.com"},
	}
}

func TestAddingLeavesTheRestOfAFileAsItWasSaved(t *testing.T) {
	_, installs, _ := strings.Cut(sample, "\n")
	for name, text := range map[string]string{
		"clean": sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "BOM": "\ufeff" + sample,
		"markers": "---\n" + sample + "...\n", "no last newline": strings.TrimSpace(sample),
		"comments":     "# teams\n" + sample + "\n  # more to come\n",
		"version last": installs + "\n# the format\nschema_version: 1\n",
		"not indented": strings.ReplaceAll(sample, "\n  ", "\n"),
		"a wide dash":  strings.Replace(sample, "- {", "-   {", 1),
	} {
		add := addition("docs", "alpha")
		added, err := fleet.Add([]byte(text), add)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		want, _ := fleet.Parse([]byte(text))
		want["alpha"] = append(want["alpha"], add.Install)
		lines := strings.SplitAfter(string(added.Text), "\n")
		at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "extension: docs") })
		rest := strings.Join(slices.Delete(lines, at, at+strings.Count(add.Text(), "\n")), "")
		if got, err := fleet.Parse(added.Text); err != nil || !reflect.DeepEqual(got, want) || strings.TrimSpace(rest) != strings.TrimSpace(text) ||
			name == "CRLF" && strings.Count(string(added.Text), "\n") != strings.Count(string(added.Text), "\r\n") {
			t.Errorf("%s: got %q, %v", name, added.Text, err)
		}
	}
}

func TestAddingOverAnEntryKeepsItsToolsOrLosesNothing(t *testing.T) {
	plain := strings.NewReplacer("&all ", "", "*all", "[alpha]").Replace(sample)
	before, _ := fleet.Parse([]byte(plain))
	add := addition("notes", "007", "alpha")
	added, err := fleet.Add([]byte(plain), add)
	if want := slices.Concat(before["alpha"][0].Tools, add.Tools); err != nil || added.Entry.Version != add.Version ||
		!reflect.DeepEqual(added.Entry.Tools, want) || !strings.HasSuffix(string(added.Text), "absent: true}\n") {
		t.Errorf("got %s, %v", added.Text, err)
	}
	add.Hosts["notes/main/echo"] = "moved.example.com"
	if added, err = fleet.Add([]byte(plain), add); err != nil || !slices.Equal(added.Dropped, []string{"notes/main/echo"}) {
		t.Errorf("a tool at another host: dropped %q, %v", added.Dropped, err)
	}

	for name, text := range map[string]string{
		"an anchor": sample, "a comment": strings.Replace(plain, "30d", "30d # agreed", 1),
		"a flow list": `{schema_version: 1, installs: [{extension: old, workspaces: [alpha], absent: true}]}`,
	} {
		if _, err := fleet.Add([]byte(text), add); !errors.As(err, new(*fleet.NotEditableError)) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := fleet.Add([]byte(plain), addition("notes", "alpha")); err == nil || !strings.Contains(err.Error(), "line 3: alpha has an entry") {
		t.Errorf("some of an entry's workspaces: got %v", err)
	}
}

func FuzzAddChangesOnlyItsOwnEntry(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte("installs:\r- {extension: docs, workspaces: [alpha], absent: true}\rschema_version: 1"))
	f.Fuzz(func(t *testing.T, text []byte) {
		added, err := fleet.Add(text, addition("docs", "alpha"))
		if err != nil {
			return
		}
		before, _ := fleet.Parse(text)
		after, err := fleet.Parse(added.Text)
		for workspace, installs := range before {
			for i, in := range installs {
				if err != nil || in.Extension != "docs" && !reflect.DeepEqual(in, after[workspace][i]) {
					t.Fatalf("%q became %q, %v", text, added.Text, err)
				}
			}
		}
	})
}
