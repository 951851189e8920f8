package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lumen/lumen/internal/platform/printable"
)

// role is one of the contexts that lumen dev writes.
type role string

const (
	operator role = "operator"
	reviewer role = "reviewer"
	worker   role = "worker"
	auditor  role = "auditor"
)

type demo struct {
	*upstreams
	ctx        context.Context
	lumen, dir string
	colour     bool
	chapters   int
	// agentsSide is all that the worker and the agent were ever told.
	agentsSide strings.Builder
}

// ANSI styles.
const (
	bold  = "1"
	faint = "2"
	green = "32"
	cyan  = "1;36"
)

func (d *demo) paint(style, text string) string {
	if !d.colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (d *demo) chapter(title, text string) {
	d.chapters++
	title = fmt.Sprintf("%d. %s", d.chapters, title)
	fmt.Printf("\n%s\n%s\n%s\n", d.paint(cyan, title), d.paint(cyan, strings.Repeat("─", 80)), text)
}

func (d *demo) say(text string) { fmt.Printf("\n%s\n", text) }

// check prints a claim about the far end if it is true, and otherwise fails.
func (d *demo) check(got, want int64, claim string) {
	if got != want {
		fail("expected that %s, but counted %d", claim, got)
	}
	fmt.Printf("\n%s\n", d.paint(green, "✓ "+claim))
}

// answer is what a command printed.
type answer string

// run prints a command, runs it, prints its answer and wants exit code 0.
func (d *demo) run(who role, args ...string) answer { return d.runFor(exitOK, who, args...) }

func (d *demo) runFor(want int, who role, args ...string) answer {
	fmt.Printf("\n%s %s\n", d.paint(cyan, string(who)+"$"), d.paint(bold, wrap(args)))
	ctx, cancel := context.WithTimeout(d.ctx, 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, d.lumen, args...)
	cmd.Dir, cmd.Env = d.dir, append(d.environment(), "LUMEN_CONTEXT=dev-"+string(who))
	var complaint strings.Builder
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		fail("%w", err)
	}
	// The next command is about to be shown anyway, as the tour runs it.
	shown, _, _ := strings.Cut(string(out), "\nNext\n")
	indent(shown + complaint.String())
	if who == worker {
		d.agentsSide.WriteString(string(out) + complaint.String())
	}
	if got := cmd.ProcessState.ExitCode(); got != want {
		fail("the command exited with %d, not %d", got, want)
	}
	if want != exitOK {
		fmt.Printf("  %s\n", d.paint(faint, fmt.Sprintf("(exit code %d, as it should be)", want)))
	}
	return answer(string(out) + complaint.String())
}

func indent(text string) {
	for line := range strings.Lines(strings.Trim(text, "\n")) {
		fmt.Println(strings.TrimRight("  "+line, " \n"))
	}
}

// wrap quotes a command, and continues a long one before a flag.
func wrap(args []string) string {
	text, width := "lumen", 15
	for i, arg := range args {
		word := printable.ShellWord(arg)
		needs := len(word)
		if i+1 < len(args) {
			needs += len(args[i+1])
		}
		if strings.HasPrefix(arg, "--") && width+needs > 96 {
			text, width = text+" \\\n   ", 3
		}
		text, width = text+" "+word, width+1+len(word)
	}
	return text
}

// shows fails unless the answer holds each text.
func (a answer) shows(texts ...string) answer {
	for _, text := range texts {
		if !strings.Contains(string(a), text) {
			fail("the answer does not show %q", text)
		}
	}
	return a
}

var shellWord = regexp.MustCompile(`'[^']*'|[^ \n]+`)

// next returns the command that the answer suggests and that starts with these
// words. Running it proves that what a user would paste is right.
func (a answer) next(words ...string) []string {
	for line := range strings.Lines(string(a)) {
		if rest, ok := strings.CutPrefix(line, "  lumen "); ok {
			args := shellWord.FindAllString(rest, -1)
			for i := range args {
				args[i] = strings.Trim(args[i], "'")
			}
			if len(args) >= len(words) && slices.Equal(args[:len(words)], words) {
				return args
			}
		}
	}
	fail("the answer suggests no command %q:\n%s", words, a)
	return nil
}

// The CLI's exit codes that the tour expects.
const (
	exitOK      = 0
	exitUsage   = 2
	exitRefused = 5
	exitPending = 7
)
