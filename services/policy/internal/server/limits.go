package server

import (
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Limits on requests. Lengths are in bytes.
const (
	maxName           = 128 // an ID, a key or a workspace
	maxNote           = 1024
	maxOnBehalfOf     = 256
	maxDriftDetail    = 8192
	maxStandingSchema = 64 << 10
	maxCommands       = 5000
	maxHosts          = 128

	defaultBudget = 100
	maxCalls      = 10_000_000

	defaultAttemptTime = time.Hour
	maxAttemptTime     = 7 * 24 * time.Hour
	maxSessionWait     = time.Hour
	maxStandingTime    = 366 * 24 * time.Hour
)

func checkText(field, text string, limit int) error {
	switch {
	case len(text) > limit:
		return fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED, "%s is %d bytes; use at most %d", field, len(text), limit)
	case strings.ContainsRune(text, 0):
		return fault.Invalid("%s holds a NUL character; remove it", field)
	}
	return nil
}

func checkNote(note string) error { return checkText("note", note, maxNote) }

func requireNote(note string) error {
	if strings.TrimSpace(note) == "" {
		return fault.Invalid("this command needs a note that says why, for the audit log")
	}
	return checkNote(note)
}

func checkCount(field string, n int64) error {
	if n < 1 || n > maxCalls {
		return fault.Invalid("%s is %d; use 1 to %d", field, n, maxCalls)
	}
	return nil
}

func checkTime(field string, t *timestamppb.Timestamp) error {
	if t != nil && !t.IsValid() {
		return fault.Invalid("%s is out of range; give a time between the years 1 and 9999", field)
	}
	return nil
}

func checkPeriod(field string, d *durationpb.Duration, limit time.Duration) error {
	if period := d.AsDuration(); period <= 0 || period > limit {
		return fault.Invalid("%s is %s; use more than 0 and at most %s", field, period, limit)
	}
	return nil
}
