// Package render prints what package review tells a person, the same way in
// every command.
package render

import (
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/review"
)

var tones = map[review.Tone]app.Tone{
	review.Faint: app.Faint, review.Good: app.Good, review.Bad: app.Bad, review.Notice: app.Notice,
}

// Enum is review.Enum.
func Enum(e protoreflect.Enum) string { return review.Enum(e) }

// EnumNames is review.EnumNames.
func EnumNames[E review.Enumeration]() []string { return review.EnumNames[E]() }

// ParseEnum is review.ParseEnum.
func ParseEnum[E review.Enumeration](text string) (E, error) { return review.ParseEnum[E](text) }

// Time is review.Time.
func Time(t *timestamppb.Timestamp) string { return review.Time(t) }

// Duration is review.Duration.
func Duration(d time.Duration) string { return review.Duration(d) }

// Short is review.Short.
func Short(sum string) string { return review.Short(sum) }

// Number is review.Number.
func Number[N ~int | ~int32 | ~int64](n N) string { return review.Number(n) }

// Count is review.Count.
func Count[N ~int | ~int32 | ~int64](n N, noun string) string { return review.Count(n, noun) }

// By is review.By.
func By(who string, when *timestamppb.Timestamp) string { return review.By(who, when) }

// JSONText is review.JSONText.
func JSONText(text string) string { return review.JSONText(text) }
