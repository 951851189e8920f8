package credential

import (
	"errors"
	"regexp"
	"strings"
)

// Secret is a bearer token. It sits behind a pointer, so printing or logging
// anything that holds it shows an address.
type Secret struct{ value *string }

// JSON and Go's quoting leave these characters alone, so Redact sees every copy.
var bearerToken = regexp.MustCompile(`^[A-Za-z0-9._~+/=-]{8,}$`)

// NewSecret checks that text can be a bearer token.
func NewSecret(text string) (Secret, error) {
	if text = strings.TrimSpace(text); !bearerToken.MatchString(text) {
		return Secret{}, errors.New("the token must be one word of at least 8 letters, digits and ._~+/=-, without Bearer in front")
	}
	return Secret{&text}, nil
}

// IsZero reports whether s holds no token.
func (s Secret) IsZero() bool { return s.value == nil }

// Reveal returns the token, for an Authorization header.
func (s Secret) Reveal() string { return *s.value }

// Redact removes the token from text that came from the far end.
func (s Secret) Redact(text string) string { return strings.ReplaceAll(text, *s.value, "[redacted]") }
