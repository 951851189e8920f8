// Package server is policy's RPCs. A handler checks the caller's workspace and
// the request's limits, and hands the rest to the stores.
package server

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5/pgconn"
	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/database"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/serve"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/gen/lumen/policy/v1/policyv1connect"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/authority"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/notify"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// Stores are policy's state.
type Stores struct {
	DB        *pg.DB
	Audit     *audit.Log
	Ledger    *ledger.Ledger
	Authority *authority.Store
	Webhooks  notify.Cursors
}

// Server implements every service of lumen.policy.v1.
type Server struct {
	Stores
	srv      *serve.Server
	log      *slog.Logger
	versions *Versions
	lanes    *ledger.Lanes
}

// Register serves policy's RPCs on srv.
func Register(srv *serve.Server, stores Stores, versions *Versions, lanes *ledger.Lanes) {
	s := &Server{srv: srv, log: srv.Log, Stores: stores, versions: versions, lanes: lanes}
	srv.OnRefusal(func(ctx context.Context, caller access.Caller, procedure string, why *fault.Error) {
		s.recordRefusal(ctx, refusalEvent(caller, procedure, why.Reason))
	})
	options := append(srv.Options(), connect.WithInterceptors(connect.UnaryInterceptorFunc(s.explainFailures)))
	srv.Handle(policyv1connect.NewInstallationServiceHandler(s, options...))
	srv.Handle(policyv1connect.NewAttemptServiceHandler(s, options...))
	srv.Handle(policyv1connect.NewSessionServiceHandler(s, options...))
	srv.Handle(policyv1connect.NewApprovalServiceHandler(s, options...))
	srv.Handle(policyv1connect.NewWorkspaceServiceHandler(s, options...))
	srv.Handle(policyv1connect.NewSwitchServiceHandler(s, options...))
	srv.Handle(policyv1connect.NewAuditServiceHandler(s, options...))
	srv.Handle(policyv1connect.NewNotificationServiceHandler(s, options...))
	srv.Handle(policyv1connect.NewSealServiceHandler(s, options...))
	srv.Handle(policyv1connect.NewDispatchServiceHandler(s, options...))
	srv.Handle(policyv1connect.NewCallServiceHandler(s, options...))
	s.registerReview(options)
}

// explainFailures gives the database's errors their reasons, and audits refusals.
func (s *Server) explainFailures(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
		res, err := next(ctx, req)
		if err != nil {
			err = explain(err)
			message, _ := req.Any().(proto.Message)
			s.auditRefusal(ctx, req.Spec(), message, err)
		}
		return res, err
	}
}

func explain(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && (failure.Code == "22021" || failure.Code == "22P05") {
		return fault.Invalid("a field holds a NUL character; remove it").Because(err)
	}
	return database.Fault(err)
}

type scoped interface{ GetWorkspace() string }

// inWorkspace returns the caller's identity, if the request's workspace is theirs.
func inWorkspace(ctx context.Context, req scoped) (string, error) {
	caller := access.CallerOf(ctx)
	_, err := caller.Workspace(req.GetWorkspace())
	return caller.ID, err
}

// scopeOf returns the request's workspace or, without one, all of the caller's.
func scopeOf(ctx context.Context, req scoped) (access.Scope, error) {
	return access.CallerOf(ctx).Scope(req.GetWorkspace())
}

// recheck is how often a stream looks again without being told to, in case an
// announcement was lost with a connection.
const recheck = 5 * time.Second

// await waits for a change or a timeout. Its error ends the stream.
func await(ctx context.Context, changed <-chan struct{}, timeout time.Duration, leaving <-chan struct{}) error {
	select {
	case <-changed:
	case <-time.After(timeout):
	case <-leaving:
		return fault.New(corev1.Reason_REASON_UNAVAILABLE, "this replica is closing the stream; open it again")
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}
