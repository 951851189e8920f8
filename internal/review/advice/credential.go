// Package advice is what a reviewer should know of a tool beyond its definition.
// It is worked out when it is shown, so it is no part of any digest.
package advice

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/call/binding"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// NoCredentialDeclared is all that Lumen knows of a server or an operation that asks for none.
const NoCredentialDeclared = "It declares no credential. Lumen has not checked that anyone may call it: " +
	"it may still ask for a login."

// CredentialRisk and CredentialCure are the two halves of CredentialWarning.
const (
	CredentialRisk = "the agent would hold it, and the ledger would store it"
	CredentialCure = "put it in a connection (docs/connections.md), and enable the tool with --connection"
)

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	separator = regexp.MustCompile(`[^a-z0-9]+`)
	// A bare "token" or "key" counts, and one with a word before it only if that
	// word says so: page_token and Idempotency-Key are no secrets.
	credential = regexp.MustCompile(`^(x )?(token|key)$|api ?key$|(^| )(secret|password|passwd|passphrase|jwt|bearer|auth|authorization|` +
		`credentials?|(api|app|application|access|auth|oauth|private|secret|session|security|subscription|license|bot|` +
		`refresh|bearer|consumer|developer|admin|master|vault|webhook) ?(token|key|secret))$`)
)

// LooksLikeCredential judges a parameter by its name alone.
func LooksLikeCredential(name string) bool {
	words := separator.ReplaceAllString(strings.ToLower(wordStart.ReplaceAllString(name, "$1 $2")), " ")
	return credential.MatchString(strings.TrimSpace(words))
}

// CredentialParameter returns a parameter's place, such as "headers.X-API-Key",
// if it looks like a credential.
func CredentialParameter(bucket, name string) (place string, ok bool) {
	// A path's {key} is nearly always the name of a thing.
	if bucket == binding.Path && strings.EqualFold(name, "key") || !LooksLikeCredential(name) {
		return "", false
	}
	return bucket + "." + name, true
}

// CredentialParameters returns the places of a tool's parameters that look like credentials.
func CredentialParameters(definition *corev1.ToolDefinition) (places []string) {
	b, err := binding.Parse([]byte(definition.GetBindingJson()))
	if err != nil {
		return nil // only an OpenAPI tool has a binding
	}
	for _, p := range slices.Concat(b.Parameters, b.Fields) {
		if place, ok := CredentialParameter(p.Bucket, p.Name); ok {
			places = append(places, place)
		}
	}
	return places
}

// CredentialWarning is the sentence for what CredentialParameters found.
func CredentialWarning(places []string) string {
	return strings.Join(places, ", ") + " looks like a credential: " + CredentialRisk + "; " + CredentialCure + "."
}
