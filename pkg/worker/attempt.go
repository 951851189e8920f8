package worker

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lumen/lumen/internal/platform/backoff"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Attempt is one run of an agent. It is safe for concurrent use, and printing
// or logging it never shows its capability.
type Attempt struct {
	client *Client
	id     string
	// grant holds the capability. Behind an atomic pointer, reflection sees only
	// an address.
	grant atomic.Pointer[policyv1.StartAttemptResponse]
	life  context.Context
	stop  context.CancelCauseFunc

	// mu orders restarts, and guards file.
	mu   sync.Mutex
	file string
}

func (c *Client) attempt(started *policyv1.StartAttemptResponse, file string) *Attempt {
	a := &Attempt{client: c, id: started.GetAttempt().GetId(), file: file}
	a.grant.Store(started)
	a.life, a.stop = context.WithCancelCause(c.life)
	return a
}

// ID returns the attempt's ID, which is no secret.
func (a *Attempt) ID() string { return a.id }

func (a *Attempt) String() string { return "attempt " + a.id }

// Status is how an attempt stands.
type Status struct {
	// Options are what it was composed with, defaults filled in.
	Options
	// CallsUsed is how much of the budget it has spent.
	CallsUsed int64
	// Deadline is when it expires.
	Deadline time.Time
	// Outdated says that an attempt composed now would have other tools or skills.
	Outdated bool
}

// Status asks policy how the attempt stands. If the error is ErrStopped, the
// Status is the attempt's final one.
func (a *Attempt) Status(ctx context.Context) (Status, error) {
	renewed, err := a.renew(ctx)
	record := renewed.GetAttempt()
	if errors.Is(err, ErrStopped) {
		c := a.client
		final, getErr := invoke(ctx, c, c.services.Attempts.GetAttempt, &policyv1.GetAttemptRequest{Workspace: c.workspace, AttemptId: a.id})
		if getErr != nil {
			return Status{}, getErr
		}
		record = final.GetAttempt()
	} else if err != nil {
		return Status{}, err
	}
	deadline := record.GetDeadline().AsTime()
	return Status{
		Options: Options{
			OnBehalfOf: record.GetOnBehalfOf(), Task: record.GetTask(), Budget: record.GetBudget(),
			Timeout: deadline.Sub(record.GetCreateTime().AsTime()).Round(time.Millisecond), Planning: record.GetPlanning(),
		},
		CallsUsed: record.GetCallsUsed(), Deadline: deadline, Outdated: renewed.GetManifestOutdated(),
	}, err
}

// Done is closed once the attempt is known to have stopped. A cancellation from
// elsewhere is noticed at the next call or renewal.
func (a *Attempt) Done() <-chan struct{} { return a.life.Done() }

// Err is nil until Done is closed, and then an ErrStopped that says why.
func (a *Attempt) Err() error { return context.Cause(a.life) }

// End closes the attempt. Calls in flight may finish; unsent ones are cancelled.
func (a *Attempt) End(ctx context.Context) error {
	// Renewal stops even if policy cannot be told, so that the capability lapses.
	defer a.stop(stopped(corev1.Reason_REASON_ATTEMPT_ENDED, "the attempt has ended; start another"))
	return a.client.End(ctx, a.id)
}

// Cancel is like End, but also stops the calls in flight. The note goes to the
// audit log.
func (a *Attempt) Cancel(ctx context.Context, note string) error {
	defer a.stop(stopped(corev1.Reason_REASON_ATTEMPT_CANCELLED, "the attempt was cancelled; start another"))
	return a.client.Cancel(ctx, a.id, note)
}

// keepFresh renews at a third of the capability's life, so that two renewals in
// a row can fail without harm.
func (a *Attempt) keepFresh(ttl time.Duration) {
	for backoff.Sleep(a.life, max(ttl/3, 50*time.Millisecond)) {
		ctx, cancel := context.WithTimeout(a.life, max(ttl/3, 5*time.Second))
		if renewed, err := a.renew(ctx); err == nil {
			ttl = renewed.GetCapabilityTtl().AsDuration()
		}
		cancel()
	}
}

func (a *Attempt) renew(ctx context.Context) (renewed *policyv1.RenewCapabilityResponse, err error) {
	c := a.client
	err = a.authorized(ctx, func(capability string) (err error) {
		renewed, err = c.services.Attempts.RenewCapability(ctx, &policyv1.RenewCapabilityRequest{Workspace: c.workspace, Capability: capability})
		return err
	})
	return renewed, err
}

// authorized makes an RPC that presents the capability. It returns nil or an *Error.
func (a *Attempt) authorized(ctx context.Context, rpc func(capability string) error) error {
	for restarted := false; ; restarted = true {
		var used *policyv1.StartAttemptResponse
		err := a.client.retry(ctx, func() error {
			used = a.grant.Load()
			return rpc(used.GetCapability())
		})
		e, failed := errors.AsType[*Error](err)
		if !failed {
			return err
		}
		if !restarted && (e.Reason == corev1.Reason_REASON_CAPABILITY_EXPIRED || e.Reason == corev1.Reason_REASON_CAPABILITY_INVALID) {
			if err = a.replace(ctx, used, e); err == nil {
				continue
			}
		}
		if errors.Is(err, ErrStopped) {
			a.stop(err)
		}
		return err
	}
}

// replace finds a successor for a capability that policy refused. One that only
// lapsed, during an outage or a laptop's sleep, is still the newest, so the
// attempt starts again. One that was superseded means that another process has
// taken the attempt over, and it is not taken back.
func (a *Attempt) replace(ctx context.Context, used *policyv1.StartAttemptResponse, refusal *Error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.grant.Load() != used || a.adoptSaved(used) {
		return nil
	}
	if refusal.Reason != corev1.Reason_REASON_CAPABILITY_EXPIRED {
		return refusal
	}
	if err := a.Err(); err != nil {
		return err
	}
	c := a.client
	// Were the caller to abandon this start, its capability would be lost and the
	// old one superseded.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	started, err := c.start(ctx, a.id)
	if err != nil {
		return err
	}
	a.grant.Store(started)
	if a.file != "" {
		if err := writeGrant(a.file, started); err != nil {
			return &Error{Outcome: ErrUnavailable, Message: err.Error(), cause: err}
		}
	}
	return nil
}
