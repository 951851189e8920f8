package bench

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

//go:embed history.sql
var history string

// page is how many rows each listing asks for, and both databases have.
const page = 50

// BenchmarkFullLedger compares a new database with one that holds a million
// operations of a thousand workspaces.
func BenchmarkFullLedger(b *testing.B) {
	server := startServer(b, "")
	empty, full := ledgerPaths(b, server, false), ledgerPaths(b, server, true)
	for b.Loop() {
		// The calls go last, since they add to both ledgers.
		for i := range empty {
			interleave(b, *rounds, *turn/4, empty[i], full[i])
		}
	}
	fmt.Println()
	for i, p := range full {
		record("full_ledger.p50_ms."+p.name, p.p50())
		atMost("full_ledger.p50_ratio."+p.name, ratio(p.medians, empty[i].medians), 1.3)
	}
}

func ledgerPaths(b *testing.B, server peer, fill bool) []*path {
	l := startLumen(b, harness.Options{Routes: map[string]string{nearHost: server.address}})
	echo := l.provide(b, nearHost, "echo")
	callers := l.callers(b, echo, page+1)
	for _, call := range callers {
		check(b, call(b.Context()))
	}
	auditor := l.Auditor()
	sample := harness.Ask(b, auditor.Audit.ListOperations, &policyv1.ListOperationsRequest{}).GetOperations()[0]

	db, err := pgx.Connect(b.Context(), l.Database.SuperuserURL())
	check(b, err)
	defer db.Close(b.Context())
	statements := []string{"VACUUM ANALYZE", "CHECKPOINT"}
	if fill {
		statements = append([]string{history}, statements...)
	}
	for _, statement := range statements {
		_, err := db.Exec(b.Context(), statement)
		check(b, err)
	}
	if fill {
		var bytes float64
		check(b, db.QueryRow(b.Context(), "SELECT pg_database_size(current_database()) / count(*) FROM policy.operations").Scan(&bytes))
		record("full_ledger.bytes_per_call", bytes)
	}

	operations := func(name string, want int, request *policyv1.ListOperationsRequest) *path {
		request.PageSize = page
		return listing(name, want, auditor.Audit.ListOperations, request, (*policyv1.ListOperationsResponse).GetOperations)
	}
	return []*path{
		operations("operations", page, &policyv1.ListOperationsRequest{}),
		operations("operations_of_workspace", page, &policyv1.ListOperationsRequest{Workspace: workspace}),
		operations("operations_of_attempt", 1, &policyv1.ListOperationsRequest{AttemptId: sample.GetAttemptId()}),
		operations("operations_by_host", page, &policyv1.ListOperationsRequest{Host: nearHost}),
		operations("operations_by_tool", page, &policyv1.ListOperationsRequest{ToolId: echo}),
		operations("operations_by_unused_host", 0, &policyv1.ListOperationsRequest{Host: slowHost}),
		operations("operations_by_unused_tool", 0, &policyv1.ListOperationsRequest{ToolId: echo + "2"}),
		operations("operations_until", page, &policyv1.ListOperationsRequest{Until: sample.GetUpdateTime()}),
		operations("operations_unresolved", 0, &policyv1.ListOperationsRequest{States: []corev1.OperationState{corev1.OperationState_OPERATION_STATE_AMBIGUOUS}}),
		listing("attempts_running", page, auditor.Attempts.ListAttempts,
			&policyv1.ListAttemptsRequest{State: policyv1.AttemptState_ATTEMPT_STATE_RUNNING, PageSize: page}, (*policyv1.ListAttemptsResponse).GetAttempts),
		listing("installations_of_workspace", 1, auditor.Installations.ListInstallations,
			&policyv1.ListInstallationsRequest{Workspace: workspace}, (*policyv1.ListInstallationsResponse).GetInstallations),
		listing("explain", 3, auditor.Audit.ExplainOperation, &policyv1.ExplainOperationRequest{OperationId: sample.GetId()}, (*policyv1.ExplainOperationResponse).GetEvents),
		listing("audit_of_attempt", 5, readAudit(auditor), &policyv1.ReadAuditRequest{AttemptId: sample.GetAttemptId()}, (*policyv1.ReadAuditResponse).GetEvents),
		{name: "call", callers: callers[:1]},
		{name: "call_32", callers: callers[:crowd]},
	}
}

type rpc[Request, Response any] = func(context.Context, Request, ...grpc.CallOption) (Response, error)

func listing[Request, Response, Row any](name string, want int, ask rpc[Request, Response], request Request, rows func(Response) []Row) *path {
	return &path{name: name, callers: []caller{func(ctx context.Context) error {
		response, err := ask(ctx, request)
		if err == nil && len(rows(response)) != want {
			err = fmt.Errorf("%d rows came back, not %d", len(rows(response)), want)
		}
		return err
	}}}
}

// readAudit gathers the stream into one response.
func readAudit(auditor *harness.Client) rpc[*policyv1.ReadAuditRequest, *policyv1.ReadAuditResponse] {
	return func(ctx context.Context, request *policyv1.ReadAuditRequest, _ ...grpc.CallOption) (*policyv1.ReadAuditResponse, error) {
		all := &policyv1.ReadAuditResponse{}
		stream, err := auditor.Audit.ReadAudit(ctx, request)
		for err == nil {
			var part *policyv1.ReadAuditResponse
			part, err = stream.Recv()
			all.Events = append(all.Events, part.GetEvents()...)
		}
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		return nil, err
	}
}
