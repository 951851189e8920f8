package fleetcmd

import (
	"context"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/fleet"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/toolinfo"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// planOne plans one workspace.
func planOne(ctx context.Context, a *app.App, definitions *toolinfo.Reader, workspace string, installs []fleet.Install) (planned, error) {
	seen, err := observe(ctx, a, workspace, installs)
	if err != nil {
		return planned{}, err
	}
	change, err := fleet.Plan(installs, seen)
	if err != nil {
		return planned{}, err
	}
	p := planned{Workspace: workspace, Steps: change.Steps, Diffs: change.Diffs, Unmentioned: change.Unmentioned, request: change.Request}
	for _, t := range change.Kept {
		p.Listing.Add(t.GetDefinitionBytes())
	}
	connections := toolinfo.ConnectionsOf(ctx, a, workspace)
	for _, enabled := range change.Enabled {
		source := review.Source{Catalog: a.Catalog(), Workspace: workspace, Version: enabled.Version}
		infos, err := definitions.Read(ctx, source, enabled.Tools)
		if err != nil {
			return p, err
		}
		for i, info := range infos {
			p.Listing.Add(info.Bytes)
			p.Warnings = append(p.Warnings, info.Warnings(enabled.Tools[i].GetId(), enabled.Terms[i], connections)...)
		}
	}
	if len(change.Enabled) > 0 && p.Listing.Bytes > tool.MaxManifestBytes {
		return p, fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED,
			"its tools would come to %s, and an attempt can be given %d MiB; list fewer, or spread them over workspaces",
			review.Size(p.Listing.Bytes), tool.MaxManifestBytes>>20)
	}
	return p, nil
}

func observe(ctx context.Context, a *app.App, workspace string, installs []fleet.Install) (fleet.Observed, error) {
	state, err := a.Policy().GetWorkspace(ctx, &policyv1.GetWorkspaceRequest{Workspace: workspace})
	if err != nil {
		return fleet.Observed{}, err
	}
	seen := fleet.Observed{Workspace: workspace, State: state, Targets: map[string]fleet.Target{}}
	for _, want := range installs {
		if want.Version == "" {
			continue
		}
		preview, err := a.Preview(ctx, workspace, want.Version)
		if err != nil {
			return fleet.Observed{}, err
		}
		target := fleet.Target{Preview: preview, Tools: preview.GetTools()}
		if diff := preview.GetDiff(); diff.GetExtension() == want.Extension && diff.GetFromVersionDigest() == diff.GetToVersionDigest() {
			target.Preview = nil
		}
		seen.Targets[want.Extension] = target
	}
	return seen, nil
}
