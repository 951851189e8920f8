package catalog_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/lumen/lumen/internal/platform/fault"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

// withValues is a document with one operation, whose size is small beside what its values take to parse.
func withValues(n int) []byte {
	return fmt.Appendf(nil, "openapi: 3.0.0\ninfo: {title: x, version: '1'}\nservers: [{url: 'https://api.example.com'}]\n"+
		"paths: {/p: {get: {operationId: op}}}\nx-values: [%s]\n", strings.Repeat("1,", n))
}

func TestAnImportIsChargedForItsParsingAndLeavesOtherWorkspacesRoom(t *testing.T) {
	s := startCatalog(t, "--memory-budget-mib=64")
	start := func(name, workspace string, values int) <-chan error {
		answer := make(chan error, 1)
		header := &catalogv1.OpenAPIHeader{Source: &catalogv1.Source{Name: name, Workspace: workspace}}
		go func() {
			_, err := s.Operator().ImportOpenAPI(t.Context(), header, withValues(values))
			answer <- err
		}()
		return answer
	}
	// While the table is locked, an import that was let in keeps its memory.
	db := connect(t, s.Database.SuperuserURL())
	tx, err := db.Begin(t.Context())
	check(t, err)
	_, err = tx.Exec(t.Context(), `LOCK catalog.versions`)
	check(t, err)
	awaitBlocked := func(want int) {
		harness.Eventually(t, "imports to reach the store", func() (reached bool) {
			check(t, tx.QueryRow(t.Context(),
				`SELECT count(*) = $1 FROM pg_locks WHERE relation = 'catalog.versions'::regclass AND NOT granted`, want).Scan(&reached))
			return reached
		})
	}
	first := start("first", "alpha", 60_000)
	awaitBlocked(1)

	select {
	case err = <-start("second", "alpha", 60_000):
	case <-time.After(20 * time.Second):
		t.Fatal("the second import was let in")
	}
	harness.WantReason(t, err, corev1.Reason_REASON_BUSY)
	if fault.From(err).Metadata[fault.RetryAfter] == "" {
		t.Errorf("%v has no time to retry", err)
	}
	bystander := start("bystander", "beta", 25_000)
	awaitBlocked(2)
	check(t, tx.Rollback(t.Context()))
	check(t, <-first)
	check(t, <-bystander)
	harness.Eventually(t, "room for the second", func() bool { return <-start("second", "alpha", 60_000) == nil })
}

// BenchmarkFourLargeImports reports the catalog's peak memory while four callers each import a document at a limit.
func BenchmarkFourLargeImports(b *testing.B) {
	lines := func(n int, format string) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	head := string(withValues(0))
	for name, text := range map[string]func() string{
		"yaml-schemas": func() string {
			return head + "x-schemas:\n" + lines(300_000, "  property%07d:\n    type: string\n    description: "+strings.Repeat("word ", 10)+"\n")
		},
		"yaml-dense":   func() string { return head + "x-keys:\n" + lines(1_240_000, "  key%07d: a_short_text\n") },
		"yaml-refused": func() string { return head + "x-keys:\n" + lines(1_990_000, " k%d: 1\n") },
		"json-objects": func() string { return `{"x":[` + lines(660_000, `{"key%07d":"`+strings.Repeat("x", 30)+`"},`) + `0]}` },
	} {
		b.Run(name, func(b *testing.B) {
			s, document := startCatalog(b), []byte(text())
			for b.Loop() {
				var callers sync.WaitGroup
				for i := range 4 {
					callers.Go(func() { importInTurn(b, s, fmt.Sprint("api", i), document) })
				}
				callers.Wait()
			}
			process, err := procfs.NewProc(s.Process(harness.Catalog, 0).PID())
			check(b, err)
			status, err := process.NewStatus()
			check(b, err)
			b.ReportMetric(float64(status.VmHWM>>20), "peak-MiB")
			b.ReportMetric(float64(len(document))/1e6, "document-MB")
		})
	}
}

func importInTurn(b *testing.B, s *harness.Stack, name string, document []byte) {
	for range 200 {
		_, err := s.Operator().ImportOpenAPI(b.Context(), &catalogv1.OpenAPIHeader{Source: &catalogv1.Source{Name: name}}, document)
		if err == nil || fault.ReasonOf(err) == corev1.Reason_REASON_DOCUMENT_REJECTED {
			return
		}
		wait, unstated := time.ParseDuration(fault.From(err).Metadata[fault.RetryAfter])
		if unstated != nil {
			b.Error(err)
			return
		}
		time.Sleep(wait)
	}
	b.Error("it never got through")
}
