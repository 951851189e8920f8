package tool

import (
	"crypto/rand"
	"encoding/base64"
	"regexp"
)

const (
	capabilityPrefix   = "lumen_cap_"
	sessionTokenPrefix = "lumen_ses_"
)

var sessionToken = regexp.MustCompile(`^` + sessionTokenPrefix + `[A-Za-z0-9_-]{43}$`)

// NewCapability returns a secret with which a worker calls an attempt's tools.
func NewCapability() string { return newSecret(capabilityPrefix) }

// NewSessionToken returns a secret with which a sandbox calls an attempt's tools through a gateway.
func NewSessionToken() string { return newSecret(sessionTokenPrefix) }

// IsSessionToken reports whether text has the form of a session's token.
func IsSessionToken(text string) bool { return sessionToken.MatchString(text) }

func newSecret(prefix string) string {
	var secret [32]byte
	_, _ = rand.Read(secret[:]) // never fails
	return prefix + base64.RawURLEncoding.EncodeToString(secret[:])
}
