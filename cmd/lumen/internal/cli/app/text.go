package app

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/lumen/lumen/internal/platform/printable"
)

// Tone is what a piece of text means to its reader.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Strong
	Faint
	Good
	Bad
	Notice
)

// Styled is text that has been escaped and may be coloured. Printf passes it on
// as it is.
type Styled struct{ text string }

func (s Styled) String() string { return s.text }

// Paint escapes text and, on a terminal without NO_COLOR, colours it.
func (a *App) Paint(tone Tone, text string) Styled {
	text = printable.Line(text)
	if !a.colour || tone == Plain {
		return Styled{text}
	}
	style := lipgloss.NewStyle()
	switch tone {
	case Strong:
		style = style.Bold(true)
	case Faint:
		style = style.Faint(true)
	case Good:
		style = style.Foreground(lipgloss.Green)
	case Bad:
		style = style.Foreground(lipgloss.Red)
	case Notice:
		style = style.Foreground(lipgloss.Yellow)
	}
	return Styled{style.Render(text)}
}

// Printf writes to standard output. Each argument is escaped to one line, so
// none can be the width of a "*".
func (a *App) Printf(format string, args ...any) {
	fmt.Fprintf(a.Out, format, escaped(args)...)
}

// Warnf is Printf for standard error, and ends the line.
func (a *App) Warnf(format string, args ...any) {
	fmt.Fprintln(a.Err, fmt.Sprintf(format, escaped(args)...))
}

func escaped(args []any) []any {
	out := make([]any, len(args))
	for i, arg := range args {
		out[i] = arg
		if _, safe := arg.(Styled); !safe {
			out[i] = escapedArg{arg}
		}
	}
	return out
}

type escapedArg struct{ value any }

func (e escapedArg) Format(f fmt.State, verb rune) {
	fmt.Fprint(f, printable.Line(fmt.Sprintf(fmt.FormatString(f, verb), e.value)))
}

// Heading starts a section after a blank line.
func (a *App) Heading(title string) { a.Printf("\n%s\n", a.Paint(Strong, title)) }

// Fields prints label and value pairs in two columns, less those with no value.
func (a *App) Fields(pairs ...string) {
	width := 0
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			width = max(width, len(pairs[i]))
		}
	}
	for i := 0; i+1 < len(pairs); i += 2 {
		label, value := pairs[i], printable.Line(pairs[i+1])
		// Left to the terminal, padding could carry text under the labels. One
		// word, such as a digest, stays whole for copying.
		if strings.ContainsFunc(value, unicode.IsSpace) {
			value = ansi.Wrap(value, a.Width()-width-len("    "), "")
		}
		for line := range strings.Lines(value) {
			a.Printf("  %s  %s\n", a.Paint(Faint, fmt.Sprintf("%-*s", width, label)), Styled{strings.TrimSuffix(line, "\n")})
			label = ""
		}
	}
}

// Quoted prints untrusted lines behind a margin, so that none can pass for
// Lumen's own.
func (a *App) Quoted(text string) {
	for line := range strings.Lines(text) {
		a.Margin(Plain, "|", strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
	}
}

// Margin prints one untrusted line behind a mark. On a terminal it breaks the
// line itself, or padding could carry text to the left edge.
func (a *App) Margin(tone Tone, mark, line string) {
	line = printable.Line(strings.ReplaceAll(line, "\t", "    "))
	for part := range strings.SplitSeq(ansi.Hardwrap(line, a.Width()-len("  "+mark+" "), true), "\n") {
		if part != "" {
			part = " " + part
		}
		a.Printf("  %s\n", a.Paint(tone, mark+part))
	}
}

// Width returns the terminal's width, or 0 if standard output is not one.
func (a *App) Width() int {
	if a.terminal == nil {
		return 0
	}
	width, _, _ := term.GetSize(int(a.terminal.Fd()))
	return width
}

// Table prints rows under their headers, one line a row and no cell cut, so
// that an ID can be copied. An empty cell is a dash.
func (a *App) Table(headers []string, rows [][]string) {
	lines := make([][]Styled, 0, len(rows)+1)
	widths := make([]int, len(headers))
	for i, row := range append([][]string{headers}, rows...) {
		tone := Plain
		if i == 0 {
			tone = Strong
		}
		cells := make([]Styled, len(row))
		for j, cell := range row {
			if cell == "" && i > 0 {
				cell = "-"
			}
			cells[j] = a.Paint(tone, cell)
			widths[j] = max(widths[j], min(lipgloss.Width(cells[j].text), maxColumnWidth))
		}
		lines = append(lines, cells)
	}
	for _, cells := range lines {
		var line strings.Builder
		for j, cell := range cells {
			line.WriteString(cell.text + strings.Repeat(" ", max(0, widths[j]-lipgloss.Width(cell.text))+2))
		}
		fmt.Fprintln(a.Out, strings.TrimRight(line.String(), " "))
	}
}

// A wider cell pushes only its own row out of line.
const maxColumnWidth = 80

// OnTerminal reports whether standard output is a terminal.
func (a *App) OnTerminal() bool { return a.terminal != nil }

// Keyboard returns standard input if it is a terminal.
func (a *App) Keyboard() (*os.File, bool) {
	f, ok := a.In.(*os.File)
	return f, ok && isTerminal(f)
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
