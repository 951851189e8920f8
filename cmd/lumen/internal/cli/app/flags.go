package app

import (
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/review"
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
	t, err := review.ParseMoment(text, m.endsSpan)
	if err == nil {
		m.At = timestamppb.New(t)
	}
	return err
}

func (m *Moment) String() string {
	if m.At == nil {
		return ""
	}
	return m.At.AsTime().Format(time.RFC3339Nano)
}

// Type implements pflag.Value.
func (*Moment) Type() string { return "time" }
