package app

import (
	"strings"

	"github.com/lumen/lumen/internal/platform/printable"
)

// Next prints the lumen command that follows this one, ready to paste, in the
// same context. With --json it prints nothing.
func (a *App) Next(why string, args ...string) {
	if a.contextName != "" {
		args = append([]string{"--context", a.contextName}, args...)
	}
	a.NextForOthers(why, args...)
}

// NextForOthers is Next for a step that another role takes, and so names no
// context.
func (a *App) NextForOthers(why string, args ...string) {
	if a.JSON {
		return
	}
	if !a.nextShown {
		a.Heading("Next")
		a.nextShown = true
	}
	if why != "" {
		a.Printf("  %s\n", a.Paint(Faint, "# "+why))
	}
	a.Printf("  %s\n", Command(args...))
}

// Command returns a lumen command line with each argument quoted for a shell.
func Command(args ...string) string {
	words := []string{"lumen"}
	for _, arg := range args {
		words = append(words, printable.ShellWord(arg))
	}
	return strings.Join(words, " ")
}
