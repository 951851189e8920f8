package rule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// InstalledTool is a tool's authority in a workspace.
type InstalledTool struct {
	// Pin is what an attempt would freeze of it.
	Pin
	Enabled, NeedsCredential bool
	// DefinitionBytes is 0 while it is disabled.
	DefinitionBytes int64
}

// ToolOf returns one of its version's tools as it is while disabled.
func (in *Installation) ToolOf(t Tool, policyVersion int64) InstalledTool {
	return InstalledTool{NeedsCredential: t.NeedsCredential, Pin: Pin{
		ToolID: t.ID, Kind: t.Kind, Host: t.Host, InstallationID: in.ID, VersionDigest: in.VersionDigest,
		DefinitionDigest: t.DefinitionDigest, PolicyVersion: policyVersion,
	}}
}

// Enable enables one tool. One that is enabled on other terms is disabled first.
type Enable struct {
	ToolID string
	// These are what the reviewer presents.
	InstallationVersion             int64
	VersionDigest, DiffDigest, Host string
	ApprovesSideEffects             bool
	OffersSecret                    bool
	Terms                           tool.Terms
	// Definition is nil if the catalog knows no such tool.
	Definition *Definition
}

// Enabled is the effect of Enable.
type Enabled struct {
	Pin                 Pin
	Definition          *Definition
	DiffDigest          string
	InstallationVersion int64
}

func (c Enable) extension() string { return tool.Extension(c.ToolID) }

func (c Enable) run(d *Draft) error {
	in, err := d.installed(c.extension())
	if err != nil {
		return err
	}
	listed, err := c.reviewed(in, d.Versions[in.VersionDigest])
	if err != nil {
		return err
	}
	t := in.ToolOf(listed, 0)
	t.Enabled, t.Terms, t.Kind = true, c.Terms, c.Terms.PinnedKind(listed.Kind)
	if err := cmp.Or(Stopped(d.Switches, SwitchesOver(d.Workspace, t.Pin)...), c.checkDefinition(listed)); err != nil {
		return err
	}

	before := cmp.Or(d.Tools[c.ToolID], &InstalledTool{})
	if before.Enabled && before.Terms == c.Terms {
		return fault.New(corev1.Reason_REASON_ALREADY_DONE, "%s is already enabled in %s; nothing was changed",
			c.ToolID, d.Workspace)
	}
	if before.Enabled {
		d.disable(before, "terms", "")
	}
	t.PolicyVersion, t.DefinitionBytes = before.PolicyVersion+1, int64(len(c.Definition.Stored))
	d.Tools[c.ToolID] = &t
	in.InstallationVersion++
	d.note(Enabled{t.Pin, c.Definition, in.DiffDigest, in.InstallationVersion})
	return nil
}

// reviewed checks all that the reviewer presents, and returns the tool as its version lists it.
func (c Enable) reviewed(in *Installation, v *Version) (Tool, error) {
	if c.VersionDigest != in.VersionDigest {
		return Tool{}, fault.New(corev1.Reason_REASON_STALE_VERSION_DIGEST,
			"the installed version of %s is %s, not the one presented; review that one", in.Extension, in.VersionDigest)
	}
	if err := in.isAt(c.InstallationVersion); err != nil {
		return Tool{}, err
	}
	t, err := v.tool(c.ToolID)
	switch {
	case c.DiffDigest != in.DiffDigest:
		return t, fault.New(corev1.Reason_REASON_STALE_DIFF_DIGEST,
			"the diff digest is not the one that was accepted for this installation; lumen installation show prints it")
	case err != nil:
		return t, err
	case c.OffersSecret:
		return t, fault.New(corev1.Reason_REASON_CREDENTIALS_UNSUPPORTED,
			"a command carries no credential; leave out the secret binding, and for an OpenAPI tool name a connection")
	case t.NeedsCredential && c.Terms.Connection == "":
		return t, tool.NeedsConnection(t.ID, "needs a credential")
	case tool.NormalHost(c.Host) != t.Host:
		return t, fault.New(corev1.Reason_REASON_HOST_MISMATCH,
			"%s reaches %s, not %.255q; name that host if you approve of it", t.ID, t.Host, c.Host)
	case !c.ApprovesSideEffects:
		return t, fault.New(corev1.Reason_REASON_SIDE_EFFECTS_NOT_APPROVED,
			"calls of %s may change things at %s; approve external side effects to enable it", t.ID, t.Host)
	}
	return t, c.Terms.Check(t.Kind, t.ID)
}

// checkDefinition checks that the definition is what its version's listing says.
// Reviewers and switches go by the listing, and adapters by the definition.
func (c Enable) checkDefinition(listed Tool) error {
	switch {
	case c.Definition == nil:
		return fault.New(corev1.Reason_REASON_STALE_VERSION_DIGEST,
			"the installed version of %s is no longer on offer; preview and install the current one", c.extension())
	case c.Definition.Tool != listed:
		return fmt.Errorf("the catalog lists %+v, but its definition is %+v", listed, c.Definition.Tool)
	case c.Definition.Private && c.Terms.Connection == "":
		return tool.NeedsConnection(c.ToolID, "is at a private address")
	}
	return nil
}

// Disable takes one tool's authority away.
type Disable struct {
	ToolID              string
	InstallationVersion int64
	Note                string
}

// Disabled is a tool's loss of authority, which also ends its unsent calls.
type Disabled struct {
	ToolID        string
	PolicyVersion int64
	Cause, Note   string
}

func (c Disable) extension() string { return tool.Extension(c.ToolID) }

func (c Disable) run(d *Draft) error {
	in, err := d.installed(c.extension())
	if err != nil {
		return err
	}
	_, err = d.Versions[in.VersionDigest].tool(c.ToolID)
	if err := cmp.Or(in.isAt(c.InstallationVersion), err); err != nil {
		return err
	}
	t := d.Tools[c.ToolID]
	if t == nil || !t.Enabled {
		return fault.New(corev1.Reason_REASON_ALREADY_DONE, "%s is already disabled in %s; nothing was changed",
			c.ToolID, d.Workspace)
	}
	in.InstallationVersion++
	d.disable(t, "disable", c.Note)
	return nil
}

// Withdraw is an operator's disabling of tools. It counts as one command on each of their installations.
type Withdraw struct {
	ToolIDs     []string
	Cause, Note string
}

func (c Withdraw) run(d *Draft) error { //nolint:unparam // It is a Command.
	raised := map[string]bool{}
	for _, id := range c.ToolIDs {
		if extension := tool.Extension(id); !raised[extension] {
			raised[extension] = true
			d.Installations[extension].InstallationVersion++
		}
		d.disable(d.Tools[id], c.Cause, c.Note)
	}
	return nil
}

// disable ends all that was bound to a tool's policy version.
func (d *Draft) disable(t *InstalledTool, cause, note string) {
	t.Enabled, t.Terms, t.Kind, t.DefinitionBytes = false, tool.Terms{}, t.Kind.Defined(), 0
	t.PolicyVersion++
	d.note(Disabled{t.ToolID, t.PolicyVersion, cause, note})
	for _, id := range slices.Clone(d.ActiveStanding[t.ToolID]) {
		d.revokeStanding(t.ToolID, id, cause, "")
	}
}
