package agentplugin

import (
	"io/fs"
	"strings"
	"testing"
)

func TestAnInvalidSkillAloneIsIsolated(t *testing.T) {
	front := func(yaml string) string { return "---\n" + yaml + "\n---\nBody.\n" }
	named := func(yaml string) string { return front("name: other\n" + yaml) }
	const both, adapter, neither = 2, 1, 0
	for _, c := range []struct {
		text       string
		acceptedBy int
		words      string
	}{
		{named("description: " + strings.Repeat("é", 1024) + "\ncompatibility: " + strings.Repeat("é", 500)), both, ""},
		{named("description: >-\n  Use when: x\nargument-hint: [a]\nmetadata: {a: {b: 1}}"), both, ""},
		{named("x: &d Text.\ndescription: *d"), both, ""},
		{"--- \nname: other\ndescription: x\n---", both, ""},
		{named("description: " + strings.Repeat("a", 1025)), adapter, "1025 characters"},
		{named("description: x\ncompatibility: " + strings.Repeat("a", 501)), adapter, "compatibility"},
		{front("name: Other\ndescription: x"), adapter, `"Other"`},
		{front("description: x"), adapter, `"name"`},
		{named("description: Use when: asked"), neither, `line 3 has an unquoted ": "`},
		{bom + strings.ReplaceAll(named("description: Use when: asked"), "\n", "\r\n"), neither, "line 3"},
		{named("description: \"open"), neither, "not valid YAML at line 3"},
		{named("description:\u00a0pasted"), neither, "not valid YAML at line 3"},
		{named("description: x\ndescription: y"), neither, "line 4 repeats"},
		{named("description: ' '"), neither, "description"},
		{named("description: null"), neither, "description"},
		{named("description: [a]"), neither, "description"},
		{named("description: " + strings.Repeat("a", maxFrontMatterBytes)), neither, "64 KiB"},
		{front("- a"), neither, "keys and values"},
		{"---\n---\n", neither, "keys and values"},
		{"# Other\n", neither, "does not start with front matter"},
		{"---\nname: other\ndescription: x\n", neither, "front matter"},
		{skillText("other") + "\xff", neither, "UTF-8"},
	} {
		for i, manifest := range []string{".claude-plugin/plugin.json", "plugin.json"} {
			t.Run(manifest+" "+c.text[:min(len(c.text), 60)], func(t *testing.T) {
				p := mustRead(t, files{manifest: goodManifest, "skills/guide/SKILL.md": skillText("guide"), "skills/other/SKILL.md": c.text, "skills/other/a.md": ""})
				if c.acceptedBy > i {
					wantKept(t, p, keptGuide, "other/SKILL.md", "other/a.md")
					return
				}
				wantKept(t, p, keptGuide)
				wantFindings(t, p.Findings, "skill-isolated skills/other/SKILL.md")
				wantWords(t, p.Findings[0].Reason, c.words)
			})
		}
	}
}

func TestASkillFolderMustHaveAUsableName(t *testing.T) {
	for _, name := range []string{"Guide2", "a--b", "a_b", strings.Repeat("a", 65)} {
		wantKept(t, mustRead(t, plugin(files{"skills/" + name + "/SKILL.md": skillText(name)})), keptGuide, keptMain)
	}
	p := mustRead(t, files{".claude-plugin/plugin.json": "{}", "skills/My Skill/SKILL.md": skillText("x"), "skills/a\u202eb/SKILL.md": skillText("x")})
	wantKept(t, p, "My Skill/SKILL.md")
	wantFindings(t, p.Findings, `skill-isolated skills/a\u202eb/SKILL.md`)
	// A plugin that is itself a skill gives its own name.
	for _, name := range []string{".", "..", "./", "a/b", "/a"} {
		p := mustRead(t, files{".claude-plugin/plugin.json": `{"name":"` + name + `","skills":"."}`, skillFile: "---\ndescription: x\n---\n"})
		wantKept(t, p)
		wantFindings(t, p.Findings, "skill-isolated SKILL.md")
	}
}

func TestOnlyDeclarativeReferencesAreKept(t *testing.T) {
	for _, c := range []struct{ name, content, code string }{
		{"a.md", "", ""},
		{"references/A.JSON", "{}", ""},
		{"references/scripts/a.yml", "", ""},
		{"scripts.md", "", ""},
		{"LICENSE", "", ""},
		{"deep/NOTICE", "", ""},
		{"inner/SKILL.md", skillText("inner"), ""},
		{"scripts/README.md", "", codeCode},
		{"hooks/hooks.json", "", codeCode},
		{"bin/a.txt", "", codeCode},
		{"run.py", "", codeCode},
		{"a.txt", "#!/bin/sh\n", codeCode},
		{"a.txt", bom + "#!/bin/sh\n", codeCode},
		{"assets/a.json", "", codeClientFeature},
		{"agents/openai.yaml", "", codeClientFeature},
		{"commands/a.md", "", codeClientFeature},
		{".env.json", "", codeFile},
		{"a/.git/a.md", "", codeFile},
		{"a/node_modules/a.md", "", codeFile},
		{"a.png", "", codeFile},
		{"license", "", codeFile},
		{"a.csv", "caf\xe9", codeNotText},
		{"a.csv", "a\x00", codeNotText},
		{strings.Repeat("a", 253) + ".md", "", codeNameUnsafe},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := mustRead(t, plugin(files{"skills/guide/" + c.name: c.content}))
			if c.code != "" {
				wantKept(t, p, keptGuide, keptMain)
				wantFindings(t, p.Findings, c.code+" skills/guide/"+c.name)
			} else if len(p.Skills) != 1 || len(p.Skills[0].Files) != 2 || len(p.Findings) > 0 {
				t.Errorf("got %+v", p)
			}
		})
	}
}

