package main

import (
	"archive/zip"
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"

	"github.com/lumen/lumen/pkg/digest"
)

//go:embed files
var files embed.FS

func file(name string) []byte {
	content, err := files.ReadFile("files/" + name)
	if err != nil {
		panic(err) // It is embedded.
	}
	return content
}

func (d *demo) tools(name string) (tools []reviewedTool) {
	d.check(json.Unmarshal(file(name+".tools.json"), &tools))
	return tools
}

// importPlugin imports a folder of files, named for an extension and its revision, and returns its digest.
func (d *demo) importPlugin(folder string) string {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	root, err := fs.Sub(files, "files/"+folder)
	d.check(cmp.Or(err, w.AddFS(root), w.Close()))
	archiveDigest := digest.Bytes(archive.Bytes()).String()
	report := fmt.Appendf(nil, `{"schema_version":1,"reviewed":true,"archive_digest":%q,"tools":%s}`, archiveDigest,
		file(folder+".tools.json"))
	name, revision, _ := strings.Cut(folder, "-")
	return d.cli("operator", "import-agent-plugin", "--source-name", name, "--source-revision", revision,
		"--archive", d.write("plugin.zip", archive.Bytes()), "--archive-sha256", archiveDigest,
		"--mcp-discovery", d.write("report.json", report), "--mcp-discovery-sha256", digest.Bytes(report).String()).Receipt.Version
}

// installExtensions also leaves an upgrade of the help desk to be reviewed.
func (d *demo) installExtensions() {
	d.offer(deskHost, d.tools("helpdesk-v1.4.0"))
	// The wiki's server has changed both of its tools since they were reviewed.
	d.offer(wikiHost, d.tools("wiki-drifted"))
	api := file("billing.openapi.yaml")
	billing := d.cli("operator", "import-openapi", "--source-name", "billing", "--source-revision", "2024-11",
		"--profile", "extended", "--document", d.write("billing.yaml", api),
		"--document-sha256", digest.Bytes(api).String()).Receipt.Version
	fleet := strings.NewReplacer("HELPDESK", d.importPlugin("helpdesk-v1.4.0"), "WIKI", d.importPlugin("wiki-v2.0.1"),
		"BILLING", billing)
	d.cli("reviewer", "plan", d.write("fleet.yaml", []byte(fleet.Replace(string(file("fleet.yaml"))))))
	d.cli("reviewer", "apply", "fleet.plan.json")
	d.importPlugin("helpdesk-v1.5.0")
}
