package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// ttlSlack is how far a standing approval's lifetime may be from the stated one
// and still be that one.
const ttlSlack = time.Second

// Observed is what policy says of a workspace.
type Observed struct {
	Workspace string
	// State must be read before the rest, so that its revision guards all of it.
	State *policyv1.GetWorkspaceResponse
	// Targets has an entry for each extension that should be installed.
	Targets map[string]Target
}

// Target is the version that a file asks for.
type Target struct {
	// Preview is nil if it is the installed version.
	Preview *policyv1.PreviewInstallResponse
	Tools   []*corev1.ToolSummary
}

// Change is one workspace's part of a plan.
type Change struct {
	Request *policyv1.ApplyCommandsRequest
	// Diffs are the capability diffs that its installs accept.
	Diffs []*policyv1.CapabilityDiff
	// Steps say in words what it does. Workspaces that change alike have equal steps.
	Steps []string
	// Unmentioned are the installed extensions that the file leaves alone.
	Unmentioned []string
	// Kept are the enabled tools that it leaves as they are, and Enabled those that it enables.
	Kept    []*policyv1.InstalledTool
	Enabled []Enabling
}

// Enabling is the tools of one version that a change enables, and the terms of each.
type Enabling struct {
	Version string
	Tools   []*corev1.ToolSummary
	Terms   []tool.Terms
}

// Plan returns the commands that give a workspace what the file says. For an
// extension that the file mentions, the file is complete: other tools are
// disabled and other standing approvals revoked.
func Plan(installs []Install, seen Observed) (Change, error) {
	p := planner{seen: seen, Change: Change{Request: &policyv1.ApplyCommandsRequest{Workspace: seen.Workspace, Revision: seen.State.GetRevision()}}}
	current := map[string]*policyv1.Installation{}
	for _, in := range seen.State.GetInstallations() {
		current[in.GetExtension()] = in
	}
	for _, want := range slices.SortedFunc(slices.Values(installs), func(x, y Install) int { return cmp.Compare(x.Extension, y.Extension) }) {
		if err := p.extension(want, current[want.Extension]); err != nil {
			return Change{}, err
		}
		delete(current, want.Extension)
	}
	p.Unmentioned = slices.Sorted(maps.Keys(current))
	for _, in := range current {
		p.Kept = append(p.Kept, in.GetTools()...)
	}
	return p.Change, nil
}

type planner struct {
	Change
	seen Observed
}

func (p *planner) add(command *policyv1.Command) {
	p.Request.Commands = append(p.Request.Commands, command)
}

func (p *planner) say(format string, args ...any) {
	p.Steps = append(p.Steps, fmt.Sprintf(format, args...))
}

func (p *planner) extension(want Install, current *policyv1.Installation) error {
	workspace := p.seen.Workspace
	if want.Version == "" {
		if current != nil {
			p.say("- uninstall %s, with its tools and standing approvals", want.Extension)
			p.add(&policyv1.Command{Command: &policyv1.Command_Uninstall{Uninstall: &policyv1.UninstallRequest{
				Workspace: workspace, Extension: want.Extension, InstallationVersion: current.GetInstallationVersion(),
			}}})
		}
		return nil
	}
	target := p.seen.Targets[want.Extension]
	wanted, err := check(want, target)
	if err != nil {
		return err
	}

	// next is what the following command on the installation must present.
	next := &policyv1.EnableToolRequest{
		Workspace: workspace, InstallationVersion: current.GetInstallationVersion(),
		VersionDigest: current.GetVersionDigest(), DiffDigest: current.GetDiffDigest(), ApproveExternalSideEffects: true,
	}
	replaced := target.Preview != nil
	if replaced {
		p.install(want, target.Preview, next)
	} else if current.GetRevoked() {
		return fault.New(corev1.Reason_REASON_VERSION_REVOKED, "%s is revoked for good; name another version of %s", want.Version, want.Extension)
	}

	// before has each wanted tool that no install disables.
	before := map[string]*policyv1.InstalledTool{}
	for _, t := range current.GetTools() {
		switch id := t.GetTool().GetId(); {
		case wanted[id] != nil:
			if !replaced {
				before[id] = t
			}
		case replaced:
			p.say("- disable %s", id)
		default:
			p.say("- disable %s", id)
			p.add(&policyv1.Command{Command: &policyv1.Command_DisableTool{DisableTool: &policyv1.DisableToolRequest{
				Workspace: workspace, ToolId: id, InstallationVersion: next.GetInstallationVersion(), Note: notInFile,
			}}})
			next.InstallationVersion++
		}
	}
	p.standing(want, wanted, p.enableAll(want, wanted, before, next))
	return nil
}

// enableAll enables each wanted tool that is not enabled on its terms, and returns those that stay as they are.
func (p *planner) enableAll(want Install, wanted map[string]*corev1.ToolSummary, before map[string]*policyv1.InstalledTool,
	next *policyv1.EnableToolRequest,
) map[string]bool {
	stays, enabling := map[string]bool{}, Enabling{Version: next.GetVersionDigest()}
	for _, t := range want.Tools {
		switch terms := tool.TermsOf(before[t.ID]); {
		case before[t.ID] == nil:
			p.say("+ enable %s at %s", t.ID, strings.TrimSuffix(t.Host+", "+t.Terms.Words(), ", "))
		case terms != t.Terms:
			p.say("~ change %s from (%s) to (%s), which ends its pending approvals",
				t.ID, cmp.Or(terms.Words(), noTerms), cmp.Or(t.Terms.Words(), noTerms))
		default:
			stays[t.ID], p.Kept = true, append(p.Kept, before[t.ID])
			continue
		}
		p.enable(t, next)
		enabling.Tools, enabling.Terms = append(enabling.Tools, wanted[t.ID]), append(enabling.Terms, t.Terms)
	}
	if len(enabling.Tools) > 0 {
		p.Enabled = append(p.Enabled, enabling)
	}
	return stays
}

