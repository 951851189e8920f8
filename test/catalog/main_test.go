// Package catalog_test tries the catalog and the package commands through the
// real processes.
package catalog_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/pkg/agentplugin"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func startCatalog(t testing.TB, flags ...string) *harness.Stack {
	return harness.Start(t, harness.Options{Services: []harness.Service{harness.Catalog}, Flags: map[harness.Service][]string{harness.Catalog: flags}})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// notes is a package with the skill "guide", the server "main" and the tool "echo".
func notes(name string, files map[string]string) harness.Plugin {
	return harness.Plugin{
		Name: name, Skills: map[string]string{"guide": "Notes of " + name + ".\n"}, Files: files,
		Servers: []harness.PluginServer{{Name: "main", URL: "https://mcp.example.com/mcp", Tools: []harness.MCPTool{harness.Echo()}}},
	}
}

func named(name string) *catalogv1.AgentPluginHeader {
	return &catalogv1.AgentPluginHeader{Source: &catalogv1.Source{Name: name}}
}

func serversFile(entries string) string {
	return `{"$schema":"` + agentplugin.ServersSchema + `","mcpServers":{` + entries + `}}`
}

// extended returns a copy of an archive with more entries.
func extended(t testing.TB, archive []byte, more func(*zip.Writer) error) []byte {
	var out bytes.Buffer
	extend(t, &out, archive, more)
	return out.Bytes()
}

func extend(t testing.TB, out io.Writer, archive []byte, more func(*zip.Writer) error) {
	r, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	check(t, err)
	w := zip.NewWriter(out)
	for _, f := range r.File {
		check(t, w.Copy(f))
	}
	check(t, more(w))
	check(t, w.Close())
}

func connect(t testing.TB, url string) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { conn.PgConn().Conn().Close() })
	return conn
}

// stored is the number of rows in each of the catalog's tables.
type stored struct{ versions, imports, blobs int }

func rows(t testing.TB, db *pgx.Conn) (s stored) {
	check(t, db.QueryRow(t.Context(), `SELECT (SELECT count(*) FROM catalog.versions), (SELECT count(*) FROM catalog.imports), (SELECT count(*) FROM catalog.blobs)`).
		Scan(&s.versions, &s.imports, &s.blobs))
	return s
}

func version(t testing.TB, c *harness.Client, sum string) *catalogv1.Version {
	t.Helper()
	return harness.Ask(t, c.Catalog.GetVersion, &catalogv1.GetVersionRequest{VersionDigest: sum}).GetVersion()
}

func readFiles(t testing.TB, c *harness.Client, workspace, version string, digests ...string) (contents []string, err error) {
	stream, err := c.Catalog.ReadFiles(t.Context(), &catalogv1.ReadFilesRequest{Workspace: workspace, VersionDigest: version, FileDigests: digests})
	for err == nil {
		var file *catalogv1.ReadFilesResponse
		if file, err = stream.Recv(); err == nil {
			contents = append(contents, string(file.GetContent()))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return contents, err
}

func write(t testing.TB, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, content, 0o600))
	return path
}

// offline returns the CLI with no context, in a folder.
func offline(t testing.TB, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), filepath.Join(harness.Build(t, "lumen"), "lumen"), args...)
	cmd.Dir, cmd.Env = dir, []string{"LUMEN_CONFIG=" + filepath.Join(dir, "absent.yaml")}
	return cmd
}

func decode[T any](t testing.TB, out harness.Output) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(out.Stdout), &value); err != nil || out.Code != 0 {
		t.Fatalf("%v: %+v", err, out)
	}
	return value
}

func wantWords(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
