package app

import (
	"context"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Switches returns every suspension and revocation in force.
func (a *App) Switches(ctx context.Context) ([]*policyv1.Switch, error) {
	all, _, err := Collect(0, func(token string) (*policyv1.ListSwitchesResponse, error) {
		return a.Policy().ListSwitches(ctx, &policyv1.ListSwitchesRequest{PageSize: PageSize, PageToken: token})
	}, (*policyv1.ListSwitchesResponse).GetSwitches)
	return all, err
}

// Preview returns what installing a version would change. It refuses a revoked
// one, so that nobody reviews a diff that can never be accepted.
func (a *App) Preview(ctx context.Context, workspace, version string) (*policyv1.PreviewInstallResponse, error) {
	preview, err := a.Policy().PreviewInstall(ctx, &policyv1.PreviewInstallRequest{Workspace: workspace, VersionDigest: version})
	if err != nil {
		return nil, err
	}
	switches, err := a.Switches(ctx)
	for _, s := range switches {
		if s.GetKind() == policyv1.SwitchKind_SWITCH_KIND_VERSION && s.GetTarget() == preview.GetDiff().GetToVersionDigest() {
			return nil, fault.New(corev1.Reason_REASON_VERSION_REVOKED, "an operator revoked %s for good (%s); choose another version of %s",
				s.GetTarget(), s.GetNote(), preview.GetDiff().GetExtension())
		}
	}
	return preview, err
}
