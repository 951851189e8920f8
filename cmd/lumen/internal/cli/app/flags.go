package app

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Require refuses a command that lacks any of the flags, and says where their
// values come from.
func Require(cmd *cobra.Command, hint string, flags ...string) error {
	var missing []string
	for _, name := range flags {
		if f := cmd.Flag(name); !f.Changed || strings.TrimSpace(f.Value.String()) == "" {
			missing = append(missing, "--"+name)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return Usagef("%s needs %s; %s", cmd.CommandPath(), strings.Join(missing, ", "), hint)
}

// ParseDuration reads a positive duration such as 90m, 8h or 30d.
func ParseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if number, ok := strings.CutSuffix(text, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		d = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || d <= 0 {
		return 0, errors.New("use a duration such as 90m, 8h or 30d")
	}
	return d, nil
}

// Moment is a flag that takes a time, a day in UTC, or a duration before now.
type Moment struct {
	// At is nil until the flag is set.
	At *timestamppb.Timestamp

	// endsSpan makes a day mean its end.
	endsSpan bool
}

// Span is the flags --since and --until. A day in either includes the whole day.
type Span struct{ Since, Until Moment }

// Bind declares the flags.
func (s *Span) Bind(cmd *cobra.Command) {
	s.Until.endsSpan = true
	cmd.Flags().Var(&s.Since, "since", "only from this time (2030-01-31T09:00:00Z), day or this long ago (90m, 7d)")
	cmd.Flags().Var(&s.Until, "until", "only before this time or this long ago, or to the end of this day")
}

// Set implements pflag.Value.
func (m *Moment) Set(text string) error {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			if m.endsSpan && layout == time.DateOnly {
				if t = t.AddDate(0, 0, 1); t.Year() > 9999 { // past what the API takes
					t = t.Add(-time.Nanosecond)
				}
			}
			m.At = timestamppb.New(t)
			return nil
		}
	}
	ago, err := ParseDuration(text)
	if err != nil {
		return errors.New("use a time (2030-01-31T09:00:00Z), a day in UTC (2030-01-31) or how long ago (90m, 7d)")
	}
	m.At = timestamppb.New(time.Now().Add(-ago))
	return nil
}

func (m *Moment) String() string {
	if m.At == nil {
		return ""
	}
	return m.At.AsTime().Format(time.RFC3339Nano)
}

// Type implements pflag.Value.
func (*Moment) Type() string { return "time" }
