package fleet_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/fleet"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/pkg/digest"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

var version = digest.Bytes([]byte("v1")).String()

var sample = `schema_version: 1
installs:
  - extension: notes
    version: ` + version + `
    workspaces: &all [alpha, 007]
    tools:
      - id: notes/main/echo
        host: MCP.example.com
        approve_external_side_effects: true
        standing_approvals:
          - max_calls: 5
            ttl: 30d
            arguments_schema: {properties: {n: {maximum: 9007199254740993}, s: {enum: ["1", no, null]}}}
  - {extension: old, workspaces: *all, absent: true}
`

func TestAFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	installs := []fleet.Install{
		{Extension: "notes", Version: version, Tools: []fleet.Tool{{ID: "notes/main/echo", Host: "mcp.example.com", Standing: []fleet.Standing{{
			MaxCalls: 5, TTL: 720 * time.Hour, Schema: `{"properties":{"n":{"maximum":9007199254740993},"s":{"enum":["1","no",null]}}}`,
		}}}}},
		{Extension: "old"},
	}
	for name, text := range map[string]string{
		"clean": sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "BOM": "\ufeff" + sample, "markers": "---\n" + sample + "...\n",
		"capitals": strings.NewReplacer("true", "True", version[7:], strings.ToUpper(version[7:])).Replace(sample),
	} {
		if got, err := fleet.Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, fleet.File{"alpha": installs, "007": installs}) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAFaultInAFileIsNamedWithItsLine(t *testing.T) {
	bomb := "&a0 [x, x]"
	for i := range 40 {
		bomb = fmt.Sprintf("&a%d [%s, *a%d]", i+1, bomb, i)
	}
	for _, c := range []struct{ from, to, want string }{
		{sample, "", "0 YAML documents"},
		{sample, sample + "---\n" + sample, "2 YAML documents"},
		{"schema_version: 1", "schema_version: 2", "line 1: schema_version must be 1"},
		{version, version[:19], "line 4: a digest is"},
		{"tools:", "tool:", `line 6: an install has no field "tool"`},
		{"id: notes/main/echo", "id: echo", "line 7: echo is not a tool of notes"},
		{"effects: true", "effects: false", "line 7: calls of notes/main/echo may change things"},
		{"effects: true", "effects: yes", "line 9: expected true or false"},
		{"max_calls: 5", "max_calls: 1,000", "line 11: max_calls must be a whole number"},
		{"ttl: 30d", "ttl: 30", "line 12: ttl: use a duration"},
		{"ttl: 30d", "ttl: 1h\n            ttl: 30d", "line 13"},
		{"9007199254740993", "0x10", "line 13: write 0x10 as a JSON number"},
		{"9007199254740993", "ten", "line 13: arguments_schema"},
		{"arguments_schema: {", "arguments_schema: # {", "line 13: arguments_schema: write the schema as a mapping"},
		{`["1", no, null]`, bomb, "over 32 MiB"},
		{"extension: old", "extension: notes", "already has an entry for notes, on line 3"},
		{"absent: true", "absent: true, tools: []", "line 14: an absent extension has no version"},
		{"maximum", "maximun", `line 13: arguments_schema: "maximun" is not a keyword`},
		{"    version", "\tversion", "line 4: this is not YAML"},
		{"*all", "alpha", "line 14: expected a list"},
	} {
		if _, err := fleet.Parse([]byte(strings.Replace(sample, c.from, c.to, 1))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %.40q: got %v, want %q", c.to, err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte("schema_version: 1\ninstalls: &a [*a]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		file, _ := fleet.Parse(text)
		for workspace, installs := range file {
			for _, in := range installs {
				for _, wanted := range in.Tools {
					if workspace == "" || in.Version == "" || tool.Extension(wanted.ID) != in.Extension {
						t.Fatalf("accepted %q: %+v", workspace, in)
					}
				}
			}
		}
	})
}

func FuzzSavedPlanSurvivesARoundTrip(f *testing.F) {
	f.Add([]byte(`{"format":"lumen.plan.v1","workspaces":[{"workspace":"a\u202e","revision":"3","commands":[{"grant_standing_approval":{"ttl":"60s"}}]}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		requests, err := fleet.DecodePlan(text)
		if err != nil {
			return
		}
		if text, err = fleet.EncodePlan(requests); err != nil {
			t.Fatal(err)
		}
		again, err := fleet.DecodePlan(text)
		if err != nil || !slices.EqualFunc(requests, again, func(x, y *policyv1.ApplyCommandsRequest) bool { return proto.Equal(x, y) }) {
			t.Fatalf("%s reads as %v, %v", text, again, err)
		}
	})
}
