package rule

import (
	"fmt"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Current checks that a command was made in sight of the installation as it is.
func Current(in *policyv1.Installation, presented int64) error {
	if presented != in.GetInstallationVersion() {
		return fault.New(corev1.Reason_REASON_STALE_INSTALLATION_VERSION, "%s in %s is at installation version %d, not %d; look at it again, then repeat the command",
			in.GetExtension(), in.GetWorkspace(), in.GetInstallationVersion(), presented)
	}
	return nil
}

// Installable checks that a version has something to install.
func Installable(v *catalogv1.Version) error {
	if v.GetSummary().GetStatus() != catalogv1.VersionStatus_VERSION_STATUS_REVIEWABLE {
		return fault.New(corev1.Reason_REASON_VERSION_QUARANTINED, "version %s is quarantined: it has no usable skill, server or operation; lumen catalog show lists its findings", v.GetSummary().GetVersionDigest())
	}
	return nil
}

// Install checks a request against the diff that policy computes now.
func Install(in *policyv1.Installation, diff *policyv1.CapabilityDiff, req *policyv1.InstallRequest) error {
	if diff.GetFromVersionDigest() == diff.GetToVersionDigest() {
		return fault.New(corev1.Reason_REASON_ALREADY_DONE, "%s already has this version of %s; nothing was changed", in.GetWorkspace(), in.GetExtension())
	}
	if err := Current(in, req.GetInstallationVersion()); err != nil {
		return err
	}
	if req.GetDiffDigest() != diff.GetDigest() {
		return fault.New(corev1.Reason_REASON_STALE_DIFF_DIGEST, "the diff digest is not that of this version in this workspace as it is now; preview the install again")
	}
	return nil
}

// SwitchesOverVersion lists the switches that would stop an install.
func SwitchesOverVersion(workspace string, v *catalogv1.Version) []Switch {
	all := []Switch{{VersionSwitch, v.GetSummary().GetVersionDigest()}, {WorkspaceSwitch, workspace}}
	for _, s := range v.GetServers() {
		all = append(all, Switch{HostSwitch, tool.NormalHost(s.GetHost())})
	}
	for _, t := range v.GetTools() {
		all = append(all, Switch{HostSwitch, t.GetHost()}, Switch{ToolSwitch, t.GetId()})
	}
	return all
}

// Enable checks a request against the installed version, and returns its tool.
func Enable(in *policyv1.Installation, v *catalogv1.Version, req *policyv1.EnableToolRequest) (*corev1.ToolSummary, error) {
	if req.GetVersionDigest() != in.GetVersionDigest() {
		return nil, fault.New(corev1.Reason_REASON_STALE_VERSION_DIGEST, "the installed version of %s is %s, not the one presented; review that one", in.GetExtension(), in.GetVersionDigest())
	}
	if err := Current(in, req.GetInstallationVersion()); err != nil {
		return nil, err
	}
	t := ToolOf(v, req.GetToolId())
	switch {
	case req.GetDiffDigest() != in.GetDiffDigest():
		return nil, fault.New(corev1.Reason_REASON_STALE_DIFF_DIGEST, "the diff digest is not the one that was accepted for this installation; lumen installation show prints it")
	case t == nil:
		return nil, NoTool(in, req.GetToolId())
	case req.GetSecretBinding() != "":
		return nil, fault.New(corev1.Reason_REASON_CREDENTIALS_UNSUPPORTED, "Lumen sends no credential to a remote tool; leave out the secret binding")
	case t.GetNeedsCredential():
		return nil, fault.New(corev1.Reason_REASON_CREDENTIALS_UNSUPPORTED, "%s needs a credential, and Lumen sends none; choose a tool that anyone may call", t.GetId())
	case tool.NormalHost(req.GetHost()) != t.GetHost():
		return nil, fault.New(corev1.Reason_REASON_HOST_MISMATCH, "%s reaches %s, not %.255q; name that host if you approve of it", t.GetId(), t.GetHost(), req.GetHost())
	case !req.GetApproveExternalSideEffects():
		return nil, fault.New(corev1.Reason_REASON_SIDE_EFFECTS_NOT_APPROVED, "calls of %s may change things at %s; approve external side effects to enable it", t.GetId(), t.GetHost())
	}
	return t, nil
}

// Describes checks that a definition is what its summary says. Reviewers and
// switches go by the summary, and adapters by the definition.
func Describes(summary *corev1.ToolSummary, definition *corev1.ToolDefinition) error {
	d, err := tool.Verified(definition, summary.GetDefinitionDigest())
	if err != nil {
		return err
	}
	if d.Host() != summary.GetHost() || d.Kind.Proto() != summary.GetKind() || d.NeedsCredential != summary.GetNeedsCredential() {
		return fmt.Errorf("the catalog's summary of %s does not match its definition, a %s tool at %s", summary.GetId(), d.Kind, d.Host())
	}
	return nil
}

// ToolOf returns a version's tool, or nil.
func ToolOf(v *catalogv1.Version, id string) *corev1.ToolSummary {
	for _, t := range v.GetTools() {
		if t.GetId() == id {
			return t
		}
	}
	return nil
}

// NoTool is the refusal of a command on a tool that the installed version lacks.
func NoTool(in *policyv1.Installation, id string) error {
	return fault.NotFound("the installed version of %s has no tool %.200q; lumen tool list shows its tools", in.GetExtension(), id)
}
