package approvalcmd

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

func watch(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "watch",
		Short: "Decide on calls from the keyboard as they arrive",
		Long: `Shows the waiting calls of all your workspaces, one at a time. Press a to approve or
d to deny, type a reason, and confirm with Enter; s skips and q quits. A new call
never replaces the one on the screen. One that is longer than the screen is shown a
page at a time (Space and b), and can be decided once you have reached its end. A lost
connection is made again.

With --json, or without a terminal, it decides nothing: it prints each call when it
starts waiting and again when it stops.`,
		Example: `  lumen approvals watch --json | jq -r --unbuffered 'select(.state == "OPERATION_STATE_AWAITING_APPROVAL") | .id'`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if keyboard, ok := a.Keyboard(); ok && a.OnTerminal() && !a.JSON {
				return interact(cmd.Context(), a, keyboard)
			}
			f := feed{app: a, notify: func(news string) { a.Warnf("%s", news) }, changed: func(op *corev1.Operation) error {
				switch {
				case a.JSON:
					return a.PrintJSONLine(op)
				case op.GetState() == awaiting:
					render.Call(a, op)
					a.Printf("\n")
				default:
					a.Printf("Operation %s %s\n\n", op.GetId(), render.State(a, op))
				}
				return nil
			}}
			return f.run(cmd.Context())
		},
	}
}

// rawWriter ends lines as a terminal in raw mode needs.
type rawWriter struct{ io.Writer }

func (w rawWriter) Write(p []byte) (int, error) {
	_, err := w.Writer.Write(bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n")))
	return len(p), err
}

const clearLine = "\r" + ansi.EraseEntireLine

func interact(ctx context.Context, a *app.App, keyboard *os.File) error {
	saved, err := term.MakeRaw(int(keyboard.Fd()))
	if err != nil {
		return err
	}
	out := a.Out
	a.Out = rawWriter{out}
	defer func() {
		a.Printf(clearLine)
		a.Out = out
		term.Restore(int(keyboard.Fd()), saved) //nolint:errcheck // It fails only if the terminal is gone.
	}()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes, news, keys, ended := make(chan *corev1.Operation), make(chan string), make(chan string), make(chan error, 1)
	f := feed{
		app:     a,
		notify:  func(text string) { send(ctx, news, text) },
		changed: func(op *corev1.Operation) error { send(ctx, changes, op); return nil },
	}
	go func() { ended <- f.run(ctx) }()
	go readKeys(ctx, keyboard, keys)

	var d desk
	var pages pager
	for {
		// The prompt keeps its end, where the typing is, within one row.
		prompt := d.prompt()
		a.Printf(clearLine+"%s", a.Paint(app.Strong, ansi.TruncateLeft(prompt, overflow(prompt, a.Width()), "")))
		var next step
		select {
		case op := <-changes:
			next = d.observe(op, time.Now())
		case next.note = <-news:
		case pressed := <-keys:
			next = d.press(pressed, time.Now())
		case err := <-ended:
			return err
		}
		if next.quit {
			return nil
		}
		a.Printf(clearLine)
		if next.decide != nil {
			next = carryOut(ctx, a, &d, next.decide)
		}
		if next.note != "" {
			a.Printf("%s\n", a.Paint(app.Notice, next.note))
		}
		if next.show != nil {
			pages, next.turn = newPager(next.show, capture(a, func() { render.Call(a, next.show) })), forward
			a.Printf("\n")
		}
		if rows, footer := pages.turn(next.turn, sizeOf(keyboard)); len(rows) > 0 {
			fmt.Fprintln(a.Out, strings.Join(rows, "\n"))
			a.Printf("%s\n", a.Paint(app.Notice, footer))
			d.drawn(pages.atEnd(), time.Now())
		}
	}
}

// capture returns what draw prints.
func capture(a *app.App, draw func()) string {
	var text strings.Builder
	out := a.Out
	a.Out = &text
	draw()
	a.Out = out
	return text.String()
}

// sizeOf takes a terminal that does not know its size for the classic one.
func sizeOf(terminal *os.File) screen {
	width, height, _ := term.GetSize(int(terminal.Fd()))
	return screen{cmp.Or(width, 80), cmp.Or(height, 24)}
}

func overflow(text string, width int) int {
	if width == 0 {
		return 0
	}
	return ansi.StringWidth(text) - width + 1
}

func send[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
}

func readKeys(ctx context.Context, keyboard io.Reader, keys chan<- string) {
	buffer := make([]byte, 4096)
	for ctx.Err() == nil {
		n, err := keyboard.Read(buffer)
		if err != nil {
			send(ctx, keys, string(keyEndOfFile))
			return
		}
		send(ctx, keys, string(buffer[:n]))
	}
}

// carryOut presents the digest and the twin that were on the screen.
func carryOut(ctx context.Context, a *app.App, d *desk, decided *decision) step {
	op, answer, tone := decided.op, review.Decision{Approve: decided.approve, Reason: decided.reason}, app.Bad
	if answer.Approve {
		tone = app.Good
	}
	_, err := answer.Apply(ctx, a.Policy(), review.ShownOf(op))
	if err == nil {
		a.Printf("%s %s.\n", a.Paint(tone, answer.Verb()), op.GetId())
		return d.next(time.Now())
	}
	if fresh, err := getOperation(ctx, a, op.GetId()); err == nil {
		op = fresh
	}
	d.putBack(op)
	failure := app.Describe(err)
	return step{note: "error [" + failure.Reason + "]: " + failure.Message}
}
