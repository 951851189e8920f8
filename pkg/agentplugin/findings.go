package agentplugin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/platform/printable"
)

// Finding is something that was dropped or isolated, or that a reviewer should
// look at. Its text is already escaped for a terminal.
type Finding struct {
	// Code is stable; docs/packages.md lists the codes.
	Code string `json:"code"`
	// Path is relative to the plugin's root. "file#key" is a part of a file.
	Path   string `json:"path"`
	Reason string `json:"reason"`
	Cure   string `json:"cure"`
}

const (
	codeHidden            = "hidden-characters"
	codeServersDisabled   = "servers-disabled"
	codeServerIsolated    = "server-isolated"
	codeSkillIsolated     = "skill-isolated"
	codeSkillMisplaced    = "skill-misplaced"
	codePathIgnored       = "path-ignored"
	codePatternUnenforced = "pattern-unenforced"
	codeReferenceDropped  = "reference-dropped"
	codeNameUnsafe        = "name-unsafe"
	codeNotText           = "not-text"
	codeCode              = "code-dropped"
	codeGrantIgnored      = "grant-ignored"
	codeClientFeature     = "client-feature-dropped"
	codeNestedArchive     = "archive-dropped"
	codeFieldIgnored      = "field-ignored"
	codeOtherLayout       = "manifest-dropped"
	codeFile              = "file-dropped"
	codeOutsideRoot       = "outside-root"
	codeUnlisted          = "findings-unlisted"
)

type findingKind struct{ code, cure string }

// findingKinds lists the codes, the gravest first, each with its usual cure.
func findingKinds() []findingKind {
	return []findingKind{
		{codeHidden, "Read the text with its escapes before you install it, and remove what does not belong."},
		{codeServersDisabled, "Mend the file to get its servers; the skills are not affected."},
		{codeServerIsolated, ""},
		{codeSkillIsolated, ""},
		{codeSkillMisplaced, "To make it a skill, put it at skills/<name>/SKILL.md."},
		{codePathIgnored, "Give a path within the plugin, such as ./skills/."},
		{codePatternUnenforced, "Check such arguments when you approve a call."},
		{codeReferenceDropped, "Check that the skill is still of use without the file."},
		{codeNameUnsafe, "Rename the file."},
		{codeNotText, "Save it as UTF-8 text if the skill needs it."},
		{codeCode, "Offer what the code does as a remote MCP tool, if the skills need it."},
		{codeGrantIgnored, "A reviewer enables each tool in Lumen."},
		{codeClientFeature, "Move instructions that agents need into a skill."},
		{codeNestedArchive, "Unpack it, review it and import it by itself."},
		{codeFieldIgnored, "None is needed."},
		{codeOtherLayout, "Use --layout or --plugin-root to read it instead."},
		{codeFile, "If a skill needs it, put it in the skill's folder as text, such as references/notes.md."},
		{codeOutsideRoot, "Import each other plugin with its own --plugin-root."},
		{codeUnlisted, "Repack the archive without what it does not need."},
	}
}

// refusal is why one skill or server is isolated, and what to do about it.
type refusal struct{ reason, cure string }

// findings gathers findings, and lists no more than maxFindingsOfCode of a code.
type findings struct {
	listed []Finding
	counts map[string]int
}

func (f *findings) note(code, path, format string, args ...any) {
	f.noteRefusal(code, path, &refusal{reason: fmt.Sprintf(format, args...)})
}

func (f *findings) noteRefusal(code, path string, r *refusal) {
	if f.counts == nil {
		f.counts = map[string]int{}
	}
	if f.counts[code]++; f.counts[code] <= maxFindingsOfCode {
		f.listed = append(f.listed, Finding{Code: code, Path: clip(printable.Line(path), maxPathBytes), Reason: printable.Line(r.reason), Cure: r.cure})
	}
}

// sorted closes the list.
func (f *findings) sorted() []Finding {
	for _, code := range slices.Sorted(maps.Keys(f.counts)) {
		if more := f.counts[code] - maxFindingsOfCode; more > 0 {
			f.note(codeUnlisted, ".", "%d more findings of the code %s are not listed", more, code)
		}
	}
	return sortFindings(f.listed)
}

// sortFindings orders by gravity and then by path, and fills in the usual cures.
func sortFindings(list []Finding) []Finding {
	kinds := findingKinds()
	rank := make(map[string]int, len(kinds))
	for i, kind := range kinds {
		rank[kind.code] = i
	}
	for i, finding := range list {
		list[i].Cure = cmp.Or(finding.Cure, kinds[rank[finding.Code]].cure)
	}
	slices.SortStableFunc(list, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(rank[a.Code], rank[b.Code]), strings.Compare(a.Path, b.Path))
	})
	return list
}

// part names a key or an entry within a file.
func part(file, key string) string { return file + "#" + clip(key, maxPathBytes) }