const noTerms = "no terms"

func (p *planner) enable(t Tool, next *policyv1.EnableToolRequest) {
	enable := proto.CloneOf(next)
	enable.ToolId, enable.Host = t.ID, t.Host
	enable.ReadOnly, enable.Timeout, enable.Connection = t.Terms.ReadOnly, t.Terms.TimeoutProto(), t.Terms.Connection
	p.add(&policyv1.Command{Command: &policyv1.Command_EnableTool{EnableTool: enable}})
	next.InstallationVersion++
}

const notInFile = "not in the fleet file"

func (p *planner) install(want Install, preview *policyv1.PreviewInstallResponse, next *policyv1.EnableToolRequest) {
	diff := preview.GetDiff()
	if diff.GetFromVersionDigest() == "" {
		p.say("+ install %s at %s", want.Extension, render.Short(diff.GetToVersionDigest()))
	} else {
		p.say("~ move %s from %s to %s, which ends its pending approvals", want.Extension, render.Short(diff.GetFromVersionDigest()), render.Short(diff.GetToVersionDigest()))
	}
	p.Diffs = append(p.Diffs, diff)
	p.add(&policyv1.Command{Command: &policyv1.Command_Install{Install: &policyv1.InstallRequest{
		Workspace: p.seen.Workspace, VersionDigest: want.Version, DiffDigest: diff.GetDigest(), InstallationVersion: preview.GetInstallationVersion(),
	}}})
	next.InstallationVersion, next.VersionDigest, next.DiffDigest = preview.GetInstallationVersion()+1, diff.GetToVersionDigest(), diff.GetDigest()
}

// check returns each wanted tool as its version lists it, or why policy would
// refuse to enable it.
func check(want Install, target Target) (map[string]*corev1.ToolSummary, error) {
	if got := target.Preview.GetDiff().GetExtension(); target.Preview != nil && got != want.Extension {
		return nil, fault.Invalid("%s is a version of %s, not of %s; correct the file", want.Version, got, want.Extension)
	}
	offered := map[string]*corev1.ToolSummary{}
	for _, t := range target.Tools {
		offered[t.GetId()] = t
	}
	wanted := map[string]*corev1.ToolSummary{}
	for _, t := range want.Tools {
		switch summary := offered[t.ID]; {
		case summary == nil:
			return nil, fault.NotFound("this version of %s has no tool %s; `lumen preview %s` lists its tools", want.Extension, t.ID, want.Version)
		case summary.GetHost() != t.Host:
			return nil, fault.New(corev1.Reason_REASON_HOST_MISMATCH, "%s reaches %s, and the file says %s; review the host, then correct the file", t.ID, summary.GetHost(), t.Host)
		case summary.GetNeedsCredential() && t.Terms.Connection == "":
			return nil, tool.NeedsConnection(t.ID, "needs a credential")
		default:
			wanted[t.ID] = summary
		}
	}
	return wanted, nil
}

// standing keeps each active standing approval that the file states, on a tool
// that stays enabled. Any other on such a tool is revoked; the rest end with
// their tool's authority.
func (p *planner) standing(want Install, wanted map[string]*corev1.ToolSummary, stays map[string]bool) {
	missing := map[string][]Standing{}
	for _, t := range want.Tools {
		missing[t.ID] = slices.Clone(t.Standing)
	}
	for _, active := range p.seen.State.GetStandingApprovals() {
		id := active.GetToolId()
		if tool.Extension(id) != want.Extension {
			continue
		}
		has := standingOf(active)
		if i := slices.IndexFunc(missing[id], has.same); i >= 0 && stays[id] {
			missing[id] = slices.Delete(missing[id], i, i+1)
			continue
		}
		p.say("- end standing approval of %s: %s", id, has.terms())
		if stays[id] {
			p.add(&policyv1.Command{Command: &policyv1.Command_RevokeStandingApproval{RevokeStandingApproval: &policyv1.RevokeStandingApprovalRequest{
				Workspace: p.seen.Workspace, StandingApprovalId: active.GetId(), Note: notInFile,
			}}})
		}
	}
	for _, t := range want.Tools {
		for _, s := range missing[t.ID] {
			p.say("+ grant standing approval of %s: %s", t.ID, s.terms())
			p.add(&policyv1.Command{Command: &policyv1.Command_GrantStandingApproval{GrantStandingApproval: &policyv1.GrantStandingApprovalRequest{
				Workspace: p.seen.Workspace, ToolId: t.ID, DefinitionDigest: wanted[t.ID].GetDefinitionDigest(),
				MaxCalls: s.MaxCalls, Ttl: durationpb.New(s.TTL), ArgumentsSchemaJson: s.Schema, Note: s.Reason,
			}}})
		}
	}
}

func (s Standing) same(other Standing) bool {
	return s.MaxCalls == other.MaxCalls && s.Schema == other.Schema && (s.TTL-other.TTL).Abs() <= ttlSlack
}

func (s Standing) terms() string {
	arguments := "any arguments"
	if s.Schema != "" {
		arguments = "arguments that meet " + s.Schema
	}
	return render.Count(s.MaxCalls, "call") + " in " + render.Duration(s.TTL) + ", " + arguments
}
