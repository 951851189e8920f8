package approvalcmd

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

func call(id string, state corev1.OperationState) *corev1.Operation {
	return &corev1.Operation{Id: id, State: state}
}

const denied = corev1.OperationState_OPERATION_STATE_DENIED

func TestKeysAlreadyOnTheirWayDoNothingToANewCall(t *testing.T) {
	var d desk
	now := time.Now()
	d.observe(call("one", awaiting), now)
	d.drawn(true, now)
	for _, key := range slices.Repeat([]string{"a", "\r"}, 20) {
		now = now.Add(settleTime / 2)
		if d.press(key, now).decide != nil {
			t.Fatal("held keys approved a call that had just appeared")
		}
	}
	now = now.Add(settleTime)
	if d.press("a\r", now).decide != nil || d.mode != choosing {
		t.Fatal("pasted text acted as keys")
	}
	d.press("a", now)
	if got := d.press("okk\x7f\r", now).decide; got == nil || *got != (decision{got.op, true, "ok"}) || got.op.GetId() != "one" {
		t.Fatalf("deliberate keys gave %+v", got)
	}
}

func TestADenialNeedsAReason(t *testing.T) {
	var d desk
	d.observe(call("one", awaiting), time.Time{})
	d.drawn(true, time.Time{})
	d.press("d", time.Now())
	if d.press(" \r", time.Now()).decide != nil {
		t.Fatal("denied with no reason")
	}
	if got := d.press("no\r", time.Now()).decide; got == nil || got.approve || got.reason != "no" {
		t.Fatalf("got %+v", got)
	}
}

func TestADecisionIsAlwaysForTheCallThatWasRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var d desk
		var now, shownAt time.Time
		var shown *corev1.Operation
		gone, pagesLeft := false, 0
		for range 200 {
			now = now.Add(rapid.SampledFrom([]time.Duration{time.Millisecond, time.Second}).Draw(t, "pause"))
			var s step
			if rapid.IntRange(0, 3).Draw(t, "event") == 0 {
				op := call(rapid.SampledFrom([]string{"x", "y", "z"}).Draw(t, "id"), rapid.SampledFrom([]corev1.OperationState{awaiting, denied}).Draw(t, "state"))
				wasIdle := d.mode == idle
				gone = gone || op.GetId() == shown.GetId()
				if s = d.observe(op, now); s.show != nil && !wasIdle {
					t.Fatal("a call replaced another without a key")
				}
			} else {
				s = d.press(rapid.SampledFrom([]string{"a", "d", "s", " ", "\r", "\x1b"}).Draw(t, "key"), now)
			}
			if s.decide != nil {
				if s.decide.op != shown || gone || pagesLeft > 0 || now.Sub(shownAt) < settleTime {
					t.Fatalf("decided %v; on the screen is %v (gone: %v, pages left: %d)", s.decide.op, shown, gone, pagesLeft)
				}
				s = d.next(now)
			}
			if s.show != nil {
				shown, gone, pagesLeft, s.turn = s.show, false, rapid.IntRange(1, 3).Draw(t, "pages"), forward
			}
			if s.turn == forward && pagesLeft > 0 {
				pagesLeft, shownAt = pagesLeft-1, now
				d.drawn(pagesLeft == 0, now)
			}
		}
	})
}
