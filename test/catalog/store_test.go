package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/test/harness"
)

func references(n int) map[string]string {
	files := map[string]string{}
	for i := range n {
		files[fmt.Sprintf("skills/guide/%d.md", i)] = fmt.Sprint("Reference ", i)
	}
	return files
}

func TestImportsAtOnceGiveOneVersionOfEachPackage(t *testing.T) {
	const packages, copies, shared = 4, 4, 600
	s := harness.Start(t, harness.Options{Services: []harness.Service{harness.Catalog}, Replicas: map[harness.Service]int{harness.Catalog: 2}})
	replicas := []*harness.Client{s.Operator().At(s.Process(harness.Catalog, 0)), s.Operator().At(s.Process(harness.Catalog, 1))}
	var created atomic.Int32
	var imports errgroup.Group
	start := make(chan struct{})
	for i := range packages * copies {
		p := notes(fmt.Sprint("notes", i/copies), references(shared))
		archive, report := p.Archive(), p.Report()
		imports.Go(func() error {
			<-start
			r, err := replicas[i%2].ImportArchive(t.Context(), named(p.Name), archive, report)
			if r.GetCreated() {
				created.Add(1)
			}
			return err
		})
	}
	close(start)
	check(t, imports.Wait())
	// Each package has its own SKILL.md, and they share one tool definition.
	if got := rows(t, connect(t, s.Database.SuperuserURL())); created.Load() != packages || got != (stored{packages, packages, shared + packages + 1}) {
		t.Errorf("%d were created, in %+v", created.Load(), got)
	}
}

