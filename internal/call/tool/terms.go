package tool

import "github.com/lumen/lumen/internal/platform/fault"

// Terms are what a reviewer says of a tool when enabling it. Manifest digests
// cover their JSON form, so each is omitted when it is zero.
type Terms struct {
	// ReadOnly is the reviewer's word that a call changes nothing.
	ReadOnly bool `json:"read_only,omitzero"`
}

// Check says why a tool cannot be enabled on these terms, or returns nil.
func (t Terms) Check(kind Kind, id string) error {
	if t.ReadOnly && !TraitsOf(kind, id, true).ReadOnly {
		return fault.Invalid("%s changes things, so it cannot be read-only; enable it without the mark", id)
	}
	return nil
}
