package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/printable"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const fileHeader = "schema_version: 1\ninstalls:\n"

// Entry is one item of a file's installs: what some workspaces should have of one extension.
type Entry struct {
	Install
	Workspaces []string
}

// InstallsOf returns what a workspace has, as a file would say it.
func InstallsOf(state *policyv1.GetWorkspaceResponse) (installs []Install) {
	standing := map[string][]Standing{}
	for _, s := range state.GetStandingApprovals() {
		standing[s.GetToolId()] = append(standing[s.GetToolId()], standingOf(s))
	}
	for _, in := range state.GetInstallations() {
		install := Install{Extension: in.GetExtension(), Version: in.GetVersionDigest()}
		if install.Extension == tool.GitHubExtension {
			install.Version = tool.GitHubExtension
		}
		for _, t := range in.GetTools() {
			id := t.GetTool().GetId()
			// One order, so that workspaces which were given the same approvals share an entry.
			slices.SortFunc(standing[id], func(x, y Standing) int {
				return cmp.Or(cmp.Compare(x.MaxCalls, y.MaxCalls), cmp.Compare(x.TTL, y.TTL),
					cmp.Compare(x.Schema, y.Schema), cmp.Compare(x.Reason, y.Reason))
			})
			install.Tools = append(install.Tools, Tool{id, t.GetTool().GetHost(), tool.TermsOf(t), standing[id]})
		}
		installs = append(installs, install)
	}
	return installs
}

func standingOf(s *policyv1.StandingApproval) Standing {
	return Standing{
		MaxCalls: s.GetMaxCalls(), TTL: s.GetExpireTime().AsTime().Sub(s.GetCreateTime().AsTime()),
		Schema: s.GetArgumentsSchemaJson(), Reason: s.GetNote(),
	}
}

// Format returns a fleet file, in which workspaces that have an extension alike share one entry.
func Format(file File) ([]byte, error) {
	var entries []Entry
	places := map[string]int{}
	for _, workspace := range file.Workspaces() {
		for _, install := range file[workspace] {
			key := Entry{Install: install}.Text()
			if _, seen := places[key]; !seen {
				places[key], entries = len(entries), append(entries, Entry{Install: install})
			}
			entries[places[key]].Workspaces = append(entries[places[key]].Workspaces, workspace)
		}
	}
	slices.SortStableFunc(entries, func(x, y Entry) int { return cmp.Compare(x.Extension, y.Extension) })
	text := []byte(fileHeader)
	for _, e := range entries {
		text = append(text, indent(e.Text(), "  ")...)
	}
	return text, readsAs(text, entries)
}

// readsAs checks that a file which Lumen has written says exactly what was meant, and is within the limits.
func readsAs(text []byte, want []Entry) error {
	if len(text) > MaxFileBytes {
		return fmt.Errorf("it would be over %d MiB, the limit of a fleet file", MaxFileBytes>>20)
	}
	doc, err := parse(text)
	if err == nil && !reflect.DeepEqual(doc.entries, want) {
		return errors.New("it would not be read as it was meant")
	}
	return err
}

// Text returns the entry as an item of a YAML list, with each tool spelt out.
func (e Entry) Text() string {
	var b strings.Builder
	workspaces := make([]string, len(e.Workspaces))
	for i, name := range e.Workspaces {
		workspaces[i] = scalar(name)
	}
	fmt.Fprintf(&b, "- extension: %s\n  version: %s\n  workspaces: [%s]\n",
		scalar(e.Extension), scalar(e.Version), strings.Join(workspaces, ", "))
	if len(e.Tools) > 0 {
		b.WriteString("  tools:\n")
	}
	for _, t := range e.Tools {
		b.WriteString(indent(t.text(), "    "))
	}
	return b.String()
}

func (t Tool) text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "- id: %s\n  host: %s\n  approve_external_side_effects: true\n", scalar(t.ID), scalar(t.Host))
	if t.Terms.ReadOnly {
		b.WriteString("  read_only: true\n")
	}
	if t.Terms.Timeout != 0 {
		fmt.Fprintf(&b, "  timeout: %s\n", durationText(t.Terms.Timeout))
	}
	if t.Terms.Connection != "" {
		fmt.Fprintf(&b, "  connection: %s\n", scalar(t.Terms.Connection))
	}
	if len(t.Standing) > 0 {
		b.WriteString("  standing_approvals:\n")
	}
	for _, s := range t.Standing {
		fmt.Fprintf(&b, "    - max_calls: %d\n      ttl: %s\n", s.MaxCalls, durationText(s.TTL))
		if s.Reason != "" {
			fmt.Fprintf(&b, "      reason: %s\n", scalar(s.Reason))
		}
		if s.Schema != "" {
			fmt.Fprintf(&b, "      arguments_schema: %s\n", flow(s.Schema))
		}
	}
	return b.String()
}

func indent(text, by string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(by + line)
	}
	return b.String()
}

var (
	plainScalar = regexp.MustCompile(`^[A-Za-z]([\w./:-]*\w)?$`)
	keyword     = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
	jsonString  = regexp.MustCompile(`"(\\.|[^"\\])*"`)
	zeroUnits   = strings.NewReplacer("h0m0s", "h", "m0s", "m")
)

// scalar writes text, which may be a package's, so that it stays one value and hides
// nothing. A YAML emitter would leave a bidirectional override as it is; Go's escapes are also YAML's.
func scalar(text string) string {
	if plainScalar.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	quoted := strconv.Quote(text)
	if printable.Line(quoted) != quoted {
		return strconv.QuoteToASCII(text)
	}
	return quoted
}

// flow writes JSON as YAML, with each number as it is.
func flow(json string) string {
	value := jsontext.Value(json)
	_ = value.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) // readsAs finds a fault
	return jsonString.ReplaceAllStringFunc(string(value), func(quoted string) string {
		text, _ := jsontext.AppendUnquote(nil, quoted)
		return scalar(string(text))
	})
}

func durationText(d time.Duration) string {
	const day = 24 * time.Hour
	if d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return zeroUnits.Replace(d.String())
}
