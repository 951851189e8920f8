package server

import (
	"context"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/paging"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/pkg/gen/lumen/policy/v1/policyv1connect"
	"github.com/lumen/lumen/services/policy/internal/inbox"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

const maxWaitingIDs = 500

// registerReview serves what the console needs beside the other services.
func (s *Server) registerReview(options []connect.HandlerOption) {
	s.srv.Handle(policyv1connect.NewInboxServiceHandler(s, options...))
	s.srv.Handle(policyv1connect.NewSignInServiceHandler(s, options...))
}

func (s *Server) inbox() inbox.Inbox { return inbox.New(s.DB, s.Audit) }

type waitingRequest interface {
	scoped
	paging.Request
	GetFilter() *policyv1.WaitingFilter
}

func waitingQuery(ctx context.Context, req waitingRequest) (inbox.Query, paging.Page, error) {
	f := req.GetFilter()
	scope, err := scopeOf(ctx, req)
	page, pageErr := paging.Parse(req, 1)
	q := inbox.Query{Scope: scope, ToolID: f.GetToolId(), OnBehalfOf: f.GetOnBehalfOf(), IDs: f.GetOperationIds()}
	if f.GetSince() != nil {
		q.Since = new(f.GetSince().AsTime())
	}
	if f.GetUntil() != nil {
		q.Until = new(f.GetUntil().AsTime())
	}
	if err == nil && len(q.IDs) > maxWaitingIDs {
		err = fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED, "the filter names %d operations; ask for at most %d at a time",
			len(q.IDs), maxWaitingIDs)
	}
	return q, page, firstError(err, pageErr, checkTime("since", f.GetSince()), checkTime("until", f.GetUntil()))
}

func waitingMessage(call inbox.Call) *policyv1.WaitingCall {
	m := &policyv1.WaitingCall{Operation: operationMessage(call.Record), ArgumentsBytes: call.ArgumentsBytes}
	if call.ArgumentsBytes > inbox.GlimpseBytes {
		m.ArgumentsStart, m.Operation.ArgumentsJson = m.GetOperation().GetArgumentsJson(), ""
	}
	return m
}

// ListWaiting implements InboxService.
func (s *Server) ListWaiting(ctx context.Context, req *policyv1.ListWaitingRequest) (*policyv1.ListWaitingResponse, error) {
	q, page, err := waitingQuery(ctx, req)
	if err != nil {
		return nil, err
	}
	found, err := s.inbox().List(ctx, q, page)
	return &policyv1.ListWaitingResponse{
		Calls: pg.Column(found.Items, waitingMessage), NextPageToken: found.Next, Total: found.Total,
	}, err
}

// GroupWaiting implements InboxService.
func (s *Server) GroupWaiting(ctx context.Context, req *policyv1.GroupWaitingRequest) (*policyv1.GroupWaitingResponse, error) {
	q, page, err := waitingQuery(ctx, req)
	if err != nil {
		return nil, err
	}
	by, known := map[policyv1.WaitingKey]inbox.Key{
		policyv1.WaitingKey_WAITING_KEY_WORKSPACE: inbox.ByWorkspace,
		policyv1.WaitingKey_WAITING_KEY_TOOL:      inbox.ByTool,
		policyv1.WaitingKey_WAITING_KEY_END_USER:  inbox.ByEndUser,
	}[req.GetBy()]
	if !known {
		return nil, fault.Invalid("say what to group by: workspace, tool or end user")
	}
	found, err := s.inbox().Groups(ctx, q, by, page)
	groups := pg.Column(found.Items, func(g *inbox.Group) *policyv1.WaitingGroup {
		return &policyv1.WaitingGroup{Key: g.Key, Count: g.Count, Oldest: pg.Column(g.Oldest, waitingMessage)}
	})
	return &policyv1.GroupWaitingResponse{Groups: groups, NextPageToken: found.Next, Total: found.Total}, err
}

// CountOutcomes implements InboxService.
func (s *Server) CountOutcomes(ctx context.Context, req *policyv1.CountOutcomesRequest) (*policyv1.CountOutcomesResponse, error) {
	scope, err := scopeOf(ctx, req)
	if err := firstError(err, checkTime("since", req.GetSince())); err != nil {
		return nil, err
	}
	hours, err := s.inbox().Outcomes(ctx, scope, req.GetSince().AsTime())
	return &policyv1.CountOutcomesResponse{Counts: pg.Column(hours, func(o inbox.Outcomes) *policyv1.OutcomeCount {
		return &policyv1.OutcomeCount{
			Hour: timestamppb.New(o.Hour), Succeeded: o.Succeeded, Failed: o.Failed, Unsent: o.Unsent, Ambiguous: o.Ambiguous,
		}
	})}, err
}
