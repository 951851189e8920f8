package tool

import (
	"regexp"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// MaxTimeout is the longest time that a reviewer can give a tool's calls.
const MaxTimeout = 30 * time.Minute

// Terms are what a reviewer says of a tool when enabling it. A manifest's
// digest covers each that is not zero.
type Terms struct {
	// ReadOnly is the reviewer's word that a call changes nothing.
	ReadOnly bool `json:"read_only,omitzero"`
	// Timeout is how long a call may take, in place of its adapter's limit.
	Timeout time.Duration `json:"-"`
	// Connection names the credential with which the apis service calls the tool.
	Connection string `json:"connection,omitzero"`
}

// TermsMessage is a message of the API that carries terms.
type TermsMessage interface {
	GetReadOnly() bool
	GetTimeout() *durationpb.Duration
	GetConnection() string
}

// TermsOf returns the terms that a message carries.
func TermsOf(m TermsMessage) Terms {
	return Terms{ReadOnly: m.GetReadOnly(), Timeout: m.GetTimeout().AsDuration(), Connection: m.GetConnection()}
}

// TimeoutProto returns the timeout as the API carries it, which is nil for none.
func (t Terms) TimeoutProto() *durationpb.Duration {
	if t.Timeout == 0 {
		return nil
	}
	return durationpb.New(t.Timeout)
}

// PinnedKind returns the kind that a tool has on these terms, given its definition's.
func (t Terms) PinnedKind(defined Kind) Kind {
	if t.Connection != "" {
		return API
	}
	return defined
}

// Words says the terms in words, and is empty for none.
func (t Terms) Words() string {
	var words []string
	if t.ReadOnly {
		words = append(words, "read-only")
	}
	if t.Timeout != 0 {
		words = append(words, "timeout "+t.Timeout.String())
	}
	if t.Connection != "" {
		words = append(words, "connection "+t.Connection)
	}
	return strings.Join(words, ", ")
}

// Check says why a tool, with a definition of some kind, cannot be enabled on these terms, or returns nil.
func (t Terms) Check(kind Kind, id string) error {
	switch {
	case t.ReadOnly && !TraitsOf(kind, id, true).ReadOnly:
		return fault.Invalid("%s changes things, so it cannot be read-only; enable it without the mark", id)
	case t.Timeout < 0 || t.Timeout > MaxTimeout || t.Timeout%time.Second != 0:
		return fault.Invalid("the timeout of %s is %s; give whole seconds, up to %s", id, t.Timeout, MaxTimeout)
	case t.Timeout != 0 && kind == GitHub:
		return fault.Invalid("%s takes the GitHub connector's own time; enable it without a timeout", id)
	case t.Connection == "":
		return nil
	case kind != OpenAPI:
		return fault.New(corev1.Reason_REASON_CREDENTIALS_UNSUPPORTED,
			"only an OpenAPI tool takes a connection, and %s is none; enable it without one", id)
	}
	return CheckConnection(t.Connection)
}

// NeedsConnection is the refusal of a tool that cannot be called without a connection.
func NeedsConnection(id, because string) error {
	return fault.New(corev1.Reason_REASON_CREDENTIALS_UNSUPPORTED,
		"%s %s, so it is enabled only with a connection; lumen tool show lists those that fit", id, because)
}

var connectionName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,62}$`)

// CheckConnection says whether a connection may have this name.
func CheckConnection(name string) error {
	if !connectionName.MatchString(name) {
		// The name is not quoted: someone may have pasted the credential in its place.
		return fault.Invalid(`a connection's name is 1 to 63 of a-z, 0-9, ".", "_" and "-", and starts with a letter or digit`)
	}
	return nil
}
