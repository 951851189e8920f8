package fleet_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/fleet"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

var toolIDs = []string{"notes/s/a", "notes/s/b", "notes/s/c"}

// model is one extension in one workspace, under policy's documented rules.
type model struct {
	version  string
	counter  int64
	enabled  map[string]tool.Terms
	standing []*policyv1.StandingApproval
	granted  int
}

func (m *model) has(id string) bool {
	_, enabled := m.enabled[id]
	return enabled
}

func (m *model) observe(want fleet.Install) fleet.Observed {
	state := &policyv1.GetWorkspaceResponse{Installations: []*policyv1.Installation{{Extension: "other"}}, StandingApprovals: m.standing}
	in := &policyv1.Installation{Extension: "notes", VersionDigest: m.version, DiffDigest: "diff " + m.version, InstallationVersion: m.counter}
	var target fleet.Target
	for _, id := range toolIDs {
		summary := &corev1.ToolSummary{Id: id, Host: "h", DefinitionDigest: "def"}
		if target.Tools = append(target.Tools, summary); m.has(id) {
			in.Tools = append(in.Tools, &policyv1.InstalledTool{Tool: summary, ReadOnly: m.enabled[id].ReadOnly})
		}
	}
	if m.version != "" {
		state.Installations = append(state.Installations, in)
	}
	if want.Version != m.version {
		target.Preview = &policyv1.PreviewInstallResponse{InstallationVersion: m.counter, Diff: &policyv1.CapabilityDiff{
			Extension: "notes", Digest: "diff " + want.Version, FromVersionDigest: m.version, ToVersionDigest: want.Version,
		}}
	}
	return fleet.Observed{Workspace: "w", State: state, Targets: map[string]fleet.Target{"notes": target}}
}

func (m *model) apply(t *rapid.T, c *policyv1.Command) {
	present := func(counter int64, holds bool) {
		if counter != m.counter || !holds {
			t.Fatalf("policy would refuse %v in %+v", c, m)
		}
		m.counter++
	}
	enable, disable, grant := c.GetEnableTool(), c.GetDisableTool(), c.GetGrantStandingApproval()
	switch {
	case c.GetInstall() != nil:
		present(c.GetInstall().GetInstallationVersion(), c.GetInstall().GetVersionDigest() != m.version)
		m.version, m.enabled = c.GetInstall().GetVersionDigest(), map[string]tool.Terms{}
	case c.GetUninstall() != nil:
		present(c.GetUninstall().GetInstallationVersion(), m.version != "")
		m.version, m.enabled = "", map[string]tool.Terms{}
	case enable != nil:
		id := enable.GetToolId()
		present(enable.GetInstallationVersion(), (!m.has(id) || m.enabled[id] != tool.TermsOf(enable)) &&
			enable.GetVersionDigest() == m.version && enable.GetDiffDigest() == "diff "+m.version)
		m.enabled[id] = tool.TermsOf(enable)
	case disable != nil:
		present(disable.GetInstallationVersion(), m.has(disable.GetToolId()))
		delete(m.enabled, disable.GetToolId())
	case grant != nil:
		m.granted++
		m.standing = append(m.standing, &policyv1.StandingApproval{
			Id: strconv.Itoa(m.granted), ToolId: grant.GetToolId(), MaxCalls: grant.GetMaxCalls(), ExpireTime: &timestamppb.Timestamp{Seconds: grant.GetTtl().GetSeconds()},
		})
	}
	m.standing = slices.DeleteFunc(m.standing, func(s *policyv1.StandingApproval) bool {
		return !m.has(s.GetToolId()) || s.GetToolId() == enable.GetToolId() ||
			s.GetId() == c.GetRevokeStandingApproval().GetStandingApprovalId()
	})
}

func TestAPlanGivesExactlyWhatTheFileSaysAndThenHasNothingToDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{enabled: map[string]tool.Terms{}}
		for range 6 {
			want := fleet.Install{Extension: "notes", Version: rapid.SampledFrom([]string{"v1", "v2", ""}).Draw(t, "version")}
			enabled, grants := map[string]tool.Terms{}, map[string]int{}
			for _, id := range toolIDs {
				if want.Version == "" || rapid.Bool().Draw(t, "off") {
					continue
				}
				wanted := fleet.Tool{ID: id, Host: "h", Terms: tool.Terms{ReadOnly: rapid.Bool().Draw(t, "read-only")}}
				for _, calls := range rapid.SliceOfN(rapid.Int64Range(1, 2), 0, 2).Draw(t, "grants") {
					wanted.Standing = append(wanted.Standing, fleet.Standing{MaxCalls: calls, TTL: time.Hour})
					grants[fmt.Sprint(id, calls)]++
				}
				want.Tools, enabled[id] = append(want.Tools, wanted), wanted.Terms
			}
			change, err := fleet.Plan([]fleet.Install{want}, m.observe(want))
			if err != nil || !slices.Equal(change.Unmentioned, []string{"other"}) || len(change.Steps) < len(change.Request.GetCommands()) {
				t.Fatalf("got %+v, %v", change, err)
			}
			for _, c := range change.Request.GetCommands() {
				m.apply(t, c)
			}
			active := map[string]int{}
			for _, s := range m.standing {
				active[fmt.Sprint(s.GetToolId(), s.GetMaxCalls())]++
			}
			if m.version != want.Version || !maps.Equal(m.enabled, enabled) || !maps.Equal(active, grants) {
				t.Fatalf("wanted %+v, got %+v", want, m)
			}
			if again, err := fleet.Plan([]fleet.Install{want}, m.observe(want)); err != nil || len(again.Steps) > 0 {
				t.Fatalf("a second plan has %v, %v", again.Steps, err)
			}
		}
	})
}

func TestAPlanNeverTakesAHostOrAnExtensionThatTheFileDoesNotName(t *testing.T) {
	want := fleet.Install{Extension: "notes", Version: "v1", Tools: []fleet.Tool{{ID: toolIDs[0], Host: "reviewed.example.com"}}}
	seen := new(model).observe(want)
	if _, err := fleet.Plan([]fleet.Install{want}, seen); fault.ReasonOf(err) != corev1.Reason_REASON_HOST_MISMATCH {
		t.Errorf("another host: %v", err)
	}
	want.Tools, seen.Targets["notes"].Preview.Diff.Extension = nil, "other"
	if _, err := fleet.Plan([]fleet.Install{want}, seen); fault.ReasonOf(err) != corev1.Reason_REASON_INVALID_REQUEST {
		t.Errorf("another extension's version: %v", err)
	}
}