func TestAnImportCutOffBeforeItCommitsLeavesNothing(t *testing.T) {
	s := startCatalog(t)
	p, db := notes("notes", references(10)), connect(t, s.Database.SuperuserURL())
	for _, interrupt := range []func(context.CancelFunc){
		func(cancel context.CancelFunc) { cancel() },
		func(context.CancelFunc) { s.Process(harness.Catalog, 0).Kill(t) },
	} {
		// The lock stops the import at its last statement, with the version and blobs written.
		lock, err := connect(t, s.Database.SuperuserURL()).Begin(t.Context())
		check(t, err)
		_, err = lock.Exec(t.Context(), `LOCK catalog.imports IN SHARE MODE`)
		check(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		done := make(chan error)
		go func() {
			_, err := s.Operator().ImportArchive(ctx, named("notes"), p.Archive(), p.Report())
			done <- err
		}()
		harness.Eventually(t, "the import waits on the lock", func() bool { return locks(t, db, "catalog.imports", false) > 0 })
		interrupt(cancel)
		if <-done == nil {
			t.Fatal("the import succeeded")
		}
		if s.Process(harness.Catalog, 0).Running() {
			harness.Eventually(t, "the catalog gives the import up", func() bool { return inFlight(t, s) == "0" })
		}
		check(t, lock.Rollback(t.Context()))
		harness.Eventually(t, "the import's transaction ends", func() bool { return locks(t, db, "catalog.versions", true) == 0 })
		if got := rows(t, db); got != (stored{}) {
			t.Fatalf("stored %+v", got)
		}
	}
	s.Process(harness.Catalog, 0).Restart(t)
	if !s.Import(t, p).GetCreated() {
		t.Error("the repeated import created nothing")
	}
}

func locks(t *testing.T, db *pgx.Conn, table string, granted bool) (n int) {
	check(t, db.QueryRow(t.Context(), `SELECT count(*) FROM pg_locks WHERE relation = $1::text::regclass AND granted = $2
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, table, granted).Scan(&n))
	return n
}

func TestTheDatabaseRefusesToChangeAVersion(t *testing.T) {
	s := startCatalog(t)
	s.Import(t, notes("notes", nil))
	const noPrivilege, restricted, checkFailed = "42501", "23001", "23514"
	state := func(db *pgx.Conn, statement string) string {
		_, err := db.Exec(t.Context(), statement)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
			return refusal.Code
		}
		return fmt.Sprint(err)
	}
	for url, want := range map[string]string{
		s.Database.URL(postgres.Catalog): noPrivilege, s.Database.URL(postgres.Policy): noPrivilege,
		s.Database.URL(postgres.Owner): restricted, s.Database.SuperuserURL(): restricted,
	} {
		db := connect(t, url)
		for table, column := range map[string]string{"versions": "extension", "blobs": "content", "imports": "workspace"} {
			for _, statement := range []string{"UPDATE catalog.%s SET " + column + " = " + column, "DELETE FROM catalog.%s", "TRUNCATE catalog.%s CASCADE"} {
				if got := state(db, fmt.Sprintf(statement, table)); got != want {
					t.Errorf("%s on %s as %s: got %s, want %s", statement, table, db.Config().User, got, want)
				}
			}
		}
	}
	forged := fmt.Sprintf(`INSERT INTO catalog.blobs VALUES ('%s', 'other bytes')`, digest.Bytes([]byte("bytes")))
	if got := state(connect(t, s.Database.URL(postgres.Catalog)), forged); got != checkFailed {
		t.Errorf("a blob under another's digest: got %s", got)
	}
}

type upload = grpc.ClientStreamingClient[catalogv1.ImportAgentPluginRequest, catalogv1.ImportAgentPluginResponse]

func headerPart(archive []byte) *catalogv1.ImportAgentPluginRequest {
	header := named("notes")
	header.ArchiveDigest = digest.Bytes(archive).String()
	return &catalogv1.ImportAgentPluginRequest{Part: &catalogv1.ImportAgentPluginRequest_Header{Header: header}}
}

func archivePart(chunk []byte) *catalogv1.ImportAgentPluginRequest {
	return &catalogv1.ImportAgentPluginRequest{Part: &catalogv1.ImportAgentPluginRequest_ArchiveChunk{ArchiveChunk: chunk}}
}

func begin(ctx context.Context, t *testing.T, s *harness.Stack, parts ...*catalogv1.ImportAgentPluginRequest) upload {
	stream, err := s.Operator().Catalog.ImportAgentPlugin(ctx)
	check(t, err)
	for _, part := range parts {
		_ = stream.Send(part) // The stream's answer has the cause.
	}
	return stream
}

func TestAMalformedUploadIsRefused(t *testing.T) {
	s := startCatalog(t)
	archive := notes("notes", nil).Archive()
	header, invalid := headerPart(archive), corev1.Reason_REASON_INVALID_REQUEST
	for name, c := range map[string]struct {
		parts  []*catalogv1.ImportAgentPluginRequest
		reason corev1.Reason
	}{
		"nothing":        {nil, invalid},
		"no header":      {[]*catalogv1.ImportAgentPluginRequest{archivePart(archive)}, invalid},
		"two headers":    {[]*catalogv1.ImportAgentPluginRequest{header, archivePart(archive), header}, invalid},
		"half of it":     {[]*catalogv1.ImportAgentPluginRequest{header, archivePart(archive[:len(archive)/2])}, corev1.Reason_REASON_DIGEST_MISMATCH},
		"a larger chunk": {[]*catalogv1.ImportAgentPluginRequest{header, archivePart(make([]byte, 1<<20+1))}, corev1.Reason_REASON_LIMIT_EXCEEDED},
		"a report without its digest": {[]*catalogv1.ImportAgentPluginRequest{header, archivePart(archive),
			{Part: &catalogv1.ImportAgentPluginRequest_DiscoveryChunk{DiscoveryChunk: []byte("{}")}}}, invalid},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := begin(t.Context(), t, s, c.parts...).CloseAndRecv()
			harness.WantReason(t, err, c.reason)
		})
	}
	if got := rows(t, connect(t, s.Database.SuperuserURL())); got != (stored{}) {
		t.Errorf("stored %+v", got)
	}
}

func TestAnUploadHoldsItsPlaceOnlyWhileItLasts(t *testing.T) {
	s := startCatalog(t, "--max-uploads=1")
	archive := notes("notes", nil).Archive()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// Of two uploads that stay open, whichever comes second is refused.
	answers := make(chan error, 2)
	for range 2 {
		stream := begin(ctx, t, s, headerPart(archive), archivePart(archive))
		go func() { answers <- stream.RecvMsg(&catalogv1.ImportAgentPluginResponse{}) }()
	}
	harness.WantReason(t, <-answers, corev1.Reason_REASON_BUSY)
	cancel()
	harness.Eventually(t, "the place is free", func() bool {
		r, err := s.Operator().ImportArchive(t.Context(), named("notes"), archive, nil)
		if err == nil && !r.GetCreated() {
			t.Fatal("the abandoned upload was imported")
		}
		return fault.ReasonOf(err) == corev1.Reason_REASON_UNSPECIFIED
	})

	s.Process(harness.Catalog, 0).Restart(t, "--upload-idle-timeout=50ms")
	err := begin(t.Context(), t, s, headerPart(archive)).RecvMsg(&catalogv1.ImportAgentPluginResponse{})
	harness.WantReason(t, err, corev1.Reason_REASON_CANCELLED)
	wantWords(t, err.Error(), "sent nothing for 50ms")
}

var inFlightLine = regexp.MustCompile(`(?m)^lumen_rpc\w*_in_flight\S* (\d+)$`)

func inFlight(t *testing.T, s *harness.Stack) string {
	_, metrics := s.Process(harness.Catalog, 0).Admin(t, "/metrics")
	return inFlightLine.FindStringSubmatch(metrics)[1]
}
