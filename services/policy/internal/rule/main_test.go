package rule

import (
	"flag"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/platform/fault"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// property checks the same cases on every run.
func property(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, holds)
}

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

// around draws a time just before, at or just after another.
func around(t *rapid.T, label string, at time.Time) time.Time {
	return at.Add(oneOf(t, label, time.Microsecond, 0, -time.Microsecond))
}

// reasonOf names a refusal's reason, and is empty for none.
func reasonOf(why *fault.Error) string {
	if why == nil {
		return ""
	}
	return fault.Name(why.Reason)
}

func reasonOfError(err error) string { return fault.Name(fault.ReasonOf(err)) }
