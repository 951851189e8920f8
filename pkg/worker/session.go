package worker

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// SessionOptions describe a session's attempt, and how the gateway presents it.
type SessionOptions struct {
	Options
	// Search lists three small tools that find, describe and call the others.
	Search bool
	// Wait is how soon a call is answered, as pending if need be; zero waits for its outcome. If nil, the gateway decides.
	Wait *time.Duration
	// ShortNames lists names of at most 48 characters. If nil, the gateway decides.
	ShortNames *bool
}

// Session is an attempt that a sandbox uses through the gateway. Hand the sandbox its URL and Token. Nothing needs
// renewing, and the worker need not stay running. [Client.End] and [Client.Cancel] stop it.
type Session struct {
	AttemptID string
	// URL is the gateway's MCP endpoint.
	URL string
	// Token is the bearer token, which Lumen cannot give again.
	Token string
	// Deadline is when the attempt and its token expire.
	Deadline time.Time
}

// String leaves the token out.
func (s Session) String() string { return "session " + s.AttemptID }

// OpenSession starts an attempt for the gateway to serve, in one RPC.
func (c *Client) OpenSession(ctx context.Context, options SessionOptions) (Session, error) {
	request := &policyv1.OpenSessionRequest{
		Workspace: c.workspace, Planning: options.Planning, Budget: options.Budget, Timeout: options.timeout(),
		OnBehalfOf: options.OnBehalfOf, Task: options.Task,
		Options: &policyv1.SessionOptions{Search: options.Search, ShortNames: options.ShortNames},
	}
	if options.Wait != nil {
		request.Options.Wait = durationpb.New(*options.Wait)
	}
	// A repeat may leave a session behind, whose token nobody has.
	return session(invoke(ctx, c, c.services.Sessions.OpenSession, request))
}

// ReplaceSessionToken gives a session a new token, and kills the old one. Its budget and its open calls stay.
func (c *Client) ReplaceSessionToken(ctx context.Context, attemptID string) (Session, error) {
	request := &policyv1.ReplaceSessionTokenRequest{Workspace: c.workspace, AttemptId: attemptID}
	return session(invoke(ctx, c, c.services.Sessions.ReplaceSessionToken, request))
}

type issuedToken interface {
	GetAttempt() *policyv1.Attempt
	GetUrl() string
	GetToken() string
}

func session(issued issuedToken, err error) (Session, error) {
	if err != nil {
		return Session{}, err
	}
	attempt := issued.GetAttempt()
	return Session{AttemptID: attempt.GetId(), URL: issued.GetUrl(), Token: issued.GetToken(), Deadline: attempt.GetDeadline().AsTime()}, nil
}
