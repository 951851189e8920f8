package ingest

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// nameOperations gives a name to each operation whose own is missing, unfit or
// shared. None of those that share one keeps it, since a document's order must
// not decide which operation an ID means.
func (r *reader) nameOperations() {
	uses := map[string]int{}
	for _, op := range r.out.Operations {
		uses[op.ID]++
	}
	next := map[string]int{}
	for i := range r.out.Operations {
		op, at := &r.out.Operations[i], r.origins[i]
		var why string
		switch {
		case strings.TrimSpace(op.ID) == "":
			why = "is missing"
		case len(op.ID) > maxNameBytes || strings.ContainsFunc(op.ID, func(c rune) bool { return !unicode.IsPrint(c) }):
			why = fmt.Sprintf("is longer than %d bytes or holds a character that cannot be printed", maxNameBytes)
		case uses[op.ID] > 1:
			why = fmt.Sprintf("%q is repeated", op.ID)
		default:
			continue
		}
		r.beyondBounded(at, "no unique operationId", "operationId %s", why)
		base := strings.Trim(notInName.ReplaceAllString(strings.ToLower(op.Binding.Method)+"/"+op.Key, "_"), "_")
		base = base[:min(len(base), maxNameBytes-8)]
		for op.ID = base; uses[op.ID] > 0; op.ID = fmt.Sprintf("%s_%d", base, next[base]+1) {
			next[base]++
		}
		uses[op.ID] = 1
		r.report(noteAt(at, idGenerated, "operationId %s, so the operation is named %s", why, op.ID))
	}
}
