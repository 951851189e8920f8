package render

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/review"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Changes prints a capability diff, one line a change.
func Changes(a *app.App, diff *policyv1.CapabilityDiff) {
	if len(diff.GetChanges()) == 0 {
		a.Printf("  No host, server, tool or instruction changes.\n")
	}
	for _, c := range review.Changes(diff) {
		line := fmt.Sprintf("%s %-6s %s  %s", c.Sign, c.Kind, c.Name, c.Detail)
		a.Printf("  %s\n", a.Paint(tones[c.Tone], strings.TrimRight(line, " ")))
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

// Diff prints a capability diff, then line diffs of the instructions,
// descriptions and schemas that it changes, which it reads from the catalog.
func Diff(ctx context.Context, a *app.App, diff *policyv1.CapabilityDiff, depth Depth) error {
	Changes(a, diff)
	if depth.brief {
		return nil
	}
	texts, err := review.TextDiffs(ctx, a.Catalog(), diff, review.ChangesWithText(diff, depth.full))
	for _, text := range texts {
		a.Heading(text.Kind + " " + text.Name)
		for _, line := range text.Lines {
			// Margin escapes carriage returns too, so a change of line ends shows.
			a.Margin(tones[line.Tone], line.Mark, line.Text)
		}
	}
	return err
}
