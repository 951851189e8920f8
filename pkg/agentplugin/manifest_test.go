package agentplugin

import (
	"strings"
	"testing"
)

func manifestWith(fields string) string {
	return `{"$schema":"` + ManifestSchema + `",` + fields + `}`
}

func TestAFaultInTheManifestIsFatal(t *testing.T) {
	for text, words := range map[string]string{
		"":                         "empty",
		"{\n  \"name\": \"x\",\n}": "line",
		"[]":                       "not a JSON object",
		goodManifest + "{}":        "not valid JSON",
		"\xff\xfe{\x00}\x00":       "UTF-8",
		`{"name":"notes"}`:         "$schema",
		strings.Replace(goodManifest, "1.0.0/", "1.1.0/", 1):     "1.1.0",
		manifestWith(`"version":"1"`):                            `"name"`,
		manifestWith(`"name":"Notes"`):                           `"name"`,
		manifestWith(`"name":"a--b"`):                            `"name"`,
		manifestWith(`"name":"a..b"`):                            `"name"`,
		manifestWith(`"name":"a-"`):                              `"name"`,
		manifestWith(`"name":"` + strings.Repeat("a", 65) + `"`): `"name"`,
		manifestWith(`"name":"a","name":"b"`):                    "twice",
		manifestWith(`"name":"a","version":1`):                   `"version"`,
		manifestWith(`"name":"a","description":null`):            `"description"`,
		manifestWith(`"name":"a","repository":{"url":"x"}`):      `"repository"`,
		manifestWith(`"name":"a","keywords":"x"`):                `"keywords"`,
		manifestWith(`"name":"a","keywords":["x",1]`):            `"keywords"`,
		manifestWith(`"name":"a","author":"x"`):                  `"author"`,
		manifestWith(`"name":"a","author":{"handle":"x"}`):       `"author"`,
	} {
		_, err := read(plugin(files{"plugin.json": text}).zip(), Options{})
		wantRejection(t, err, ErrPackage, "plugin.json", words)
	}
}

func TestAnUnknownManifestFieldIsReportedAndGivenNoMeaning(t *testing.T) {
	p := mustRead(t, plugin(files{
		"plugin.json":         manifestWith(`"name":"a.b","version":"soon","keywords":[],"author":{},"extensions":7,"skills":"./more","mcpServers":{"inline":` + goodServer + `}`),
		"more/extra/SKILL.md": skillText("extra"),
	}))
	wantKept(t, p, keptGuide, keptMain)
	wantFindings(t, p.Findings, "skill-misplaced more/extra/SKILL.md",
		"field-ignored plugin.json#extensions", "field-ignored plugin.json#mcpServers", "field-ignored plugin.json#skills")
}

func TestTheLayoutIsDetectedInOrder(t *testing.T) {
	f := files{}
	for i := len(layouts()) - 1; i >= 0; i-- {
		f[layouts()[i].manifest] = goodManifest
		if p := mustRead(t, f); p.Layout != layouts()[i].name {
			t.Errorf("got %s, want %s", p.Layout, layouts()[i].name)
		}
	}
	if p, err := read(f.zip(), Options{Layout: Cursor}); err != nil || p.Layout != Cursor {
		t.Errorf("--layout gave %+v, %v", p, err)
	}
	if p := mustRead(t, f.and(files{"plugin.json": `{"name":"another tool's"}`})); p.Layout != Claude {
		t.Errorf("beside a foreign plugin.json, got %s", p.Layout)
	}
}

func TestNoAdapterHidesAFaultOfTheRootManifest(t *testing.T) {
	for _, text := range []string{"{", strings.Replace(goodManifest, "1.0.0/", "2.0.0/", 1)} {
		_, err := read(files{"plugin.json": text, ".claude-plugin/plugin.json": "{}"}.zip(), Options{})
		wantRejection(t, err, ErrPackage, "the manifest plugin.json")
	}
}

