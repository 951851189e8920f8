package approvalcmd

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const (
	// settleTime is how long a call is on the screen before keys act on it.
	settleTime     = 700 * time.Millisecond
	maxReasonBytes = 1000
)

const (
	keyInterrupt = '\x03'
	keyEndOfFile = '\x04'
	keyEscape    = '\x1b'
	keyDelete    = '\x7f'
)

type mode int

const (
	idle      mode = iota // nothing is shown
	choosing              // a call is shown
	approving             // a reason is being typed
	denying
	paused // the shown call went away, and the reviewer has not moved on
)

// desk decides which call the keyboard acts on. A call is shown only to an idle
// desk or after the reviewer's own key, and a decision takes two keys, so none
// lands on a call that slid in under the first. A call that is longer than the
// screen takes no decision until its end has been shown.
type desk struct {
	mode    mode
	current *corev1.Operation
	queue   []*corev1.Operation
	// withdrawn says that current went away while its reason was being typed.
	withdrawn bool
	reason    string
	armed     time.Time
	// unread says that the end of current has not been on the screen.
	unread bool
}

// step is what the terminal must do after an event.
type step struct {
	note   string
	show   *corev1.Operation
	turn   turn
	decide *decision
	quit   bool
}

type decision struct {
	op      *corev1.Operation
	approve bool
	reason  string
}

func (d *desk) observe(op *corev1.Operation, now time.Time) step {
	d.queue = slices.DeleteFunc(d.queue, func(queued *corev1.Operation) bool { return queued.GetId() == op.GetId() })
	waits := op.GetState() == awaiting
	if d.current.GetId() != op.GetId() {
		if waits {
			d.queue = append(d.queue, op)
		}
		if d.mode == idle {
			return d.next(now)
		}
		return step{}
	}
	note := op.GetId() + " no longer waits: it is " + review.Enum(op.GetState()) + "."
	if waits {
		note = op.GetId() + " has changed; read it again."
		d.queue = slices.Insert(d.queue, 0, op)
	}
	if d.withdrawn = true; d.mode == choosing {
		d.pause()
	}
	return step{note: note}
}

func (d *desk) pause() { d.mode, d.current = paused, nil }

// putBack returns a call whose decision failed to the head of the queue.
func (d *desk) putBack(op *corev1.Operation) {
	if op.GetState() == awaiting {
		d.queue = slices.Insert(d.queue, 0, op)
	}
}

func (d *desk) next(now time.Time) step {
	if len(d.queue) == 0 {
		d.mode, d.current = idle, nil
		return step{}
	}
	d.mode, d.current, d.queue = choosing, d.queue[0], d.queue[1:]
	d.withdrawn, d.unread, d.armed = false, true, now.Add(settleTime)
	return step{show: d.current}
}

// drawn takes the news that a page is on the screen. Keys typed while it was
// being drawn decide nothing.
func (d *desk) drawn(atEnd bool, now time.Time) {
	if d.unread {
		d.unread, d.armed = !atEnd, now.Add(settleTime)
	}
}

// press takes what one read of the keyboard gave.
func (d *desk) press(keys string, now time.Time) step {
	switch {
	case strings.ContainsAny(keys, string([]rune{keyInterrupt, keyEndOfFile})):
		return step{quit: true}
	case d.mode == choosing && turnOf(keys) != stay:
		return step{turn: turnOf(keys)}
	case len(keys) > 1 && keys[0] == keyEscape: // an arrow or a function key
		return step{}
	case d.mode == approving || d.mode == denying:
		return d.write(keys)
	case keys == "q":
		return step{quit: true}
	case d.mode == paused && keys == " ":
		return d.next(now)
	case d.mode != choosing:
		return step{}
	case now.Before(d.armed):
		// A held key keeps the desk disarmed.
		d.armed = now.Add(settleTime)
		return step{}
	}
	if d.unread && (keys == "a" || keys == "d") {
		return step{note: "Read to the end of " + subject(d.current) + " first: Space shows the next page."}
	}
	call := d.current.GetId() + ", " + subject(d.current)
	switch keys {
	case "a":
		d.mode, d.reason = approving, ""
		return step{note: "Approve " + call + "? Enter confirms, Esc goes back."}
	case "d":
		d.mode, d.reason = denying, ""
		return step{note: "Deny " + call + "? Enter confirms, Esc goes back."}
	case "s":
		d.queue = append(d.queue, d.current)
		return d.next(now)
	}
	return step{}
}

// write edits the reason. Keys after the one that ends it are dropped.
func (d *desk) write(keys string) step {
	for _, key := range keys {
		enter := key == '\r' || key == '\n'
		switch {
		case (enter || key == keyEscape) && d.withdrawn:
			d.pause()
			return step{note: "Nothing was decided."}
		case key == keyEscape:
			d.mode = choosing
			return step{}
		case enter && d.mode == denying && strings.TrimSpace(d.reason) == "":
			return step{note: "A denial needs a reason, which the worker is told."}
		case enter:
			decided := &decision{d.current, d.mode == approving, strings.TrimSpace(d.reason)}
			d.pause()
			return step{decide: decided}
		case key == keyDelete || key == '\b':
			_, size := utf8.DecodeLastRuneInString(d.reason)
			d.reason = d.reason[:len(d.reason)-size]
		case unicode.IsPrint(key) && len(d.reason) < maxReasonBytes:
			d.reason += string(key)
		}
	}
	return step{}
}

func (d *desk) prompt() string {
	switch d.mode {
	case choosing:
		if d.unread {
			return fmt.Sprintf("[space] next page  [b] back  [s] skip  [q] quit  (%d more waiting) ", len(d.queue))
		}
		return fmt.Sprintf("[a] approve  [d] deny  [s] skip  [q] quit  (%d more waiting) ", len(d.queue))
	case approving:
		return "Reason for approving (optional): " + d.reason
	case denying:
		return "Reason for denying: " + d.reason
	case paused:
		return fmt.Sprintf("[space] go on  [q] quit  (%d waiting) ", len(d.queue))
	}
	return "Waiting for calls. [q] quit "
}
