package review

import (
	"context"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/lumen/lumen/internal/call/tool"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Change is one line of a capability diff.
type Change struct {
	// Sign is "+", "-" or "~".
	Sign               string
	Tone               Tone
	Kind, Name, Detail string
}

// Changes returns a capability diff's lines. A new host leads, since it is a
// new place for data to go.
func Changes(diff *policyv1.CapabilityDiff) []Change {
	rank := func(c *policyv1.CapabilityChange) int {
		if isNewHost(c) {
			return 0
		}
		return int(c.GetKind())
	}
	changes := slices.Clone(diff.GetChanges())
	slices.SortStableFunc(changes, func(x, y *policyv1.CapabilityChange) int { return rank(x) - rank(y) })
	lines := make([]Change, len(changes))
	for i, c := range changes {
		sign, tone, detail := "~", Notice, side(c, c.GetBefore())+" -> "+side(c, c.GetAfter())
		switch {
		case isNewHost(c):
			sign, tone, detail = "+", Good, "(new host)"
		case c.GetBefore() == "":
			sign, tone, detail = "+", Good, side(c, c.GetAfter())
		case c.GetAfter() == "":
			sign, tone, detail = "-", Bad, side(c, c.GetBefore())
		}
		lines[i] = Change{sign, tone, Enum(c.GetKind()), c.GetName(), detail}
	}
	return lines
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

// ChangesWithText returns the changes of tools and files whose text is worth
// reading: those that an upgrade adds or alters or, with full, all of them.
func ChangesWithText(diff *policyv1.CapabilityDiff, full bool) []*policyv1.CapabilityChange {
	// The built-in extension's text is Lumen's own, and is not in the catalog.
	if diff.GetExtension() == tool.GitHubExtension {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(diff.GetChanges()), func(c *policyv1.CapabilityChange) bool {
		hasText := c.GetKind() == policyv1.CapabilityKind_CAPABILITY_KIND_TOOL ||
			c.GetKind() == policyv1.CapabilityKind_CAPABILITY_KIND_FILE
		upgrades := diff.GetFromVersionDigest() != "" && c.GetAfter() != ""
		return !hasText || !full && !upgrades
	})
}

// TextDiff is how the text of one tool or file changes.
type TextDiff struct {
	Kind, Name string
	Lines      []DiffLine
}

// DiffLine is one line of a unified diff, with any carriage return that it ends in.
type DiffLine struct {
	Tone       Tone
	Mark, Text string
}

// TextDiffs reads both sides of some of a diff's changes from the catalog, and compares them.
func TextDiffs(
	ctx context.Context, catalog catalogv1.CatalogServiceClient, diff *policyv1.CapabilityDiff, changes []*policyv1.CapabilityChange,
) ([]TextDiff, error) {
	from := Source{catalog, diff.GetWorkspace(), diff.GetFromVersionDigest()}
	before, err := from.texts(ctx, changes, (*policyv1.CapabilityChange).GetBefore)
	if err != nil {
		return nil, err
	}
	to := Source{catalog, diff.GetWorkspace(), diff.GetToVersionDigest()}
	after, err := to.texts(ctx, changes, (*policyv1.CapabilityChange).GetAfter)
	if err != nil {
		return nil, err
	}
	diffs := make([]TextDiff, len(changes))
	for i, c := range changes {
		diffs[i] = TextDiff{Kind: Enum(c.GetKind()), Name: c.GetName()}
		if diffs[i].Lines, err = lineDiff(before[c.GetBefore()], after[c.GetAfter()]); err != nil {
			return nil, err
		}
	}
	return diffs, nil
}

func lineDiff(before, after string) ([]DiffLine, error) {
	text, err := udiff.ToUnified("", "", before, udiff.Lines(before, after), udiff.DefaultContextLines)
	if err != nil {
		return nil, err
	}
	var out []DiffLine
	lines := slices.Collect(strings.Lines(text))
	// The first two lines name the files.
	for _, line := range lines[min(2, len(lines)):] {
		tone, mark := Plain, line[:1]
		switch line[0] {
		case '+':
			tone = Good
		case '-':
			tone = Bad
		case '@':
			tone, mark, line = Faint, "@@", line[len("@@"):]
		case '\\':
			tone = Faint
		}
		out = append(out, DiffLine{tone, mark, strings.TrimSuffix(line[1:], "\n")})
	}
	return out, nil
}
