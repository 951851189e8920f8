package catalog_test

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"testing"

	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/pkg/digest"
	"github.com/lumen/lumen/test/harness"
)

// large writes a package with files of 8 MiB to keep and a blob to drop, and
// returns the flags that import it.
func large(t *testing.T, keptFiles int, droppedBytes int64) (flags []string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "large archive.zip"))
	check(t, err)
	defer file.Close()
	p := notes("notes", nil)
	noise := rand.NewChaCha8([32]byte{})
	extend(t, file, p.Archive(), func(w *zip.Writer) error {
		for i := range keptFiles {
			entry, err := w.CreateHeader(&zip.FileHeader{Name: fmt.Sprintf("skills/guide/%d.txt", i)})
			check(t, err)
			_, err = io.CopyN(base64.NewEncoder(base64.StdEncoding, entry), noise, 6<<20)
			check(t, err)
		}
		entry, err := w.CreateHeader(&zip.FileHeader{Name: "assets/video.mp4"})
		check(t, err)
		_, err = io.CopyN(entry, noise, droppedBytes)
		return err
	})
	sum, err := digest.Reader(io.NewSectionReader(file, 0, 1<<30))
	check(t, err)
	report := bytes.Replace(p.Report(), []byte(digest.Bytes(p.Archive()).String()), []byte(sum.String()), 1)
	return []string{
		"--archive", file.Name(), "--archive-sha256", sum.String(), "--source-name", "notes",
		"--mcp-discovery", write(t, "report.json", report), "--mcp-discovery-sha256", digest.Bytes(report).String(),
	}
}

func TestA250MBArchiveKeepsTheCatalogUnder128MiB(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads the peak from /proc")
	}
	spool := t.TempDir()
	s := harness.Start(t, harness.Options{Services: []harness.Service{harness.Catalog}, Env: map[harness.Service][]string{harness.Catalog: {"TMPDIR=" + spool}}})
	// Near the most that can be kept, in the largest files, and none of it compressible.
	s.Operator().MustCLI(t, append([]string{"import-agent-plugin"}, large(t, 15, 125e6)...)...)

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process(harness.Catalog, 0).PID()))
	check(t, err)
	peak, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]))
	check(t, err)
	if t.Logf("peak resident memory: %d MiB", peak>>10); peak >= 128<<10 {
		t.Error("that is too much")
	}
	if left, err := os.ReadDir(spool); err != nil || len(left) > 0 {
		t.Errorf("left in $TMPDIR: %v, %v", left, err)
	}
}

func TestGrpcurlImportsTheSameVersionAsTheCLI(t *testing.T) {
	if _, err := exec.LookPath("grpcurl"); err != nil {
		t.Skip("grpcurl is not on PATH: go install github.com/fullstorydev/grpcurl/cmd/grpcurl@latest")
	}
	s := startCatalog(t)
	script := func(c *harness.Client, args ...string) harness.Output {
		cmd := exec.CommandContext(t.Context(), filepath.Join(harness.Root(), "deploy/grpcurl/import-agent-plugin"), args...)
		cmd.Env = append(os.Environ(), "LUMEN_CATALOG="+s.Process(harness.Catalog, 0).Address,
			"LUMEN_CERT="+c.Files.Cert, "LUMEN_KEY="+c.Files.Key, "LUMEN_BUNDLE="+c.Files.Bundle)
		return harness.Run(t, cmd)
	}
	flags := append(large(t, 0, 100e6), "--workspace=alpha", "--source-revision", `v1 "é" \ $HOME & %s`, "--layout", "agent-plugins")
	want := decode[verdict](t, s.Operator().CLI(t, append([]string{"check-agent-plugin", "--json"}, flags...)...))
	out := script(s.Operator(), flags...)
	if wantWords(t, out.Stdout, want.VersionDigest, `"created": true`); out.Code != 0 {
		t.Fatalf("%+v", out)
	}
	if v := version(t, s.Reviewer("alpha"), want.VersionDigest); len(v.GetTools()) != 1 {
		t.Errorf("stored %v", v)
	}

	small := notes("small", nil).ImportArgs(t)[1:]
	for words, out := range map[string]harness.Output{
		"DIGEST_MISMATCH":       script(s.Operator(), append(small, "--archive-sha256", digest.Bytes(nil).String())...),
		"ROLE_DENIED":           script(s.Reviewer("alpha"), small...),
		"not an absolute path":  script(s.Operator(), append(small, "--archive", "small.zip")...),
		"--archive is missing":  script(s.Operator()),
		"there is no flag --ur": script(s.Operator(), "--url", "x"),
	} {
		if wantWords(t, out.Stderr, words); out.Code == 0 {
			t.Errorf("%s: exit code 0", words)
		}
	}
}

func TestTheSameRPCsAnswerJSONOverHTTPS(t *testing.T) {
	s := startCatalog(t)
	source, err := identity.Load(s.Operator().Files)
	check(t, err)
	config, err := source.ClientTLS("catalog", "")
	check(t, err)
	for _, http2 := range []bool{false, true} {
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: config.Clone(), ForceAttemptHTTP2: http2}}
		defer client.CloseIdleConnections()
		post := func(method, contentType string, body []byte) string {
			response, err := client.Post("https://"+s.Process(harness.Catalog, 0).Address+"/lumen.catalog.v1.CatalogService/"+method, contentType, bytes.NewReader(body))
			check(t, err)
			defer response.Body.Close()
			text, err := io.ReadAll(response.Body)
			check(t, err)
			return fmt.Sprintf("%s %s", response.Status, text)
		}
		name := fmt.Sprint("http2-", http2)
		archive := notes(name, nil).Archive()
		var stream []byte
		for _, message := range []string{
			fmt.Sprintf(`{"header":{"source":{"name":%q},"archiveDigest":"%s"}}`, name, digest.Bytes(archive)),
			fmt.Sprintf(`{"archiveChunk":%q}`, base64.StdEncoding.EncodeToString(archive)),
		} {
			stream = append(binary.BigEndian.AppendUint32(append(stream, 0), uint32(len(message))), message...)
		}
		wantWords(t, post("ImportAgentPlugin", "application/connect+json", stream), "200 OK", "VERSION_STATUS_REVIEWABLE")
		wantWords(t, post("ListVersions", "application/json", []byte(`{"extension":"`+name+`"}`)), "200 OK", name, "mcp.example.com")
		wantWords(t, post("GetVersion", "application/json", []byte(`{"versionDigest":"`+digest.Bytes(nil).String()+`"}`)), "404", "not_found")
	}
}
