package mcpserver

import (
	"context"
	"errors"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/budget"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
)

// ErrUnauthorized is the one answer to a token that is malformed, unknown or dead.
var ErrUnauthorized = errors.New("the bearer token is not valid; ask for a new one where this one came from")

// Session is the attempt behind a request. The bridge has one, and a gateway one for each token.
type Session interface {
	// ID tells it from the server's other sessions.
	ID() string
	Options() Options
	// Reserve counts a request against the session's quotas, and opens the accounts for its memory.
	Reserve() (Memory, error)
	// Check returns ErrUnauthorized if the session is over. The server skips it for a call that the ledger has
	// answered with an operation.
	Check(ctx context.Context) error
	// Tools returns its tools for a call, which needs only their names to be current.
	Tools(ctx context.Context) (*Tools, error)
	// Offer returns its tools and skills as they are to be shown.
	Offer(ctx context.Context) (Offer, error)
	// Join returns the uncollected call with this tool and arguments, or else a new one. request names the request
	// for Abandon, and is empty if its client can give up only by hanging up.
	Join(ctx context.Context, t *Tool, arguments tool.Arguments, request string) (Call, error)
	// Abandon notes that a client has given up on a request that another server may hold.
	Abandon(ctx context.Context, request string) error
}

// Options say how a session is served.
type Options struct {
	// Search lists find_tools, describe_tool and call_tool in place of the session's tools.
	Search bool
	// ShortNames lists names of at most MaxShortNameBytes.
	ShortNames bool
	// Wait is how soon a call is answered, as pending if need be. Zero waits for the outcome.
	Wait time.Duration
}

// Offer is what a session's clients can use. Sessions with one manifest can share it.
type Offer struct {
	Tools  *Tools
	Skills *Skills
}

// Call is one request's hold on a call. MCP has no idempotency key, so the same tool and arguments stand for the
// same call until its answer is collected, which is to say written to a client that still wanted it.
//
// Each outcome of Try that is not pending is followed by one Deliver or one Release.
type Call interface {
	// Try sends the call if it is approved and unsent, and returns how it stands. Each error is a *worker.Error.
	Try(ctx context.Context) (Result, error)
	// Wait blocks until another Try would get further.
	Wait(ctx context.Context, op *corev1.Operation) error
	// Deliver hands a final answer over by calling write, and counts it as collected if write reports true. It skips
	// write for a request that was abandoned.
	Deliver(ctx context.Context, write func() bool)
	// Release leaves the answer for a later request.
	Release()
}

// Result is an upstream's answer.
type Result struct {
	worker.Result
	// Note is Lumen's own remark to the agent, if it has one.
	Note string
}

// Memory is the accounts that a request's bytes are charged to.
type Memory []*budget.Account

// charge takes n bytes from every account, or from none.
func (m Memory) charge(n int64) error {
	for i, account := range m {
		if err := account.Charge(n); err != nil {
			for _, charged := range m[:i] {
				charged.Refund(n)
			}
			return err
		}
	}
	return nil
}

func (m Memory) close() {
	for _, account := range m {
		account.Close()
	}
}
