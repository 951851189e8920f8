package web

import (
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

type allowPage struct {
	*request
	Op         *corev1.Operation
	Parameters []review.Parameter
}

func (r *request) allowPage() (allowPage, error) {
	op, err := r.operation(r.http.PathValue("id"))
	if err != nil {
		return allowPage{}, err
	}
	parameters, err := review.Parameters(op.GetArgumentsJson())
	return allowPage{r, op, parameters}, err
}

// Pinned reports whether a parameter is ticked. All are at first, which allows the least.
func (p allowPage) Pinned(index int) bool {
	return p.form == nil || slices.Contains(p.form["pin"], strconv.Itoa(index))
}

func showAllow(r *request) error {
	r.under = "/standing"
	page, err := r.allowPage()
	if err != nil {
		return err
	}
	return r.render("allow", page)
}

func grantStanding(r *request) error {
	page, err := r.allowPage()
	if err != nil {
		return err
	}
	calls, err := strconv.ParseInt(strings.TrimSpace(r.Form("calls")), 10, 64)
	if err != nil {
		return fault.Invalid("give the number of calls in digits")
	}
	lasts, err := review.ParseDuration(r.Form("lasts"))
	if err != nil {
		return fault.Invalid("how long it lasts: %v", err)
	}
	schema, err := review.PinSchema(page.Parameters, page.Pinned, r.Form("others") != "")
	if err != nil {
		return err
	}
	op := page.Op
	reply, err := r.approvals.GrantStandingApproval(r.ctx, &policyv1.GrantStandingApprovalRequest{
		Workspace: op.GetWorkspace(), ToolId: op.GetToolId(), DefinitionDigest: op.GetDefinitionDigest(),
		MaxCalls: calls, Ttl: durationpb.New(lasts), ArgumentsSchemaJson: schema, MadeFromOperationId: op.GetId(),
		Note: strings.TrimSpace(r.Form("reason")),
	})
	if err != nil {
		return err
	}
	return r.done(coveredAddress(reply.GetStandingApproval()),
		"Allowed up to %s like this for %s.", review.Count(calls, "new call"), review.Duration(lasts))
}

// coveredAddress returns the sheet of the waiting calls that a standing approval matches.
func coveredAddress(s *policyv1.StandingApproval) string {
	return link("/review", "standing", s.GetId(), "workspace", s.GetWorkspace(), "tool", s.GetToolId())
}

func (r *request) coveredIDs() ([]string, error) {
	req := &policyv1.ListStandingApprovalsRequest{Workspace: r.Query("workspace"), ToolId: r.Query("tool")}
	for {
		found, err := r.approvals.ListStandingApprovals(r.ctx, req)
		if err != nil {
			return nil, err
		}
		for _, s := range found.GetStandingApprovals() {
			if s.GetId() == r.Query("standing") {
				return review.Covered(r.ctx, r.inbox, r.audit, s, maxSheetCalls)
			}
		}
		if req.PageToken = found.GetNextPageToken(); req.GetPageToken() == "" {
			return nil, fault.NotFound("this standing approval has ended, or is not in your workspaces")
		}
	}
}

type standingPage struct {
	*request
	Approvals []*policyv1.StandingApproval
	Next      string
}

// Covered is coveredAddress.
func (standingPage) Covered(s *policyv1.StandingApproval) string { return coveredAddress(s) }

func listStanding(r *request) error {
	found, err := r.approvals.ListStandingApprovals(r.ctx, &policyv1.ListStandingApprovalsRequest{
		Workspace: r.Query("workspace"), ToolId: r.Query("tool"), IncludeInactive: r.Query("ended") != "",
		PageSize: pageSize, PageToken: r.Query("page"),
	})
	if err != nil {
		return err
	}
	return r.render("standing", standingPage{r, found.GetStandingApprovals(), found.GetNextPageToken()})
}

func revokeStanding(r *request) error {
	reply, err := r.approvals.RevokeStandingApproval(r.ctx, &policyv1.RevokeStandingApprovalRequest{
		Workspace: r.Form("workspace"), StandingApprovalId: r.Form("id"), Note: strings.TrimSpace(r.Form("reason")),
	})
	if err != nil {
		return err
	}
	return r.done(r.Here(), "Revoked the standing approval of %s. Calls that it covered wait for a person again.",
		reply.GetStandingApproval().GetToolId())
}
