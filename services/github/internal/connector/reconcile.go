package connector

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/github/internal/auth"
	"github.com/lumen/lumen/services/github/internal/credential"
	"github.com/lumen/lumen/services/github/internal/marker"
	"github.com/lumen/lumen/services/github/internal/rest"
	"github.com/lumen/lumen/services/github/internal/target"
)

const (
	// maxScans bounds the memory that pages take, and leaves lines for calls.
	maxScans    = 4
	scanTimeout = 2 * time.Minute
)

// Reconciler settles ambiguous comments by their markers. It cannot post: the
// tokens that it mints only read.
type Reconciler struct {
	github  GitHub
	ledger  policyv1.DispatchServiceClient
	log     *slog.Logger
	running *semaphore.Weighted
	scans   *prometheus.CounterVec
}

// NewReconciler returns a reconciler that has contacted nobody.
func NewReconciler(github GitHub, ledger policyv1.DispatchServiceClient, log *slog.Logger, metrics prometheus.Registerer) *Reconciler {
	scans := promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "lumen_github_scans_total", Help: "Scans for an ambiguous comment, by result: found, empty or failed.",
	}, []string{"result"})
	for _, result := range []string{"found", "empty", "failed"} {
		scans.WithLabelValues(result)
	}
	return &Reconciler{github: github, ledger: ledger, log: log, running: semaphore.NewWeighted(maxScans), scans: scans}
}

// Finding is where a reconciliation left an operation.
type Finding struct {
	Operation *corev1.Operation
	Message   string
}

// Reconcile scans for one comment, if it is ambiguous. On an error it still is.
func (r *Reconciler) Reconcile(ctx context.Context, workspace, operationID, requestedBy string) (Finding, error) {
	claimed, err := r.ledger.ClaimComments(ctx, &policyv1.ClaimCommentsRequest{Workspace: workspace, OperationId: operationID})
	if err != nil {
		return Finding{}, fault.From(err)
	}
	if len(claimed.GetClaims()) != 1 {
		return Finding{}, fault.NotFound("workspace %s has no GitHub comment with this operation ID", workspace)
	}
	claim := claimed.GetClaims()[0]
	switch claim.GetOperation().GetState() {
	case corev1.OperationState_OPERATION_STATE_AMBIGUOUS:
		return r.settle(ctx, claim, requestedBy)
	case corev1.OperationState_OPERATION_STATE_DISPATCHED:
		return Finding{claim.GetOperation(), "A connector is still sending the comment. Reconcile it if it becomes ambiguous."}, nil
	}
	return Finding{claim.GetOperation(), "The comment's fate is known, so nothing was scanned."}, nil
}

// settle scans and reports. Policy alone decides what an empty scan proves,
// from the time of the claim that preceded it.
func (r *Reconciler) settle(ctx context.Context, claim *policyv1.CommentClaim, requestedBy string) (Finding, error) {
	op := claim.GetOperation()
	found, err := r.search(ctx, claim)
	if err != nil {
		why := fault.From(err)
		r.scans.WithLabelValues("failed").Inc()
		r.log.WarnContext(ctx, "scan failed; the comment stays ambiguous", "workspace", op.GetWorkspace(), "operation", op.GetId(), "reason", fault.Name(why.Reason), "cause", why.Unwrap())
		failure := *why
		failure.Message = "the scan failed, so the comment stays ambiguous until a later scan or a reviewer settles it: " + why.Message
		return Finding{}, failure.With(fault.OperationID, op.GetId())
	}
	result := "found"
	if found == nil {
		result = "empty"
	}
	r.scans.WithLabelValues(result).Inc()
	settled, err := r.ledger.SettleComment(ctx, &policyv1.SettleCommentRequest{
		Workspace: op.GetWorkspace(), OperationId: op.GetId(), DispatchId: claim.GetDispatchId(), ClaimTime: claim.GetClaimTime(), Found: found, RequestedBy: requestedBy,
	})
	if err != nil {
		return Finding{}, fault.From(err)
	}
	now := settled.GetOperation()
	r.log.InfoContext(ctx, "scanned for a comment", "workspace", op.GetWorkspace(), "operation", op.GetId(), "result", result, "state", now.GetState().String())
	return Finding{now, describe(claim, found != nil, now.GetState())}, nil
}

func describe(claim *policyv1.CommentClaim, found bool, state corev1.OperationState) string {
	switch settle := claim.GetSettleTime().AsTime(); {
	case found:
		return "The comment was found by its marker."
	case claim.GetClaimTime().AsTime().Before(settle):
		return fmt.Sprintf("The comment is not there yet, but may still arrive. Reconcile again from %s.", settle.Add(time.Second-1).Format(time.RFC3339))
	case state == corev1.OperationState_OPERATION_STATE_APPROVED:
		return "The comment is not there. It is posted when the worker repeats its call."
	case state == corev1.OperationState_OPERATION_STATE_FAILED:
		return "The comment is not there, and this operation will not post it. A new call needs a new approval."
	}
	return "The scan found nothing, but the operation has moved on since it began."
}

// search returns the comment as a result, or nil after a complete, empty scan.
func (r *Reconciler) search(ctx context.Context, claim *policyv1.CommentClaim) (*corev1.ToolResult, error) {
	op := claim.GetOperation()
	args, err := parseArguments(tool.Arguments(op.GetArgumentsJson()))
	if err != nil {
		return nil, fmt.Errorf("read the recorded arguments: %v", err) //nolint:errorlint // The caller's request is not at fault.
	}
	mark, err := marker.New(claim.GetMarker())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, scanTimeout)
	defer cancel()
	if r.running.Acquire(ctx, 1) != nil {
		return nil, fault.New(corev1.Reason_REASON_BUSY, "other scans are running; try again")
	}
	defer r.running.Release(1)
	if err := r.github.permit(op.GetHost(), op.GetWorkspace(), args.issue.Repository); err != nil {
		return nil, err
	}
	found, err := r.github.find(ctx, op.GetWorkspace(), args.issue, mark)
	if err != nil || found == nil {
		return nil, err
	}
	result, err := commentResult(args.issue, *found)
	return dispatch.Result(result, false), err
}

func (g GitHub) find(ctx context.Context, workspace string, issue target.Issue, mark marker.Marker) (found *rest.Comment, err error) {
	session := g.Session()
	line, err := g.Client.Line(ctx, issue.Repository.Owner())
	if err != nil {
		return nil, err
	}
	defer line.Close()
	err = session.Read(ctx, line, auth.Scope{Repository: issue.Repository, Access: rest.Read}, func(token credential.Secret) error {
		self, err := session.Self(ctx, line, token)
		if err != nil {
			return err
		}
		fetch := func(ctx context.Context, at *rest.Cursor) (rest.Page, error) {
			page := g.Memory.Open(workspace)
			defer page.Close()
			return line.Comments(budget.With(ctx, page), token, at)
		}
		found, err = scan{author: self, marker: mark, start: line.ScanStart(issue), fetch: fetch}.run(ctx)
		return err
	})
	return found, err
}
