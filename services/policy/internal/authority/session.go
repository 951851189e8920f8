package authority

import (
	"context"
	"strconv"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

const tokenReplaced audit.Action = "attempt.token_replaced"

// SessionOptions say how a gateway presents a session. Their JSON form is
// stored, and a nil field stands for the gateway's default.
type SessionOptions struct {
	Search           bool   `json:"search,omitempty"`
	WaitMilliseconds *int64 `json:"wait_ms,omitempty"`
	ShortNames       *bool  `json:"short_names,omitempty"`
}

// Handout is a session's attempt, and what its sandbox is given.
type Handout struct {
	Attempt    *rule.Attempt
	URL, Token string
}

func (s *Store) newHandout() (Handout, error) {
	if s.config.GatewayURL == "" {
		return Handout{}, fault.Invalid("this deployment has no gateway, so it opens no sessions; " +
			"an operator runs lumen-gateway, and gives policy its address with --gateway-url")
	}
	return Handout{URL: s.config.GatewayURL, Token: tool.NewSessionToken()}, nil
}

// OpenSession composes and starts an attempt whose secret is a session's token.
func (s *Store) OpenSession(ctx context.Context, r Request, options SessionOptions) (Handout, error) {
	out, err := s.newHandout()
	if err != nil {
		return out, err
	}
	out.Attempt, err = s.compose(ctx, r, func(t *tx, a *rule.Attempt, frozen frozenWorkspace) error {
		if _, err := t.Exec(ctx, "UPDATE attempts SET session_options = $2 WHERE id = $1", a.ID, options); err != nil {
			return err
		}
		a.NextGeneration(a.Deadline)
		t.auditAttempt(a, audit.AttemptStarted, map[string]string{
			"generation": number(a.Generation), "tools": strconv.Itoa(len(frozen.Tools)), "session": "true",
		})
		return t.saveGeneration(ctx, a, ledger.HashSessionToken(out.Token))
	})
	return out, err
}

// ReplaceSessionToken raises a session's generation and issues the one token that is good for it.
func (s *Store) ReplaceSessionToken(ctx context.Context, caller access.Caller, workspace, id string) (Handout, error) {
	out, err := s.newHandout()
	if err != nil {
		return out, err
	}
	// A suspension does not stop this: a leaked token must not work again after it.
	err = s.change(ctx, caller.ID, workspace, func(t *tx) error {
		a, err := attemptIn(ctx, t, caller, workspace, id)
		if err != nil {
			return err
		}
		if why := a.Over(t.Now); why != nil {
			return why
		}
		var isSession bool
		err = t.QueryRow(ctx, "SELECT session_options IS NOT NULL FROM attempts WHERE id = $1", a.ID).Scan(&isSession)
		if err != nil {
			return err
		}
		if !isSession {
			return fault.New(corev1.Reason_REASON_WRONG_STATE, "attempt %s is no session, so it has no token; open a session", a.ID)
		}
		out.Attempt = a
		a.NextGeneration(a.Deadline)
		t.auditAttempt(a, tokenReplaced, map[string]string{"generation": number(a.Generation)})
		return t.saveGeneration(ctx, a, ledger.HashSessionToken(out.Token))
	})
	return out, err
}

// Session returns the running attempt whose token this is, or nil. Whether its
// worker still has access is the caller's to check.
func (s *Store) Session(ctx context.Context, token string) (a *rule.Attempt, options SessionOptions, err error) {
	hash := ledger.HashSessionToken(token)
	found, err := ledger.AttemptsWhere(ctx, s.db.Pool,
		" WHERE a.capability_hash = $1 AND a.state = 'RUNNING' AND a.deadline > now()", hash[:])
	if err != nil || len(found) == 0 {
		return nil, options, err
	}
	err = s.db.Pool.QueryRow(ctx, "SELECT session_options FROM attempts WHERE id = $1", found[0].ID).Scan(&options)
	return found[0], options, err
}
