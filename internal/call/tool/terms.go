package tool

import (
	"strings"

	"github.com/lumen/lumen/internal/platform/fault"
)

// Terms are what a reviewer says of a tool when enabling it. Manifest digests
// cover their JSON form, so each is omitted when it is zero.
type Terms struct {
	// ReadOnly is the reviewer's word that a call changes nothing.
	ReadOnly bool `json:"read_only,omitzero"`
}

// TermsMessage is a message of the API that carries terms.
type TermsMessage interface {
	GetReadOnly() bool
}

// TermsOf returns the terms that a message carries.
func TermsOf(m TermsMessage) Terms { return Terms{ReadOnly: m.GetReadOnly()} }

// Words says the terms in words, and is empty for none.
func (t Terms) Words() string {
	var words []string
	if t.ReadOnly {
		words = append(words, "read-only")
	}
	return strings.Join(words, ", ")
}

// Check says why a tool cannot be enabled on these terms, or returns nil.
func (t Terms) Check(kind Kind, id string) error {
	if t.ReadOnly && !TraitsOf(kind, id, true).ReadOnly {
		return fault.Invalid("%s changes things, so it cannot be read-only; enable it without the mark", id)
	}
	return nil
}
