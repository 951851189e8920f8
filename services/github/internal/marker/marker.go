// Package marker is the HTML comment that ties a GitHub comment to its operation.
package marker

import (
	"errors"
	"regexp"
	"strings"
)

// Marker is the text that one operation's comment ends with. Its form is a
// stored format: a later release must find the comments of an earlier one.
type Marker string

var (
	value   = regexp.MustCompile(`^[A-Za-z0-9_-]{16,128}$`)
	opening = regexp.MustCompile(`(?i)<!--\s*lumen:`)
)

// New wraps the secret value that policy made for an operation.
func New(secret string) (Marker, error) {
	if !value.MatchString(secret) {
		return "", errors.New("policy gave no usable marker")
	}
	return Marker("<!-- lumen:operation " + secret + " -->"), nil
}

// Append returns the comment as it is posted: the approved body, then the marker.
func (m Marker) Append(body string) string { return body + "\n\n" + string(m) }

// In reports whether a comment carries this marker.
func (m Marker) In(body string) bool { return strings.Contains(body, string(m)) }

// Resembles reports whether body holds anything that opens like a marker. Such
// a body would let the app itself post the proof of another operation.
func Resembles(body string) bool { return opening.MatchString(body) }
