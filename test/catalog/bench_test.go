package catalog_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/pkg/agentplugin"
	"github.com/lumen/lumen/test/harness"
)

// multiplied returns aws-core.zip's skills so many times over. The mark goes in
// each file, so that the catalog has none of them yet.
func multiplied(b *testing.B, times int, mark string) (archive []byte, keptBytes int64) {
	original, err := os.ReadFile(harness.Corpus(b, "plugins/aws-core.zip"))
	check(b, err)
	p, err := agentplugin.Read(bytes.NewReader(original), int64(len(original)), agentplugin.Options{})
	check(b, err)
	archive = extended(b, harness.Zip(map[string]string{".claude-plugin/plugin.json": "{}"}), func(w *zip.Writer) error {
		for n := range times {
			for _, skill := range p.Skills {
				for _, f := range skill.Files {
					content, err := f.Bytes()
					check(b, err)
					file, err := w.Create(fmt.Sprintf("skills/%s-%d/%s", skill.Name, n, f.Path))
					check(b, err)
					size, err := fmt.Fprintf(file, "%s\n%s %d\n", content, mark, n)
					check(b, err)
					keptBytes += int64(size)
				}
			}
		}
		return nil
	})
	return archive, keptBytes
}

// timeCommand runs an offline command, and reports the process's CPU time and
// peak memory, which a busy machine changes far less than its wall time.
func timeCommand(b *testing.B, args ...string) {
	if runtime.GOOS != "linux" {
		b.Skip("the unit of peak memory is Linux's")
	}
	dir := b.TempDir()
	harness.Build(b, "lumen")
	var cpu time.Duration
	var peakKiB int64
	for b.Loop() {
		// Linux starts a child's peak at its parent's, so bring that down.
		b.StopTimer()
		debug.FreeOSMemory()
		check(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
		b.StartTimer()
		cmd := offline(b, dir, args...)
		check(b, cmd.Run())
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		peakKiB = max(peakKiB, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
	b.ReportMetric(float64(peakKiB>>10), "peak-MiB")
}

func BenchmarkCheckPlugin(b *testing.B) {
	for _, times := range []int{1, 10} {
		b.Run(fmt.Sprint(times, "x"), func(b *testing.B) {
			archive, keptBytes := multiplied(b, times, "")
			timeCommand(b, "check-agent-plugin", "--json", "--archive", write(b, "plugin.zip", archive))
			b.ReportMetric(float64(keptBytes)/1e6, "kept-MB")
		})
	}
}

func corpusDocument(b *testing.B, name string) []byte {
	file, err := os.Open(harness.Corpus(b, "openapi/"+name))
	check(b, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	check(b, err)
	text, err := io.ReadAll(unpacked)
	check(b, err)
	return text
}

// repeatedPaths returns a JSON document with its paths so many times over.
func repeatedPaths(b *testing.B, text []byte, times int) []byte {
	var document, paths map[string]jsontext.Value
	check(b, json.Unmarshal(text, &document))
	check(b, json.Unmarshal(document["paths"], &paths))
	all := map[string]jsontext.Value{}
	for n := range times {
		for path, item := range paths {
			all[fmt.Sprint("/v", n, path)] = item
		}
	}
	var err error
	document["paths"], err = json.Marshal(all)
	check(b, err)
	text, err = json.Marshal(document)
	check(b, err)
	return text
}

func BenchmarkCheckOpenAPI(b *testing.B) {
	run := func(name string, document func(*testing.B) []byte) {
		b.Run(name, func(b *testing.B) {
			text := document(b)
			size := len(text)
			timeCommand(b, "check-openapi", "--json", "--profile", "extended", "--document", write(b, "api", text))
			b.ReportMetric(float64(size)/1e6, "document-MB")
		})
	}
	run("openai", func(b *testing.B) []byte { return corpusDocument(b, "openai.yaml.gz") })
	for _, times := range []int{1, 10} {
		run(fmt.Sprint("slack-", times, "x"), func(b *testing.B) []byte { return repeatedPaths(b, corpusDocument(b, "slack.json.gz"), times) })
	}
}

// BenchmarkImport's MB/s count kept bytes, so they stay level if time is in
// proportion to those.
func BenchmarkImport(b *testing.B) {
	s := startCatalog(b)
	run := 0
	for _, times := range []int{1, 10} {
		b.Run(fmt.Sprint(times, "x"), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				run++
				archive, keptBytes := multiplied(b, times, fmt.Sprint(run))
				b.SetBytes(keptBytes)
				b.StartTimer()
				_, err := s.Operator().ImportArchive(b.Context(), named("aws"), archive, nil)
				check(b, err)
			}
		})
	}
}
