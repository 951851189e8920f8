package render

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/call/tool"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Changes prints a capability diff, one line a change. A new host leads, since
// it is a new place for data to go.
func Changes(a *app.App, diff *policyv1.CapabilityDiff) {
	changes := slices.Clone(diff.GetChanges())
	rank := func(c *policyv1.CapabilityChange) int {
		if isNewHost(c) {
			return 0
		}
		return int(c.GetKind())
	}
	slices.SortStableFunc(changes, func(x, y *policyv1.CapabilityChange) int { return rank(x) - rank(y) })
	if len(changes) == 0 {
		a.Printf("  No host, server, tool or instruction changes.\n")
	}
	for _, c := range changes {
		sign, tone, detail := "~", app.Notice, side(c, c.GetBefore())+" -> "+side(c, c.GetAfter())
		switch {
		case isNewHost(c):
			sign, tone, detail = "+", app.Good, "(new host)"
		case c.GetBefore() == "":
			sign, tone, detail = "+", app.Good, side(c, c.GetAfter())
		case c.GetAfter() == "":
			sign, tone, detail = "-", app.Bad, side(c, c.GetBefore())
		}
		line := fmt.Sprintf("%s %-6s %s  %s", sign, Enum(c.GetKind()), c.GetName(), detail)
		a.Printf("  %s\n", a.Paint(tone, strings.TrimRight(line, " ")))
	}
}

func isNewHost(c *policyv1.CapabilityChange) bool {
	return c.GetKind() == policyv1.CapabilityKind_CAPABILITY_KIND_HOST && c.GetBefore() == ""
}

func side(c *policyv1.CapabilityChange, value string) string {
	switch c.GetKind() {
	case policyv1.CapabilityKind_CAPABILITY_KIND_HOST:
		return ""
	case policyv1.CapabilityKind_CAPABILITY_KIND_SERVER:
		return value
	default:
		return Short(value)
	}
}

// Depth says how much of a diff's text to show.
type Depth struct{ brief, full bool }

// Bind declares --brief and --full.
func (d *Depth) Bind(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&d.brief, "brief", false, "list the changes without their text")
	cmd.Flags().BoolVar(&d.full, "full", false, "also show the text of a first install, and of what is removed")
	cmd.MarkFlagsMutuallyExclusive("brief", "full")
}

func (d Depth) shows(diff *policyv1.CapabilityDiff, c *policyv1.CapabilityChange) bool {
	hasText := c.GetKind() == policyv1.CapabilityKind_CAPABILITY_KIND_TOOL || c.GetKind() == policyv1.CapabilityKind_CAPABILITY_KIND_FILE
	return hasText && !d.brief && (d.full || diff.GetFromVersionDigest() != "" && c.GetAfter() != "")
}

// Diff prints a capability diff, then line diffs of the instructions,
// descriptions and schemas that it changes, which it reads from the catalog.
func Diff(ctx context.Context, a *app.App, diff *policyv1.CapabilityDiff, depth Depth) error {
	Changes(a, diff)
	changes := slices.DeleteFunc(slices.Clone(diff.GetChanges()), func(c *policyv1.CapabilityChange) bool { return !depth.shows(diff, c) })
	// The built-in extension's text is Lumen's own, and is not in the catalog.
	if len(changes) == 0 || diff.GetExtension() == tool.GitHubExtension {
		return nil
	}
	before, err := Source{a, diff.GetWorkspace(), diff.GetFromVersionDigest()}.texts(ctx, changes, (*policyv1.CapabilityChange).GetBefore)
	if err != nil {
		return err
	}
	after, err := Source{a, diff.GetWorkspace(), diff.GetToVersionDigest()}.texts(ctx, changes, (*policyv1.CapabilityChange).GetAfter)
	if err != nil {
		return err
	}
	for _, c := range changes {
		a.Heading(Enum(c.GetKind()) + " " + c.GetName())
		if err := lineDiff(a, before[c.GetBefore()], after[c.GetAfter()]); err != nil {
			return err
		}
	}
	return nil
}

// lineDiff escapes carriage returns too, so that a change of line ends shows.
func lineDiff(a *app.App, before, after string) error {
	text, err := udiff.ToUnified("", "", before, udiff.Lines(before, after), udiff.DefaultContextLines)
	if err != nil {
		return err
	}
	lines := slices.Collect(strings.Lines(text))
	// The first two lines name the files.
	for _, line := range lines[min(2, len(lines)):] {
		tone, mark := app.Plain, line[:1]
		switch line[0] {
		case '+':
			tone = app.Good
		case '-':
			tone = app.Bad
		case '@':
			tone, mark, line = app.Faint, "@@", line[len("@@"):]
		case '\\':
			tone = app.Faint
		}
		a.Margin(tone, mark, strings.TrimSuffix(line[1:], "\n"))
	}
	return nil
}
