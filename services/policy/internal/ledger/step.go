package ledger

import (
	"context"
	"time"

	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
)

const (
	// admissionPatience and outcomePatience are how long a step is delayed before its answer is BUSY.
	admissionPatience = 8 * time.Second
	outcomePatience   = 30 * time.Second
)

// Step is one Check, Begin or Finish on its way to a commit.
type Step struct {
	// Admission is set, or else Outcome.
	Admission *Admission
	Outcome   *Outcome
	// Caller ends when no answer can reach the adapter. It carries the step's account of memory.
	Caller context.Context
	// Done is called once, and must not wait.
	Done func(Reply)

	submitted, deadline time.Time
	pause               backoff.Backoff
}

// Reply is a step's last Answer, which has no Delay.
type Reply struct {
	Answer
	// At is the database's time of the judgement, which began after the step had waited for Waited.
	At     time.Time
	Waited time.Duration
}

func (s *Step) workspace() string {
	if s.Admission != nil {
		return s.Admission.Workspace
	}
	return s.Outcome.Workspace
}

func (s *Step) answer() Answer {
	if s.Admission != nil {
		return s.Admission.Answer
	}
	return s.Outcome.Answer
}

// Bytes returns the size of the step's arguments or result.
func (s *Step) Bytes() int {
	if s.Admission != nil {
		return len(s.Admission.Arguments)
	}
	return len(s.Outcome.Result)
}

func (s *Step) patience() time.Duration {
	if s.Admission != nil {
		return admissionPatience
	}
	return outcomePatience
}

func (s *Step) refuse(why *fault.Error) { s.Done(Reply{Answer: Answer{Refusal: why}}) }

// tooLate is the refusal of a step that was delayed until its deadline. It has changed nothing.
func tooLate(workspace string) *fault.Error {
	return budget.Busy(time.Second, "policy is busy with other work of workspace %s", workspace)
}

// dropped answers a step that is no longer worth a commit, and reports whether it did.
func (s *Step) dropped(now time.Time) bool {
	switch {
	case s.Admission != nil && s.Caller.Err() != nil:
		// A Begin that nobody hears of would only have to be given up.
		s.refuse(fault.From(context.Canceled))
	case now.After(s.deadline):
		s.refuse(tooLate(s.workspace()))
	default:
		return false
	}
	return true
}
