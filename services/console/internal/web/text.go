package web

import (
	"encoding/base64"
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/printable"
	"github.com/lumen/lumen/internal/review"
	"github.com/lumen/lumen/internal/review/advice"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

var functions = template.FuncMap{
	"text":         markHidden,
	"link":         link,
	"segment":      url.PathEscape,
	"static":       func(name string) string { return "/static/" + name + "?v=" + staticVersion() },
	"list":         func(words ...string) []string { return words },
	"age":          func(t *timestamppb.Timestamp) string { return brief(time.Since(t.AsTime())) },
	"left":         func(t *timestamppb.Timestamp) string { return brief(time.Until(t.AsTime())) },
	"seconds":      func(t *timestamppb.Timestamp) int { return int(time.Until(t.AsTime()).Seconds()) },
	"clock":        func(t *timestamppb.Timestamp) string { return t.AsTime().Format(time.DateTime) },
	"who":          shortIdentity,
	"reason":       fault.Name,
	"extension":    tool.Extension,
	"shown":        func(op *corev1.Operation) string { return encodeShown(review.ShownOf(op)) },
	"arguments":    layOut,
	"words":        func(name string) string { return review.Sentence(strings.ReplaceAll(name, "-", " ")) },
	"count":        review.Count[int],
	"count32":      review.Count[int32],
	"bytes":        func(text string) string { return review.Size(len(text)) },
	"technical":    isTechnical,
	"brief":        briefValue,
	"noCredential": func() string { return advice.NoCredentialDeclared },
	"size":         review.Size[int64],
	"base64":       base64.StdEncoding.EncodeToString,
	"rfc3339":      review.Time,
	"enum":         review.Enum,
	"short":        review.Short,
	"cut":          review.Cut,
	"exact":        printable.JSON,
	"json":         review.JSONText,
	"tone":         review.StateTone,
	"eventTone":    review.EventTone,
	"eventFacts":   review.EventFacts,
	"twinRisk":     func() string { return review.TwinWarning },
}

// markHidden escapes untrusted text, and shows each hidden character as a mark
// that no text can imitate. It is the console's only source of template.HTML.
func markHidden(text string) template.HTML {
	var b strings.Builder
	for {
		at := strings.IndexFunc(text, func(r rune) bool { return r == '\r' || printable.Hidden(r) })
		if at < 0 {
			b.WriteString(template.HTMLEscapeString(text))
			return template.HTML(b.String()) //nolint:gosec // All but the marks is escaped above.
		}
		hidden := []rune(text[at:min(at+4, len(text))])[0]
		fmt.Fprintf(&b, "%s<mark>U+%04X</mark>", template.HTMLEscapeString(text[:at]), hidden)
		text = text[at+len(string(hidden)):]
	}
}

// brief returns a duration in its largest unit or, from an hour, its largest two.
func brief(d time.Duration) string {
	switch {
	case d >= 24*time.Hour:
		d = d.Truncate(time.Hour)
	case d >= time.Minute:
		d = d.Truncate(time.Minute)
	}
	return review.Duration(max(d.Truncate(time.Second), 0))
}

// isTechnical reports whether an event's detail is for machines to compare, more than for people to read.
func isTechnical(label string) bool {
	return strings.HasSuffix(label, "_digest") || strings.HasSuffix(label, "_id") || strings.HasSuffix(label, "_version") ||
		label == "adapter" || label == "via"
}

// briefValue shortens a value that is a digest.
func briefValue(value string) string {
	if _, err := digest.Parse(value); err == nil {
		return review.Short(value)
	}
	return value
}

// shortIdentity leaves out a SPIFFE ID's trust domain, which all of them share.
func shortIdentity(id string) string {
	if rest, ok := strings.CutPrefix(id, "spiffe://"); ok {
		_, id, _ = strings.Cut(rest, "/")
	}
	return id
}

// laidOut is a call's arguments, as an outline if they allow one.
type laidOut struct {
	Outline  []review.Argument
	Outlined bool
	JSON     string
}

func layOut(op *corev1.Operation) laidOut {
	l := laidOut{JSON: op.GetArgumentsJson()}
	l.Outline, l.Outlined = review.Outline(l.JSON)
	// Indenting deep arguments can make them many times their size.
	const maxIndented = 256 << 10
	if !l.Outlined && len(l.JSON) <= maxIndented {
		l.JSON = review.JSONText(l.JSON)
	}
	return l
}
