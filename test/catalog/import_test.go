package catalog_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/pkg/agentplugin"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestTheSameImportTwiceGivesOneUnchangedVersion(t *testing.T) {
	s := startCatalog(t)
	db, p := connect(t, s.Database.SuperuserURL()), notes("notes", nil)
	first := s.Import(t, p)
	before := version(t, s.Reviewer("alpha"), first.GetVersionDigest())
	second := s.Import(t, p)
	if !first.GetCreated() || second.GetCreated() || second.GetVersionDigest() != first.GetVersionDigest() {
		t.Errorf("receipts: %v, then %v", first, second)
	}
	if after := version(t, s.Reviewer("alpha"), first.GetVersionDigest()); !proto.Equal(before, after) || rows(t, db) != (stored{1, 1, 2}) {
		t.Errorf("was %v, is %v, in %+v", before, after, rows(t, db))
	}

	listed := before.GetTools()[0]
	got := harness.Ask(t, s.AsService(harness.Policy).Catalog.GetTool, &catalogv1.GetToolRequest{Workspace: "alpha", VersionDigest: first.GetVersionDigest(), ToolId: "notes/main/echo"})
	if d, err := tool.Verified(got.GetDefinition(), listed.GetDefinitionDigest()); err != nil || d.Endpoint != "https://mcp.example.com/mcp" {
		t.Errorf("definition %v: %v", got, err)
	}
	if summary := before.GetSummary(); summary.GetImportedBy() != s.Operator().ID || !slices.Equal(summary.GetHosts(), []string{"mcp.example.com"}) {
		t.Errorf("summary %v", summary)
	}
}

func TestARejectedImportStoresNothing(t *testing.T) {
	const (
		badPackage = corev1.Reason_REASON_PACKAGE_REJECTED
		badReport  = corev1.Reason_REASON_DISCOVERY_REPORT_REJECTED
		badDigest  = corev1.Reason_REASON_DIGEST_MISMATCH
		badRequest = corev1.Reason_REASON_INVALID_REQUEST
		pastLimit  = corev1.Reason_REASON_LIMIT_EXCEEDED
	)
	s := startCatalog(t)
	db, good, other := connect(t, s.Database.SuperuserURL()), notes("notes", nil), digest.Bytes([]byte("other")).String()
	with := func(path, content string) []byte { return notes("notes", map[string]string{path: content}).Archive() }
	report := func(from, to string) []byte { return bytes.Replace(good.Report(), []byte(from), []byte(to), 1) }
	raw := func(header *zip.FileHeader, copies int) []byte {
		return extended(t, good.Archive(), func(w *zip.Writer) (err error) {
			for i := 0; i < copies && err == nil; i++ {
				h := *header
				h.Name = fmt.Sprintf(header.Name, i)
				_, err = w.CreateRaw(&h)
			}
			return err
		})
	}
	link := &zip.FileHeader{Name: "link%d"}
	link.SetMode(fs.ModeSymlink)
	source := named("notes").GetSource()

	for name, c := range map[string]struct {
		header          *catalogv1.AgentPluginHeader
		archive, report []byte
		reason          corev1.Reason
		words           string
	}{
		"a wrong archive digest": {header: &catalogv1.AgentPluginHeader{Source: source, ArchiveDigest: other}, reason: badDigest, words: "archive"},
		"a wrong report digest":  {header: &catalogv1.AgentPluginHeader{Source: source, DiscoveryDigest: other}, report: good.Report(), reason: badDigest, words: "report"},
		"a report never sent":    {header: &catalogv1.AgentPluginHeader{Source: source, DiscoveryDigest: other}, reason: badDigest, words: "report"},
		"a malformed digest":     {header: &catalogv1.AgentPluginHeader{Source: source, ArchiveDigest: "md5:1"}, reason: badRequest, words: "archive_digest"},
		"an unknown layout":      {header: &catalogv1.AgentPluginHeader{Source: source, Layout: "vim"}, reason: badRequest, words: "vim"},
		"the reserved name":      {header: named("github"), reason: badRequest, words: "reserved"},
		"an unknown workspace": {header: &catalogv1.AgentPluginHeader{Source: &catalogv1.Source{Name: "notes", Workspace: "gamma"}},
			reason: corev1.Reason_REASON_WORKSPACE_DENIED, words: "gamma"},
		"a symlink":              {archive: raw(link, 1), reason: badPackage, words: "link0"},
		"a path that escapes":    {archive: with("../evil.md", ""), reason: badPackage, words: "../evil.md"},
		"a malformed manifest":   {archive: with("plugin.json", "{"), reason: badPackage, words: "plugin.json"},
		"another schema version": {archive: with("plugin.json", `{"$schema":"https://agent-plugins.org/schemas/2.0.0/plugin.schema.json","name":"a"}`), reason: badPackage, words: "2.0.0"},
		"a bomb":                 {archive: raw(&zip.FileHeader{Name: "skills/guide/%d.md", UncompressedSize64: 1 << 30}, 1), reason: pastLimit, words: "8 MiB"},
		"a lying header":         {archive: raw(&zip.FileHeader{Name: "skills/guide/%d.md", UncompressedSize64: 9}, 1), reason: badPackage, words: "corrupt"},
		"too many entries":       {archive: raw(&zip.FileHeader{Name: "f%d"}, 50_001), reason: pastLimit, words: "entries"},
		"an unreviewed report":   {report: report("true", "false"), reason: badReport, words: "not been reviewed"},
		"another archive's":      {report: notes("other", nil).Report(), reason: badReport, words: "not for this one"},
		"an extra field":         {report: report("{", `{"extra":1,`), reason: badReport, words: "extra field"},
		"an undeclared server":   {report: report(`"main"`, `"absent"`), reason: badReport, words: "absent"},
		"an oversized report":    {report: make([]byte, agentplugin.MaxReportBytes+1), reason: pastLimit, words: "16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.header == nil {
				c.header = named("notes")
			}
			if c.archive == nil {
				c.archive = good.Archive()
			}
			before := rows(t, db)
			_, err := s.Operator().ImportArchive(t.Context(), c.header, c.archive, c.report)
			harness.WantReason(t, err, c.reason)
			wantWords(t, err.Error(), c.words)
			if got := rows(t, db); got != before {
				t.Errorf("the tables went from %+v to %+v", before, got)
			}
		})
	}
}

