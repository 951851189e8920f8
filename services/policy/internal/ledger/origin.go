package ledger

import (
	"cmp"
	"crypto/sha256"
	"crypto/sha512"
	"slices"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Adapter is a service that dispatches calls.
type Adapter struct {
	ID string
	// Kinds are the tools that it is believed about.
	Kinds []tool.Kind
}

func (a Adapter) check(kind tool.Kind) *fault.Error {
	switch {
	case slices.Contains(a.Kinds, kind):
		return nil
	case kind == tool.API:
		return fault.New(corev1.Reason_REASON_ROLE_DENIED, "this tool is bound to a connection, so only the apis service sends "+
			"its calls, and nothing was sent here; upgrade the SDK or CLI to one that knows that service, and give it the address")
	}
	return fault.New(corev1.Reason_REASON_ROLE_DENIED,
		"this service does not dispatch %s tools; send the call to the %s service", kind, kind.Adapter())
}

// Capability is the hash of a capability or a session's token, which is all that is stored of either.
type Capability [sha256.Size]byte

// HashCapability returns the stored form of a presented capability.
func HashCapability(secret string) Capability { return sha256.Sum256([]byte(secret)) }

// HashSessionToken returns the stored form of a session's token. It is another
// function than HashCapability, so that neither secret can stand for the other.
func HashSessionToken(token string) Capability { return sha512.Sum512_256([]byte(token)) }

// Origin is who calls which tool, as an adapter has verified it.
type Origin struct {
	Adapter Adapter
	// Worker presented a capability, or else Gateway a session's token.
	Worker, Gateway string
	// HasAccess reports whether a session's worker still has the workspace.
	HasAccess  func(worker string) bool
	Workspace  string
	Capability Capability
	ToolID     string
}

// workerOf returns the worker for whom an origin speaks, given the attempt that
// it leads to. It is empty for a session whose worker has lost access.
func (o Origin) workerOf(a *rule.Attempt) string {
	if o.Gateway != "" && a != nil && o.HasAccess(a.Worker) {
		return a.Worker
	}
	return o.Worker
}

// authorise checks that a live capability leads to a tool that the adapter dispatches.
func (f *frozen) authorise(o Origin, now time.Time) *fault.Error {
	if why := rule.Authenticate(f.attempt, o.workerOf(f.attempt), o.Workspace, now); why != nil {
		return why
	}
	if f.pin.ToolID == "" {
		return fault.New(corev1.Reason_REASON_TOOL_NOT_IN_MANIFEST,
			"attempt %s has no tool %.200q; a reviewer enables it, and then a new attempt has it", f.attempt.ID, o.ToolID)
	}
	return o.Adapter.check(f.pin.Kind)
}

// refusalEvent records a call that was refused before it had an operation.
func (f *frozen) refusalEvent(o Origin, reason corev1.Reason) audit.Event {
	worker := o.workerOf(f.attempt)
	e := audit.Event{Workspace: o.Workspace, Actor: cmp.Or(o.Worker, o.Gateway), Action: audit.CallRefused, ToolID: o.ToolID, Reason: reason}
	if rule.Owns(f.attempt, worker, o.Workspace) == nil {
		e.Actor, e.AttemptID, e.Detail = worker, f.attempt.ID, map[string]string{"gateway": o.Gateway}
	}
	return e
}
