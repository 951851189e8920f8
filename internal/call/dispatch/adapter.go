// Package dispatch is the life of a call, written once for every adapter:
// Check, Connect, Begin, Send, Finish. An Adapter supplies Connect and Send.
package dispatch

import (
	"context"
	"time"

	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
)

// Call is a call whose capability policy has recognised, and whose arguments
// meet the frozen schema. Nothing in it but the definition and the arguments
// may reach an upstream.
type Call struct {
	Workspace        string
	AttemptID        string
	ToolID           string
	Definition       *tool.Definition
	DefinitionDigest string
	// ReadOnly, Connection and Timeout are the reviewer's terms. Timeout is 0 unless one was given.
	ReadOnly   bool
	Connection string
	Timeout    time.Duration
	// Arguments are what is recorded, approved and sent. Prepare may replace
	// them with a normal form, so that two spellings of one call are twins.
	Arguments tool.Arguments
}

// Adapter sends the calls of some kinds of tool.
type Adapter interface {
	// Prepare applies the adapter's own rules to a call, without any I/O. An
	// error refuses the call, unless its key was sent before. So set the normal
	// form of the arguments before any rule that a setting can change.
	Prepare(call *Call) (Request, error)
}

// Narrower is an Adapter that takes fewer arguments than the frozen schema names.
type Narrower interface {
	// Narrow returns the schema that call.Arguments must meet. Its error is as Prepare's.
	Narrow(call *Call, frozen *schema.Schema) (*schema.Schema, error)
}

// Request is one call on its way. Its methods are called in order, each at
// most once, and Close is always called.
type Request interface {
	// Warm reports, without I/O or waiting, that Send could go ahead now. Connect
	// is then skipped, and Check and Begin share a round trip.
	Warm() bool
	// Connect resolves, judges, pins and shakes hands, for an approved call. An
	// error leaves the operation approved, unless it is wrapped by Final.
	Connect(ctx context.Context) error
	// Send sends the call once. ctx ends when the caller goes, the call is
	// cancelled, or Grant.Deadline passes.
	Send(ctx context.Context, grant Grant) Outcome
	// Close releases what Warm or Connect took.
	Close()
}

// Grant is a committed Begin.
type Grant struct {
	OperationID string
	// Deadline is by this process's clock, and before the lease ends by the
	// database's. No byte may be written after it.
	Deadline time.Time
	// Marker is the secret that a GitHub comment carries.
	Marker string
}

// Final marks a Connect error that trying again cannot mend, such as a tool
// that has drifted. The operation becomes REFUSED.
func Final(why *fault.Error) error { return finalError{why} }

type finalError struct{ why *fault.Error }

func (e finalError) Error() string { return e.why.Error() }
func (e finalError) Unwrap() error { return e.why }
