package bridge

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lumen/lumen/internal/call/mcpserver"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
)

const (
	checkInterval = 2 * time.Second
	// An attempt is replaced in the last fifth of its time, or its last minutes.
	marginDivisor = 5
	maxMargin     = 5 * time.Minute
)

// run is one attempt as the bridge serves it.
type run struct {
	id string
	// attempt is nil for one that an earlier bridge replaced, and that is over.
	attempt *worker.Attempt
	offer   mcpserver.Offer
	keys    *keyring
	// used says that it was resumed, or has made a call. The bridge's mu guards it.
	used bool
}

// begin resumes the attempt id, or starts a new one if id is empty.
func (b *Bridge) begin(ctx context.Context, id string, options worker.Options) (r *run, err error) {
	r = &run{used: id != ""}
	if id == "" {
		r.attempt, err = b.config.Client.Start(ctx, options)
	} else {
		r.attempt, err = b.config.Client.Resume(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	r.id, r.offer.Skills = r.attempt.ID(), mcpserver.NewSkills(r.attempt.Skills(), b.config.Client.ReadSkillFiles)
	r.offer.Tools, err = mcpserver.NewTools(r.attempt.Tools())
	if err == nil {
		err = b.config.Materialize(ctx, r.attempt)
	}
	if err == nil {
		r.keys, err = openKeyring(b.config.StateDir, r.id)
	}
	if err != nil && id == "" {
		// The cause may be that ctx has ended.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
		defer cancel()
		err = errors.Join(err, r.attempt.End(ctx))
	}
	return r, err
}

// inherit takes up the uncollected calls of the attempts that a resumed one had replaced.
func (b *Bridge) inherit(ctx context.Context) error {
	for _, id := range b.current.keys.earlier {
		keys, err := openKeyring(b.config.StateDir, id)
		if err != nil {
			return err
		}
		// Once it is over, a call that it has not sent never will be.
		if err := b.config.Client.End(ctx, id); errors.Is(err, worker.ErrUnavailable) {
			return err
		}
		b.retired = append(b.retired, &run{id: id, keys: keys})
	}
	return nil
}

// publish makes next the current attempt.
func (b *Bridge) publish(next *run) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	retired := append(slices.Clip(b.retired), b.current)
	for _, r := range retired {
		if err := next.keys.follows(r.id); err != nil {
			return err
		}
	}
	b.current, b.retired = next, retired
	b.announce(next)
	b.server.Changed()
	return nil
}

// end ends an attempt. The keys of its uncollected calls stay, for a bridge that resumes its successor.
func (b *Bridge) end(ctx context.Context, r *run) {
	var err error
	if r.attempt != nil {
		err = r.attempt.End(ctx)
	}
	if r.keys.empty() {
		err = errors.Join(err, r.keys.discard(), b.active().keys.forget(r.id))
	}
	if err != nil {
		b.config.Log.Warn("cannot end an attempt; it will expire", "attempt", r.id, "error", err)
	}
}

// action is what an attempt's status calls for.
type action int

const (
	stay action = iota
	roll
	// halt is for an attempt that someone stopped on purpose.
	halt
)

// actionFor never lets a rollover get round a cancellation or a spent budget. err
// is what Attempt.Status returned.
func actionFor(status worker.Status, err error, now time.Time) action {
	switch {
	case errors.Is(err, worker.ErrStopped) && !ranOutOfTime(err):
		return halt
	case err != nil && !ranOutOfTime(err), status.CallsUsed >= status.Budget:
		return stay
	case err != nil, status.Outdated, status.Deadline.Sub(now) < min(status.Timeout/marginDivisor, maxMargin):
		return roll
	}
	return stay
}

func ranOutOfTime(err error) bool {
	e, ok := errors.AsType[*worker.Error](err)
	return ok && e.Outcome == worker.ErrStopped && e.Reason == corev1.Reason_REASON_ATTEMPT_EXPIRED
}

// outlives reports whether the bridge goes on after r has run out of time.
func (b *Bridge) outlives(r *run) bool {
	if !b.config.Rollover || r != b.active() {
		return b.config.Rollover
	}
	status, err := r.attempt.Status(b.serving)
	return actionFor(status, err, time.Now()) == roll
}

func (b *Bridge) supervise() {
	defer close(b.supervised)
	var tick <-chan time.Time
	var stopped <-chan struct{}
	if b.config.Rollover {
		tick = time.Tick(checkInterval)
	} else {
		stopped = b.active().attempt.Done()
	}
	for {
		var why error
		select {
		case <-b.serving.Done():
			return
		case <-stopped:
			why = b.active().attempt.Err()
		case <-tick:
			why = b.check(b.serving)
		}
		if why != nil {
			b.config.Log.Warn("no further call will be sent; start the bridge again for a new attempt", "cause", why)
			return
		}
	}
}

// check rolls over if it is time to. An error means that the bridge has halted.
func (b *Bridge) check(ctx context.Context) error {
	if err := b.sweep(ctx); err != nil {
		return err
	}
	current := b.active()
	status, err := current.attempt.Status(ctx)
	switch actionFor(status, err, time.Now()) {
	case halt:
		return b.halt(ctx, err)
	case stay:
		if ranOutOfTime(err) {
			return err
		}
		return nil
	}
	next, err := b.begin(ctx, "", status.Options)
	if err != nil {
		b.config.Log.Warn("cannot roll over yet", "error", err)
		return nil
	}
	// The old attempt may have been cancelled or spent while the new one started.
	if status, err = current.attempt.Status(ctx); actionFor(status, err, status.Deadline) != roll {
		b.end(ctx, next)
		return nil
	}
	if err := b.publish(next); err != nil {
		b.config.Log.Warn("cannot roll over yet", "error", err)
		b.end(ctx, next)
		return nil
	}
	return b.sweep(ctx)
}

// sweep ends each replaced attempt once its calls have been collected. Until
// then, cancelling it counts as cancelling the bridge's work, and its keys outlast
// its deadline: without them, a repeat of its call would be sent as a new one.
func (b *Bridge) sweep(ctx context.Context) error {
	b.mu.Lock()
	retired := slices.Clone(b.retired)
	b.mu.Unlock()
	for _, r := range retired {
		var status worker.Status
		var err error
		if r.attempt != nil && !ranOutOfTime(r.attempt.Err()) {
			status, err = r.attempt.Status(ctx)
		}
		if actionFor(status, err, time.Now()) == halt {
			return b.halt(ctx, err)
		}
		if (err == nil || ranOutOfTime(err)) && r.keys.empty() {
			b.mu.Lock()
			b.retired = slices.DeleteFunc(b.retired, func(other *run) bool { return other == r })
			b.mu.Unlock()
			b.end(ctx, r)
		}
	}
	return nil
}

// halt stops the bridge's other attempts, because one was stopped on purpose.
// If policy cannot be told, it returns nil, and the next check tries again.
func (b *Bridge) halt(ctx context.Context, why error) error {
	b.mu.Lock()
	runs := append(slices.Clone(b.retired), b.current)
	b.mu.Unlock()
	for _, r := range runs {
		// One that has stopped already may now belong to a bridge that resumed it.
		if r.attempt == nil || r.attempt.Err() != nil {
			continue
		}
		if err := b.config.Client.Cancel(ctx, r.attempt.ID(), "another attempt of the same bridge was stopped"); errors.Is(err, worker.ErrUnavailable) {
			return nil
		}
	}
	return why
}
