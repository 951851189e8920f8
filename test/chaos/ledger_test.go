package chaos

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

var keyInArguments = regexp.MustCompile(`at_\w+\` + keySeparator + `\d+`)

// readLedger completes the history, from GitHub's stand-in and the auditor's RPCs.
func (r *run) readLedger() {
	t, auditor := r.t, r.stack.Auditor()
	// A stopped caller's last Begin may still commit. After a lease it has lapsed too.
	time.Sleep(lease)
	for deadline := time.Now().Add(10 * lease); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		inFlight := harness.Ask(t, auditor.Audit.ListOperations, &policyv1.ListOperationsRequest{States: []corev1.OperationState{dispatched}, PageSize: 1})
		if len(inFlight.GetOperations()) == 0 {
			break
		}
	}
	for _, p := range r.stack.Processes() {
		if !p.Running() {
			t.Error(p.Exit())
		}
	}

	h := &r.history
	h.Comments = map[string]string{}
	for issue := 1; issue <= issues; issue++ {
		for _, comment := range r.stack.GitHubSim.Comments(harness.Repository, issue) {
			key, _, _ := strings.Cut(comment.Body, "\n")
			h.Comments[key] = comment.URL
		}
	}
	for request := (&policyv1.ListOperationsRequest{PageSize: 500}); ; {
		page := harness.Ask(t, auditor.Audit.ListOperations, request)
		h.Operations = append(h.Operations, page.GetOperations()...)
		if request.PageToken = page.GetNextPageToken(); request.PageToken == "" {
			break
		}
	}
	// A listing has no arguments or results.
	var reads errgroup.Group
	reads.SetLimit(16)
	for i, op := range h.Operations {
		reads.Go(func() error {
			whole, err := auditor.Audit.GetOperation(t.Context(), &policyv1.GetOperationRequest{OperationId: op.GetId()})
			h.Operations[i] = whole.GetOperation()
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		t.Fatal(err)
	}
	for _, op := range h.Operations {
		// The ledger makes the keys of a session's calls; the checker knows them by their arguments.
		if key := keyInArguments.FindString(op.GetArgumentsJson()); !strings.HasPrefix(op.GetIdempotencyKey(), op.GetAttemptId()) {
			op.IdempotencyKey = key
		}
	}
	verified := auditor.CLI(t, "audit", "verify")
	h.Verified, h.Verification = verified.Code == 0, verified.Stdout+verified.Stderr
	h.Texts = map[string]string{"the MCP server's requests": fmt.Sprint(r.far.mcp.Requests()), "the other API's requests": fmt.Sprint(r.far.api.Requests())}
	for _, p := range r.stack.Processes() {
		_, metrics := p.Admin(t, "/metrics")
		h.Texts["the log or metrics of "+p.Name] = p.Log() + metrics
	}
	h.Audit = r.stack.AuditEvents(t, &policyv1.ReadAuditRequest{})

	// The reviewer's own figure stands; the ledger's serves for a grant whose answer was lost.
	for request := (&policyv1.ListStandingApprovalsRequest{IncludeInactive: true, PageSize: 500}); ; {
		page := harness.Ask(t, auditor.Approvals.ListStandingApprovals, request)
		for _, standing := range page.GetStandingApprovals() {
			if _, known := h.Standing[standing.GetId()]; !known {
				h.Standing[standing.GetId()] = standing.GetMaxCalls()
			}
		}
		if request.PageToken = page.GetNextPageToken(); request.PageToken == "" {
			break
		}
	}
}
