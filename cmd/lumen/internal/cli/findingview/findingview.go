// Package findingview shows a version's findings, grouped to fit one screen.
package findingview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/review"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
)

const (
	// A group shows this many of its reasons, and this many paths for each.
	reasonsShown = 3
	pathsShown   = 2
)

// Print writes the findings under a heading, a few lines for each code, in the
// order in which the codes first appear. With all, it leaves out no path.
func Print(a *app.App, findings []*catalogv1.Finding, all bool) {
	if len(findings) == 0 {
		return
	}
	a.Heading(fmt.Sprintf("Findings (%d)", len(findings)))
	for _, group := range review.GroupFindings(findings) {
		view{a, all, a.Paint(app.Notice, fmt.Sprintf("%s (%d)", group.Code, group.Count))}.print(group.ByReason)
	}
}

// view prints the findings of one code.
type view struct {
	*app.App
	all   bool
	title app.Styled
}

func (v view) print(byReason [][]*catalogv1.Finding) {
	shown := byReason
	if !v.all {
		shown = byReason[:min(len(byReason), reasonsShown)]
	}
	if len(byReason) == 1 {
		v.Printf("  %s: %s\n", v.title, byReason[0][0].GetReason())
	} else {
		v.Printf("  %s\n", v.title)
	}
	for i, alike := range shown {
		reason := ""
		if len(byReason) > 1 {
			reason = ": " + alike[0].GetReason()
		}
		for _, line := range v.paths(alike) {
			v.Printf("    %s%s\n", line, reason)
		}
		last := i == len(shown)-1
		if last && len(shown) < len(byReason) {
			v.Printf("    and %d more\n", len(slices.Concat(byReason[len(shown):]...)))
		}
		if cure := alike[0].GetCure(); cure != "" && (last || cure != shown[i+1][0].GetCure()) {
			v.Printf("    %s\n", v.Paint(app.Faint, "> "+cure))
		}
	}
}

// paths returns a line for each finding or, in brief, one for them all.
func (v view) paths(alike []*catalogv1.Finding) []string {
	paths := make([]string, len(alike))
	for i, f := range alike {
		paths[i] = f.GetPath()
	}
	switch {
	case v.all:
		return paths
	case len(paths) > pathsShown:
		return []string{fmt.Sprintf("%s and %d more", strings.Join(paths[:pathsShown], ", "), len(paths)-pathsShown)}
	}
	return []string{strings.Join(paths, ", ")}
}
