// Package review is what the CLI and the console both tell a person: diffs,
// findings and a call's story. It knows neither a terminal nor a page, so the
// text that it returns is still untrusted, and its caller escapes it.
package review

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/printable"
)

// Tone is what a piece of text means to its reader.
type Tone string

// The tones.
const (
	Plain  Tone = "plain"
	Faint  Tone = "faint"
	Good   Tone = "good"
	Bad    Tone = "bad"
	Notice Tone = "notice"
)

// Enum spells an enum's value for people, such as "awaiting-approval".
func Enum(e protoreflect.Enum) string {
	values := e.Descriptor().Values()
	value := values.ByNumber(e.Number())
	if value == nil {
		return fmt.Sprintf("unknown-%d", e.Number())
	}
	prefix := strings.TrimSuffix(string(values.ByNumber(0).Name()), "UNSPECIFIED")
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(string(value.Name()), prefix)), "_", "-")
}

// Enumeration is a protobuf enum.
type Enumeration interface {
	~int32
	protoreflect.Enum
}

// EnumNames returns every value of E but the unspecified one.
func EnumNames[E Enumeration]() []string {
	var names []string
	values := E(0).Descriptor().Values()
	for i := 1; i < values.Len(); i++ {
		names = append(names, Enum(E(values.Get(i).Number())))
	}
	return names
}

// ParseEnum is the inverse of Enum. It also takes the spelling of JSON output.
func ParseEnum[E Enumeration](text string) (E, error) {
	values := E(0).Descriptor().Values()
	for i := 1; i < values.Len(); i++ {
		e := E(values.Get(i).Number())
		if strings.EqualFold(Enum(e), strings.ReplaceAll(text, "_", "-")) || text == string(values.Get(i).Name()) {
			return e, nil
		}
	}
	return 0, fault.Invalid("%q is not one of: %s", text, strings.Join(EnumNames[E](), ", "))
}

// Time returns a moment in UTC, to the second, or "" for none.
func Time(t *timestamppb.Timestamp) string {
	if t == nil {
		return ""
	}
	return t.AsTime().Format(time.RFC3339)
}

// Duration returns d to the second, without units that are zero.
func Duration(d time.Duration) string {
	var b strings.Builder
	d = d.Round(time.Second)
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		if d >= unit {
			fmt.Fprintf(&b, "%d%c", d/unit, "dhms"[i])
			d %= unit
		}
	}
	return cmp.Or(b.String(), "0s")
}

// Short returns the start of a digest, which the commands that only read accept.
func Short(sum string) string { return sum[:min(len(sum), len("sha256:")+12)] }

// Number returns n in decimal.
func Number[N ~int | ~int32 | ~int64](n N) string { return strconv.FormatInt(int64(n), 10) }

// Count returns n and a noun that agrees with it.
func Count[N ~int | ~int32 | ~int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Size returns a number of bytes, such as "812 B" or "1.3 kB".
func Size[N ~int | ~int32 | ~int64](n N) string {
	switch {
	case n < 1000:
		return Number(n) + " B"
	case n < 999_950:
		return fmt.Sprintf("%.1f kB", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(n)/1e6)
}

// By returns who did something and when, or "" if nobody did.
func By(who string, when *timestamppb.Timestamp) string {
	if who == "" {
		return ""
	}
	return "by " + who + " at " + Time(when)
}

// JSONText indents JSON text. Numbers and strings keep their exact value, and
// hidden characters become \u escapes.
func JSONText(text string) string {
	value := jsontext.Value(text)
	if err := value.Indent(jsontext.WithIndent("  ")); err != nil {
		return text
	}
	return printable.JSON(string(value))
}
