package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/platform/access"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/signin"
)

// IssueSignInLink implements SignInService.
func (s *Server) IssueSignInLink(ctx context.Context, _ *policyv1.IssueSignInLinkRequest) (*policyv1.IssueSignInLinkResponse, error) {
	token, expires, err := signin.New(s.DB, s.Audit).Issue(ctx, access.CallerOf(ctx).ID)
	return &policyv1.IssueSignInLinkResponse{Token: token, ExpireTime: timestamppb.New(expires)}, err
}

// SpendSignInLink implements SignInService.
func (s *Server) SpendSignInLink(ctx context.Context, req *policyv1.SpendSignInLinkRequest) (*policyv1.SpendSignInLinkResponse, error) {
	identity, err := signin.New(s.DB, s.Audit).Spend(ctx, access.CallerOf(ctx).ID, req.GetToken())
	return &policyv1.SpendSignInLinkResponse{Identity: identity}, err
}
