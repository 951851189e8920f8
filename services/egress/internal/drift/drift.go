// Package drift compares a live MCP tool with the one that was reviewed.
package drift

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/call/toolrule"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/egress/internal/mcp"
)

// Print stands for all that a comparison reads of a tool, so that a session
// need not keep a listing. The zero Print is a missing tool's.
type Print [sha256.Size]byte

// PrintOf returns a live tool's Print.
func PrintOf(live *mcp.Tool) Print {
	if live == nil {
		return Print{}
	}
	shape := spelling(live.InputSchema, aSchema)
	return sha256.Sum256(fmt.Appendf(shape[:], "%d %s%s", len(live.Unusable), live.Unusable, live.Description))
}

// Reviewed returns the Print of a live tool that has not drifted from frozen.
func Reviewed(frozen *tool.Definition) Print {
	return PrintOf(&mcp.Tool{Description: frozen.Description, InputSchema: frozen.InputSchema})
}

// Drift is how a live tool differs. The zero Drift is no difference.
type Drift struct {
	Kind policyv1.DriftKind
	// Detail is for reviewers: it quotes the server's unreviewed text.
	Detail string
}

// Refuses reports whether calls of the tool must stop.
func (d Drift) Refuses() bool {
	return d.Kind == policyv1.DriftKind_DRIFT_KIND_MISSING || d.Kind == policyv1.DriftKind_DRIFT_KIND_SCHEMA
}

// Change is a Drift, with what it takes to tell whether it touches a call.
type Change struct {
	Drift
	// was and is are set if the schemas differ, and accept the same.
	was, is *schema.Meaning
}

// Stops reports whether a call with these arguments must be refused: every call must, or this one leaves out an
// argument whose default is no longer the reviewed one.
func (c Change) Stops(arguments tool.Arguments) bool {
	return c.Refuses() || c.was != nil && !c.was.FillsSame(c.is, []byte(arguments))
}

// Weight is about the bytes of memory that c holds.
func (c Change) Weight() int {
	if c.was == nil {
		return len(c.Detail)
	}
	return len(c.Detail) + c.was.Weight() + c.is.Weight()
}

// Compare returns how a live tool differs. live is nil if the server lacks the tool.
func Compare(frozen *tool.Definition, live *mcp.Tool) Change {
	if live == nil {
		return Change{Drift: Drift{policyv1.DriftKind_DRIFT_KIND_MISSING, "the server no longer lists the tool"}}
	}
	var c Change
	var details []string
	if spelling(frozen.InputSchema, aSchema) != spelling(live.InputSchema, aSchema) {
		changes := schemaChanges(frozen.InputSchema, live.InputSchema)
		if c.was, c.is = meaning(frozen.InputSchema), meaning(live.InputSchema); c.was == nil || c.is == nil || !c.was.AcceptsSame(c.is) {
			return Change{Drift: Drift{policyv1.DriftKind_DRIFT_KIND_SCHEMA, "the input schema changed: " + changes}}
		}
		details = append(details, "the input schema accepts the same, and only a call that relies on a changed default is refused: "+changes)
	}
	if frozen.Description != live.Description {
		details = slices.Insert(details, 0, "the description changed "+textChange(frozen.Description, live.Description))
	}
	if details != nil {
		c.Drift = Drift{policyv1.DriftKind_DRIFT_KIND_DESCRIPTION, strings.Join(details, "; ")}
	}
	return c
}

// meaning is nil for a schema that could not be imported.
func meaning(inputSchema []byte) *schema.Meaning {
	if len(inputSchema) > toolrule.MaxSchemaBytes {
		return nil
	}
	m, _ := schema.MeaningOf(inputSchema)
	return m
}

// textChange quotes both texts from just before they part, so that an addition
// at the end of a long one is in view.
func textChange(was, is string) string {
	const lead = 30
	a, b := []rune(was), []rune(is)
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	skip, dots := max(same-lead, 0), ""
	if skip > 0 {
		dots = "…"
	}
	return fmt.Sprintf("from %s%s to %s%s", dots, excerpt(string(a[skip:]), 200), dots, excerpt(string(b[skip:]), 400))
}

func excerpt(text string, runes int) string {
	if cut := fmt.Sprintf("%.*s", runes, text); len(cut) < len(text) {
		return fmt.Sprintf("%q…", cut)
	}
	return fmt.Sprintf("%q", text)
}

// A report names this many changes, down to this depth.
const (
	maxChanges     = 8
	maxChangeDepth = 12
)

func schemaChanges(was, is jsontext.Value) string {
	if len(is) > schema.MaxBytes {
		return fmt.Sprintf("it is now %d bytes", len(is))
	}
	changes := diff(nil, nil, was, is, aSchema)
	if len(changes) > maxChanges {
		changes = append(changes[:maxChanges], "and more")
	}
	return strings.Join(changes, "; ")
}

func diff(changes, path []string, was, is jsontext.Value, r role) []string {
	if len(changes) > maxChanges || spelling(was, r) == spelling(is, r) {
		return changes
	}
	place := "the schema"
	if len(path) > 0 {
		place = excerpt(strings.Join(path, "."), 80)
	}
	var before, after map[string]jsontext.Value
	switch {
	case len(was) == 0:
		return append(changes, fmt.Sprintf("%s was added as %s", place, short(is)))
	case len(is) == 0:
		return append(changes, place+" was removed")
	case len(path) == maxChangeDepth || json.Unmarshal(was, &before) != nil || json.Unmarshal(is, &after) != nil || before == nil || after == nil:
		return append(changes, fmt.Sprintf("%s was %s and is %s", place, short(was), short(is)))
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		changes = diff(changes, append(path, key), before[key], after[key], r.ofMember(key))
	}
	return changes
}

func short(value jsontext.Value) string {
	value = value.Clone()
	_ = value.Compact(jsontext.AllowInvalidUTF8(true)) // it has been read once already
	if cut := fmt.Sprintf("%.80s", string(value)); len(cut) < len(value) {
		return cut + "…"
	}
	return string(value)
}
