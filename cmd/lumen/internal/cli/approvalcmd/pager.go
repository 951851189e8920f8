package approvalcmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// turn is a wish for another page.
type turn int

const (
	stay turn = iota
	forward
	backward
)

const (
	keyPageUp   = "\x1b[5~"
	keyPageDown = "\x1b[6~"
)

// turnOf takes a held key, which comes several to a read, for one.
func turnOf(keys string) turn {
	only := func(key string) bool { return keys != "" && strings.ReplaceAll(keys, key, "") == "" }
	switch {
	case only(" "), only(keyPageDown):
		return forward
	case only("b"), only(keyPageUp):
		return backward
	}
	return stay
}

type screen struct{ width, height int }

// wrap breaks a line into the screen's rows.
func (s screen) wrap(line string) []string {
	return strings.Split(ansi.Hardwrap(line, s.width, true), "\n")
}

// pager shows one call a screen at a time, and skips none of it even if the
// screen changes its size.
type pager struct {
	subject string
	// The rows that were on the screen last are lines[first:next].
	lines       []string
	first, next int
}

func newPager(op *corev1.Operation, text string) pager {
	return pager{subject: subject(op), lines: strings.Split(strings.TrimSuffix(text, "\n"), "\n")}
}

// subject is what stays in view on every page.
func subject(op *corev1.Operation) string {
	return fmt.Sprintf("%s at %s, %s of arguments", op.GetToolId(), op.GetHost(), review.Size(len(op.GetArgumentsJson())))
}

func (p *pager) atEnd() bool { return p.next == len(p.lines) }

// turn returns the rows of another page, or none if there is no such page, and
// the line that goes under them: an empty one if the whole call fits.
func (p *pager) turn(to turn, s screen) (rows []string, footer string) {
	describe := func(first, last, all int) string {
		return fmt.Sprintf("%s: lines %d-%d of %d", p.subject, first, last, all)
	}
	const widest = 9_999_999
	// The prompt takes the last row.
	room := max(s.height-len(s.wrap(describe(widest, widest, widest)))-1, 1)
	switch {
	case to == forward && !p.atEnd():
		p.first = p.next
	case to == backward && p.first > 0:
		p.first = max(p.first-room, 0)
	default:
		return nil, ""
	}
	for p.next = p.first; p.next < min(p.first+room, len(p.lines)); p.next++ {
		if parts := s.wrap(p.lines[p.next]); len(parts) > 1 {
			p.lines = slices.Replace(p.lines, p.next, p.next+1, parts...)
		}
	}
	if p.first > 0 || !p.atEnd() {
		footer = describe(p.first+1, p.next, len(p.lines))
	}
	return p.lines[p.first:p.next], footer
}
