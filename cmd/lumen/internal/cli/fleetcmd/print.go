package fleetcmd

import (
	"context"
	"strings"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/toolinfo"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// alike is something that several workspaces share.
type alike[T any] struct {
	item       T
	workspaces []string
}

// groups collects equal items, in the order of their first appearance.
type groups[T any] struct {
	list  []*alike[T]
	byKey map[string]*alike[T]
}

func (g *groups[T]) add(workspace string, item T, key ...string) {
	if g.byKey == nil {
		g.byKey = map[string]*alike[T]{}
	}
	joined := strings.Join(key, "\x00")
	if g.byKey[joined] == nil {
		g.byKey[joined] = &alike[T]{item: item}
		g.list = append(g.list, g.byKey[joined])
	}
	g.byKey[joined].workspaces = append(g.byKey[joined].workspaces, workspace)
}

func (g *alike[T]) names() string {
	return render.Count(len(g.workspaces), "workspace") + ": " + strings.Join(g.workspaces, ", ")
}

// printPlan shows each capability diff once, and each set of steps once.
func printPlan(ctx context.Context, a *app.App, all []planned, depth render.Depth) error {
	var diffs groups[*policyv1.CapabilityDiff]
	var steps groups[[]string]
	var unmentioned groups[string]
	var listings groups[string]
	var warnings []toolinfo.Warning
	var failures groups[*app.Failure]
	for _, p := range all {
		if p.Error != nil {
			failures.add(p.Workspace, p.Error, p.Error.Message)
			continue
		}
		for _, diff := range p.Diffs {
			diffs.add(p.Workspace, diff, diff.GetFromVersionDigest(), diff.GetToVersionDigest())
		}
		listings.add(p.Workspace, p.Listing.Words(), p.Listing.Words())
		warnings = append(warnings, p.Warnings...)
		steps.add(p.Workspace, p.Steps, p.Steps...)
		for _, extension := range p.Unmentioned {
			unmentioned.add(p.Workspace, extension, extension)
		}
	}
	a.Printf("%s\n", a.Paint(app.Strong, "Plan for "+render.Count(len(all), "workspace")))
	for _, g := range diffs.list {
		a.Heading("Capability diff of " + g.item.GetExtension())
		a.Fields("From", g.item.GetFromVersionDigest(), "To", g.item.GetToVersionDigest(), "In", g.names())
		if err := render.Diff(ctx, a, g.item, depth); err != nil {
			return err
		}
		toolinfo.PrintUnchanged(a, g.item)
	}
	toolinfo.PrintWarnings(a, warnings)
	tones := map[byte]app.Tone{'+': app.Good, '-': app.Bad, '~': app.Notice}
	for _, g := range steps.list {
		if len(g.item) == 0 {
			a.Heading("No change in " + g.names())
			continue
		}
		a.Heading("Steps in " + g.names())
		for _, step := range g.item {
			a.Printf("  %s\n", a.Paint(tones[step[0]], step))
		}
	}
	for _, g := range listings.list {
		a.Heading("Listing afterwards in " + g.names())
		a.Printf("  %s\n", g.item)
	}
	if len(unmentioned.list) > 0 {
		a.Heading("Installed but not in the file, so left alone")
	}
	for _, g := range unmentioned.list {
		a.Printf("  %s, in %s\n", g.item, g.names())
	}
	for _, g := range failures.list {
		a.Heading("Cannot plan " + g.names())
		a.Printf("  %s\n", a.Paint(app.Bad, "["+g.item.Reason+"] "+g.item.Message))
	}
	return nil
}