func TestALayoutThatDoesNotFitIsRefused(t *testing.T) {
	_, err := read(plugin(nil).zip(), Options{Layout: Codex})
	wantRejection(t, err, ErrPackage, ".codex-plugin/plugin.json", "--layout agent-plugins")
	_, err = read(plugin(nil).zip(), Options{Layout: "vim"})
	wantRejection(t, err, ErrOption, "vim")
	_, err = read(files{"gemini-extension.json": "{"}.zip(), Options{})
	wantRejection(t, err, ErrPackage, "gemini-extension.json")
}

func TestAnAdapterFindsServersAndSkillsWhereItsManifestSays(t *testing.T) {
	const claude = ".claude-plugin/plugin.json"
	const other, flat = `{"other":{"url":"https://other.example.com"}}`, `{"main":` + goodServer + `}`
	const keptOther = "other=https://other.example.com"
	for name, c := range map[string]struct {
		files    files
		kept     []string
		findings []string
	}{
		"a flat default file": {files{claude: "{}", ".mcp.json": flat}, []string{keptMain}, nil},
		"a wrapped one":       {files{".codex-plugin/plugin.json": "{}", ".mcp.json": serversText(`"main":` + goodServer)}, []string{keptMain}, nil},
		"cursor's first file": {files{".cursor-plugin/plugin.json": "{}", "mcp.json": flat, ".mcp.json": other}, []string{keptMain}, []string{"manifest-dropped .mcp.json"}},
		"cursor's second":     {files{".cursor-plugin/plugin.json": "{}", ".mcp.json": flat}, []string{keptMain}, nil},
		"gemini has no file":  {files{"gemini-extension.json": "{}", ".mcp.json": flat}, nil, []string{"manifest-dropped .mcp.json"}},
		"inline replaces it":  {files{claude: `{"mcpServers":` + other + `}`, ".mcp.json": flat}, []string{keptOther}, []string{"manifest-dropped .mcp.json"}},
		"a list": {files{claude: `{"mcpServers":["${CLAUDE_PLUGIN_ROOT}/conf/a.json","./conf/a.json",` + other + `]}`, "conf/a.json": flat},
			[]string{keptMain, keptOther}, nil},
		"paths that lead nowhere": {files{claude: `{"mcpServers":["../x.json","absent.json",7],"skills":["/abs","absent"]}`}, nil, []string{
			"path-ignored " + claude + "#mcpServers", "path-ignored " + claude + "#mcpServers", "path-ignored " + claude + "#mcpServers",
			"path-ignored " + claude + "#skills", "path-ignored " + claude + "#skills"}},
		"added homes": {files{claude: `{"skills":["./skills/","./skills/a","./more/","./one"]}`,
			"skills/a/SKILL.md": skillText("A"), "more/b/SKILL.md": skillText("B"), "one/SKILL.md": skillText("C"), "one/notes.md": ""},
			[]string{"a/SKILL.md", "b/SKILL.md", "one/SKILL.md", "one/notes.md"}, nil},
		"one name in two homes": {files{claude: `{"skills":"more"}`, "skills/a/SKILL.md": skillText("a"), "more/a/SKILL.md": skillText("a")},
			[]string{"a/SKILL.md"}, []string{"skill-isolated more/a/SKILL.md"}},
		"a plugin that is a skill keeps no server file": {
			files{claude: `{"skills":"./","mcpServers":"servers.json"}`, "SKILL.md": skillText("solo"), "a.md": "", "servers.json": flat, "mcp.json": flat},
			[]string{"solo/SKILL.md", "solo/a.md", keptMain}, []string{"manifest-dropped mcp.json"}},
		"nor takes a path for its name": {files{claude: `{"skills":"."}`, "SKILL.md": skillText("../up")}, nil, []string{"skill-isolated SKILL.md"}},
		"hooks":                         {files{claude: `{"hooks":"./h.json"}`}, nil, []string{"field-ignored " + claude + "#hooks"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := mustRead(t, c.files)
			wantKept(t, p, c.kept...)
			wantFindings(t, p.Findings, c.findings...)
		})
	}
}
