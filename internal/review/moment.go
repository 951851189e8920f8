package review

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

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

// ParseMoment reads a time, a day in UTC, or a duration before now. A day that
// ends a span means its end, so the span holds the whole of it.
func ParseMoment(text string, endsSpan bool) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t, nil
	}
	if t, err := time.Parse(time.DateOnly, text); err == nil {
		if endsSpan {
			if t = t.AddDate(0, 0, 1); t.Year() > 9999 { // past what the API takes
				t = t.Add(-time.Nanosecond)
			}
		}
		return t, nil
	}
	ago, err := ParseDuration(text)
	if err != nil {
		return time.Time{}, errors.New("use a time (2030-01-31T09:00:00Z), a day in UTC (2030-01-31) or how long ago (90m, 7d)")
	}
	return time.Now().Add(-ago), nil
}
