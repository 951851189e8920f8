package agentplugin

import (
	"errors"
	"fmt"
	"strings"

	"github.com/lumen/lumen/internal/platform/printable"
	"github.com/lumen/lumen/pkg/digest"
)

// Kinds of rejection, for errors.Is. The error that wraps one names the cause
// and the next step. Any other error is a failure to read the input.
var (
	ErrOption  = errors.New("an option or the source is not valid")
	ErrDigest  = errors.New("an input does not have its stated digest")
	ErrLimit   = errors.New("an input is past a limit")
	ErrPackage = errors.New("the archive or its manifest breaks a rule")
	ErrReport  = errors.New("the discovery report breaks a rule")
)

type rejection struct {
	kind    error
	message string
}

func (r *rejection) Error() string { return r.message }
func (r *rejection) Unwrap() error { return r.kind }

func reject(kind error, format string, args ...any) error {
	return &rejection{kind, fmt.Sprintf(format, args...)}
}

func mismatch(what string, got, want digest.Digest) error {
	return reject(ErrDigest, "the %s has digest %s, not %s; make sure that it is the file that was reviewed", what, got, want)
}

// quote shows package text in a message: short, escaped and between quotes.
func quote(text string) string { return `"` + printable.Line(clip(text, 200)) + `"` }

func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

// quoteSome lists the first names, and counts the others.
func quoteSome(names []string, most int) string {
	shown := make([]string, min(len(names), most))
	for i := range shown {
		shown[i] = quote(names[i])
	}
	list := strings.Join(shown, ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return list
}