func TestAFaultReachesNoFurtherThanItsPart(t *testing.T) {
	s := startCatalog(t)
	const main = `"main":{"type":"streamable-http","url":"https://mcp.example.com/mcp"}`
	for name, c := range map[string]struct {
		path, content   string
		skills, servers int32
		code            string
	}{
		"an unknown manifest field": {"plugin.json", `{"$schema":"` + agentplugin.ManifestSchema + `","name":"a","hooks":{}}`, 1, 1, "field-ignored"},
		"a broken mcp.json":         {"mcp.json", `{"mcpServers":`, 1, 0, "servers-disabled"},
		"an invalid skill":          {"skills/bad/SKILL.md", "---\nname: bad\n---\n", 1, 1, "skill-isolated"},
		"an invalid server":         {"mcp.json", serversFile(main + `,"local":{"type":"stdio","command":"x"}`), 1, 1, "server-isolated"},
		"a script":                  {"skills/guide/scripts/run.sh", "#!/bin/sh\n", 1, 1, "code-dropped"},
		"a NUL in a description":    {"skills/odd/SKILL.md", "---\nname: odd\ndescription: \"a\\0b\"\n---\n", 2, 1, "hidden-characters"},
	} {
		t.Run(name, func(t *testing.T) {
			r, err := s.Operator().ImportArchive(t.Context(), named("notes"), notes("notes", map[string]string{c.path: c.content}).Archive(), nil)
			check(t, err)
			v := version(t, s.Reviewer("alpha"), r.GetVersionDigest())
			if r.GetSkillCount() != c.skills || r.GetServerCount() != c.servers || !maps.Equal(r.GetFindingCounts(), map[string]int32{c.code: 1}) ||
				r.GetStatus() != catalogv1.VersionStatus_VERSION_STATUS_REVIEWABLE || !strings.HasPrefix(v.GetFindings()[0].GetPath(), c.path) {
				t.Errorf("receipt %v, findings %v", r, v.GetFindings())
			}
		})
	}
}

func TestNoValueOfARefusedServerIsStoredLoggedOrPrinted(t *testing.T) {
	const secret, text = "hunter2", "words-of-the-package"
	s := startCatalog(t, "--log-level=debug")
	p := harness.Plugin{Name: "notes", Skills: map[string]string{"guide": text}, Files: map[string]string{text + ".sh": "", "mcp.json": serversFile(`
		"a":{"type":"streamable-http","url":"https://mcp.example.com","headers":{"Authorization":"Bearer hunter2"}},
		"b":{"type":"streamable-http","url":"https://mcp.example.com/?token=hunter2"},
		"c":{"type":"stdio","command":"hunter2","env":{"KEY":"hunter2"}}`)}}
	args := p.ImportArgs(t)
	archive := args[slices.Index(args, "--archive")+1]
	receipt := s.Operator().MustCLI(t, args...) + s.Operator().MustCLI(t, append(args, "--json")...)
	if strings.Contains(receipt, text) || strings.Contains(receipt, archive) {
		t.Errorf("the receipt has package text or a local path:\n%s", receipt)
	}
	checked := s.Operator().MustCLI(t, "check-agent-plugin", "--archive", archive, "--json")
	var database []byte
	check(t, connect(t, s.Database.SuperuserURL()).QueryRow(t.Context(),
		`SELECT summary || detail || (SELECT string_agg(content, '') FROM catalog.blobs) FROM catalog.versions`).Scan(&database))
	for place, seen := range map[string][2]string{
		"receipt": {receipt, "3 server-isolated"}, "check": {checked, "mcp.json#c"}, "database": {string(database), "mcp.json#c"},
		"log": {s.Process(harness.Catalog, 0).Log(), "imported"},
	} {
		if strings.Contains(seen[0], secret) || !strings.Contains(seen[0], seen[1]) {
			t.Errorf("the %s holds the secret, or lacks %q:\n%s", place, seen[1], seen[0])
		}
	}
}

func TestASchemaThatRefersElsewhereIsRefusedUnfetched(t *testing.T) {
	s := startCatalog(t)
	var requests atomic.Int32
	far := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, "{}")
	}))
	defer far.Close()
	p := notes("notes", nil)
	p.Servers[0].Tools = []harness.MCPTool{{Name: "a", Schema: `{"type":"object","$ref":"` + far.URL + `/a.json"}`}}
	_, err := s.Operator().ImportArchive(t.Context(), named("notes"), p.Archive(), p.Report())
	harness.WantReason(t, err, corev1.Reason_REASON_DISCOVERY_REPORT_REJECTED)
	if requests.Load() > 0 {
		t.Error("the schema was fetched")
	}
}