func TestEverythingOutsideASkillIsNamed(t *testing.T) {
	p, err := read(plugin(files{
		"README.md": "", "commands/a.md": "", "com.example.client/a.json": "", "hooks/hooks.json": "", ".lsp.json": "",
		"skills/group/deep/SKILL.md": skillText("deep"), "skills/lower/skill.md": skillText("lower"), "skills/guide/caf\xe9\n.md": "",
	}).zip(withMode("skills/guide/pipe.md", fs.ModeNamedPipe, "")), Options{})
	must(err)
	wantKept(t, p, keptGuide, keptMain)
	wantFindings(t, p.Findings,
		"skill-misplaced skills/group/deep/SKILL.md", "skill-misplaced skills/lower/skill.md", `name-unsafe skills/guide/caf\xe9\n.md`,
		"not-text skills/guide/pipe.md", "code-dropped .lsp.json", "code-dropped hooks/hooks.json",
		"client-feature-dropped com.example.client/a.json", "client-feature-dropped commands/a.md", "file-dropped README.md")
}

func TestEachSkillIsWarnedOfWhatItRefersToAndWillNotHave(t *testing.T) {
	p := mustRead(t, plugin(files{
		"skills/guide/SKILL.md": "---\nname: guide\ndescription: x\nallowed-tools: [Bash]\nhooks: {}\n---\n" +
			"See [kept](references/a.md), [sibling](../other/SKILL.md), [up](../../NOTES.md#top), NOTES.md and absent.sh.\nRun `${CLAUDE_PLUGIN_ROOT}/tools/b.sh`.",
		"skills/guide/references/a.md": "Run python scripts/a.py.",
		"skills/guide/scripts/a.py":    "",
		"skills/other/SKILL.md":        skillText("other") + "[up](../../NOTES.md)",
		"NOTES.md":                     "", "tools/b.sh": "",
	}))
	wantFindings(t, p.Findings,
		"reference-dropped skills/guide/SKILL.md", "reference-dropped skills/guide/SKILL.md", "reference-dropped skills/guide/references/a.md",
		"reference-dropped skills/other/SKILL.md", "code-dropped skills/guide/scripts/a.py", "code-dropped tools/b.sh",
		"grant-ignored skills/guide/SKILL.md#allowed-tools", "grant-ignored skills/guide/SKILL.md#hooks", "file-dropped NOTES.md")
	for i, target := range []string{"NOTES.md", "tools/b.sh", "skills/guide/scripts/a.py"} {
		wantWords(t, p.Findings[i].Reason, target)
	}
}

func TestHiddenCharactersAreReportedEscapedAndKept(t *testing.T) {
	for text, shown := range map[string]string{
		"a\U000e0041\U000e0042": `\U000e0041\U000e0042`, "a\u202eb": `\u202e`, "a\u200bb": `\u200b`, "a\u200db": `\u200d`,
		"a\x1b[8m": `\u001b[8m`, "shown\rhidden": `\r`, "a" + bom: `\ufeff`, "☺\ufe0f\ufe0e\ufe0f": `\ufe0e`,
	} {
		p := mustRead(t, plugin(files{"skills/guide/a.md": "Line one.\n" + text}))
		wantKept(t, p, keptGuide, "guide/a.md", keptMain)
		wantFindings(t, p.Findings, "hidden-characters skills/guide/a.md")
		wantWords(t, p.Findings[0].Reason, "line 2", shown)
	}
	escaped := mustRead(t, plugin(files{
		"skills/guide/SKILL.md": "---\nname: guide\ndescription: \"a\\u200bb\"\n---\n", "plugin.json": manifestWith(`"name":"a","description":"\u202e"`),
	}))
	wantFindings(t, escaped.Findings, "hidden-characters plugin.json", "hidden-characters skills/guide/SKILL.md#description")
	ordinary := mustRead(t, plugin(files{"skills/guide/a.md": "tab\there\r\n⚠\ufe0f 1\ufe0f\u20e3 👩🏽\u200d💻 日本語"}))
	wantFindings(t, ordinary.Findings)
}
