package server

import (
	"context"
	"regexp"

	"connectrpc.com/connect"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
)

// maxLeftNamed is how many of an attempt's calls an erasure names as left.
const maxLeftNamed = 1000

// Erase implements SealService.
func (s *Server) Erase(ctx context.Context, req *policyv1.EraseRequest, stream *connect.ServerStream[policyv1.EraseResponse]) error {
	scope, err := scopeOf(ctx, req)
	if err = firstError(err, checkErasure(req)); err == nil {
		err = explain(s.Audit.Erase(ctx, audit.Erasure{
			Scope: scope, OnBehalfOf: req.GetOnBehalfOf(), OperationID: req.GetOperationId(),
			Operator: access.CallerOf(ctx).ID, Note: req.GetNote(), Confirmed: req.GetConfirm(),
		}, func(a audit.Erased) error {
			return stream.Send(&policyv1.EraseResponse{
				Workspace: a.Workspace, AttemptId: a.AttemptID, Operations: a.Operations, Events: a.Events,
				AttemptErased: a.Whole, AttemptOpen: a.Open && a.AttemptID != "",
				LeftOperationIds:   a.Left[:min(len(a.Left), maxLeftNamed)],
				StandingApprovalId: a.StandingID, StandingApprovalActive: a.Open && a.StandingID != "",
			})
		}))
	}
	if err != nil {
		s.auditRefusal(ctx, stream.Conn().Spec(), req, err)
	}
	return err
}

func checkErasure(req *policyv1.EraseRequest) error {
	name := req.GetOnBehalfOf()
	if (name == "") == (req.GetOperationId() == "") {
		return fault.Invalid("an erasure names an end user or an operation, and not both")
	}
	err := firstError(checkText("on_behalf_of", name, maxOnBehalfOf), checkText("operation_id", req.GetOperationId(), maxName), requireNote(req.GetNote()))
	if err == nil && name != "" && holdsWord(req.GetNote(), name) {
		return fault.Invalid("the reason stays on record, so it must not hold the end user's name; give a ticket's number instead")
	}
	return err
}

// holdsWord reports whether text has the word, in any case, other than as part of a longer one.
func holdsWord(text, word string) bool {
	found, _ := regexp.MatchString(`(?i)(^|[^\pL\pN])`+regexp.QuoteMeta(word)+`($|[^\pL\pN])`, text)
	return found
}
