package agentplugin

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/toolrule"
	"github.com/lumen/lumen/pkg/digest"
)

const goodTool = `{"server_name":"main","name":"search","title":"Search","description":"Finds notes.","input_schema":{"type":"object","maxProperties":9007199254740993}}`

func reportText(archive digest.Digest, tools string) string {
	return fmt.Sprintf(`{"schema_version":1,"reviewed":true,"archive_digest":"%s","tools":[%s]}`, archive, tools)
}

func withReport(p *Package, text string) (*Version, error) {
	return p.Version(Source{Name: "notes"}, &Discovery{[]byte(text), digest.Bytes([]byte(text))})
}

func TestAReportMustBeStrictReviewedAndThisArchives(t *testing.T) {
	p := mustRead(t, plugin(files{"mcp.json": serversText(`"main":` + goodServer + `,"local":{"type":"stdio","command":"x"}`)}))
	good := reportText(p.ArchiveDigest, goodTool)
	edit := func(from, to string) string { return strings.Replace(good, from, to, 1) }
	for text, words := range map[string]string{
		edit("true", "false"):                               "not been reviewed",
		edit("true", `"true"`):                              `wrong type at "reviewed"`,
		edit(`"reviewed":true,`, ""):                        `lacks "reviewed"`,
		edit(`"reviewed"`, `"Reviewed"`):                    `extra field "Reviewed"`,
		edit("true", `false,"reviewed":true`):               "repeats a key",
		edit(":1,", ":2,"):                                  "schema_version",
		edit(":1,", `:"1",`):                                "schema_version",
		edit("{", `{"note":"x",`):                           `extra field "note"`,
		edit(`"title"`, `"annotations":{},"title"`):         `extra field "annotations"`,
		edit("sha256:", ""):                                 "archive_digest",
		reportText(digest.Bytes(nil), goodTool):             "not for this one",
		edit("["+goodTool+"]", "null"):                      `"tools"`,
		edit(`"main"`, `"absent"`):                          "does not declare",
		edit(`"main"`, `"local"`):                           "did not accept",
		edit(goodTool, goodTool+","+goodTool):               "twice",
		edit(goodTool, "7"):                                 "tool 1",
		edit(`"search"`, `""`):                              "no name",
		edit(`"search"`, `"a\u200bb"`):                      "hidden",
		edit(goodTool, `{"server_name":"main","name":"a"}`): "input schema",
		edit(`"type":"object"`, `"$ref":"https://schemas.example.com/a.json"`): "cannot be imported",
		edit("Finds", strings.Repeat("a", toolrule.MaxDescriptionBytes)):       "description",
		good + "{}": "not valid JSON",
		"[]":        "not a JSON object",
		"":          "empty",
	} {
		_, err := withReport(p, text)
		wantRejection(t, err, ErrReport, words)
	}
	_, err := p.Version(Source{Name: "notes"}, &Discovery{[]byte(good), digest.Bytes(nil)})
	wantRejection(t, err, ErrDigest, "discovery report")
}

func TestAReportWithABOMAndCRLFGivesTheSameTools(t *testing.T) {
	p := mustRead(t, plugin(nil))
	v, err := withReport(p, bom+strings.ReplaceAll(reportText(p.ArchiveDigest, goodTool), ",", ",\r\n")+"\r\n")
	if err != nil || len(v.Tools) != 1 || string(v.Tools[0].InputSchema) != `{"maxProperties":9007199254740993,"type":"object"}` {
		t.Fatalf("got %+v, %v", v, err)
	}
}

func TestAReportIsBounded(t *testing.T) {
	tools := make([]string, toolrule.MaxTools+1)
	for i := range tools {
		tools[i] = fmt.Sprintf(`{"server_name":"main","name":"t%d","input_schema":{}}`, i)
	}
	p := mustRead(t, plugin(nil))
	if _, err := withReport(p, reportText(p.ArchiveDigest, strings.Join(tools[1:], ","))); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	_, err := withReport(p, reportText(p.ArchiveDigest, strings.Join(tools, ",")))
	wantRejection(t, err, ErrLimit, "2000 tools")
	_, err = ParseReport(make([]byte, MaxReportBytes+1))
	wantRejection(t, err, ErrLimit, "16 MiB")
}

func TestWhatAToolHidesOrCannotEnforceIsAFinding(t *testing.T) {
	p := mustRead(t, plugin(nil))
	v, err := withReport(p, reportText(p.ArchiveDigest, `
		{"server_name":"main","name":"a","description":"x\udb40\udc41","input_schema":{}},
		{"server_name":"main","name":"b","input_schema":{"properties":{"q":{"description":"\u001b[8m"}}}},
		{"server_name":"main","name":"c","input_schema":{"properties":{"q":{"pattern":"^(?!x)"}}}}`))
	must(err)
	wantFindings(t, v.Findings, "hidden-characters discovery#main/a", "hidden-characters discovery#main/b", "pattern-unenforced discovery#main/c")
	wantFindings(t, p.Findings)
}

func TestASourceMustBeAUsableName(t *testing.T) {
	p := mustRead(t, plugin(nil))
	for _, source := range []Source{{}, {Name: "github"}, {Name: "../x"}, {Name: "a", Revision: "a\nb"}} {
		_, err := p.Version(source, nil)
		wantRejection(t, err, ErrOption, "source")
	}
}

// A change here changes the digest of every version that anyone has reviewed.
func TestTheVersionDigestIsPinned(t *testing.T) {
	p := mustRead(t, plugin(files{"skills/guide/a.md": "Notes.\n", "scripts/run.sh": ""}).in("notes-main"))
	p.ArchiveDigest = digest.Bytes([]byte("archive")) // Whatever bytes this release of archive/zip writes.
	report := []byte(reportText(p.ArchiveDigest, goodTool))
	v, err := p.Version(Source{"notes", "v1"}, &Discovery{report, digest.Bytes(report)})
	must(err)

	encoding := fmt.Sprintf("lumen.version.agent-plugin.v1\n"+
		`{"archive":"%s","discovery":"%s","findings":{"code-dropped":1},"layout":"agent-plugins","metadata":["notes","1.0.0","","MIT"],`+
		`"root":"notes-main","servers":{"main":"https://mcp.example.com/mcp"},"skills":{"guide":{"SKILL.md":"%s","a.md":"%s"}},`+
		`"source":["notes","v1"],"tools":[["main","search","Search","Finds notes.","%s"]]}`,
		p.ArchiveDigest, digest.Bytes(report), digest.Bytes([]byte(skillText("guide"))), digest.Bytes([]byte("Notes.\n")),
		digest.Bytes([]byte(`{"maxProperties":9007199254740993,"type":"object"}`)))
	const golden = "sha256:8ff81ca81a4591b5e371cd3dca7fdfcce027a67775b532c02ab5a10890a843f2"
	if spelled := digest.Bytes([]byte(encoding)); v.Digest != spelled || v.Digest.String() != golden {
		t.Errorf("got %s; the encoding gives %s, and the pinned digest is %s", v.Digest, spelled, golden)
	}
}

func TestEveryFindingCodeIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/packages.md")
	must(err)
	for _, kind := range findingKinds() {
		if !strings.Contains(string(page), "| `"+kind.code+"` |") {
			t.Errorf("docs/packages.md has no row for %s", kind.code)
		}
	}
}
