// Package mcptool is the dispatch adapter for MCP tools. It keeps a session for
// each attempt and server, and lets a call through only while the live tool is
// the one that was reviewed.
package mcptool

import (
	"context"
	"strings"
	"time"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/egress/internal/drift"
	"github.com/lumen/lumen/services/egress/internal/mcp"
)

// Settings say how long sessions and their listings are trusted.
type Settings struct {
	// Handshake bounds all that precedes a call: connecting, initialize and the listing.
	Handshake time.Duration
	// DriftTTL is how long one listing stands for a session's tools.
	DriftTTL time.Duration
	// SessionIdle is how long an unused session is kept.
	SessionIdle time.Duration
	// Sessions is how many unused sessions are kept.
	Sessions int
	// SessionBytes is the memory of all sessions, past which unused ones are ended.
	SessionBytes int
}

const sessionMemory = 64 << 20

// DefaultSettings suit agents that pause to think between calls.
func DefaultSettings() Settings {
	return Settings{
		Handshake: 30 * time.Second, DriftTTL: 30 * time.Second,
		SessionIdle: 5 * time.Minute, Sessions: 4096, SessionBytes: sessionMemory,
	}
}

// Adapter implements dispatch.Adapter.
type Adapter struct {
	settings Settings
	network  *upstream.Network
	client   *mcp.Client
	reporter *drift.Reporter
	table    *table
}

// New returns an Adapter, which must be closed.
func New(settings Settings, network *upstream.Network, client *mcp.Client, reporter *drift.Reporter) *Adapter {
	return &Adapter{settings: settings, network: network, client: client, reporter: reporter, table: newTable(settings)}
}

// Close ends every session. No call may be under way.
func (a *Adapter) Close() { a.table.close() }

// Sessions returns how many sessions are open or being opened.
func (a *Adapter) Sessions() int { return a.table.size() }

// Prepare applies the address rules and the operator's allowlist.
func (a *Adapter) Prepare(call *dispatch.Call) (dispatch.Request, error) {
	endpoint, err := a.network.Endpoint(call.Definition.Endpoint)
	if err != nil {
		return nil, err
	}
	return &request{adapter: a, call: call, link: endpoint.Link(call.Workspace)}, nil
}

type request struct {
	adapter *Adapter
	call    *dispatch.Call
	link    *upstream.Link
	entry   *entry
	session *session
}

func (r *request) key() key {
	server := strings.TrimSuffix(r.call.ToolID, r.call.Definition.Name)
	return key{r.call.Workspace, r.call.AttemptID, server, r.call.Definition.Endpoint}
}

func (r *request) Warm() bool {
	if r.entry = r.adapter.table.find(r.key()); r.entry == nil {
		return false
	}
	if r.session = r.entry.hold(); r.session == nil {
		return false
	}
	v, ok := r.session.currentComparison(r.call, time.Now(), r.adapter.settings.DriftTTL)
	return ok && r.refusal(v) == nil && r.link.Warm()
}

func (r *request) Connect(ctx context.Context) error {
	// The call may have waited for policy since Warm, so it starts afresh.
	r.Close()
	if err := r.link.Reserve(); err != nil {
		return err
	}
	r.entry = r.adapter.table.open(r.key())
	limit := r.adapter.settings.Handshake
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fault.New(corev1.Reason_REASON_UPSTREAM_TIMEOUT,
		"%s did not open a session and list its tools within %s (--handshake-timeout); nothing was sent, so repeat the call with its key", r.link.Host(), limit))
	defer cancel()
	v, err := r.verify(ctx)
	if err != nil {
		return err
	}
	if why := r.refusal(v); why != nil {
		return dispatch.Final(why)
	}
	return r.link.Connect(ctx)
}

// refusal tells the agent nothing that the server wrote since the review.
func (r *request) refusal(v *comparison) *fault.Error {
	if v.change.Stops(r.call.Arguments) {
		change := "has changed the input schema of"
		if v.print == (drift.Print{}) {
			change = "no longer offers"
		} else if !v.change.Refuses() {
			return fault.New(corev1.Reason_REASON_TOOL_DRIFTED, "this call leaves out an argument whose default %s has changed since "+
				"the tool was reviewed; call again with a new key, and give every argument that has a default", r.link.Host())
		}
		return fault.New(corev1.Reason_REASON_TOOL_DRIFTED,
			"%s %s this tool since it was reviewed; a reviewer sees what changed with lumen tool drift, and an operator can discover and import it again", r.link.Host(), change)
	}
	if v.unusable != "" {
		return fault.New(corev1.Reason_REASON_UPSTREAM_UNSUPPORTED, "Lumen cannot call this tool of %s: %s", r.link.Host(), v.unusable)
	}
	if name, given := v.mirrored.Given(r.call.Arguments); given {
		return fault.New(corev1.Reason_REASON_UPSTREAM_UNSUPPORTED,
			"%s wants the argument %.80q repeated in a header, and Lumen sends no header that a package names; leave the argument out if the tool allows", r.link.Host(), name)
	}
	return nil
}

func (r *request) Send(ctx context.Context, _ dispatch.Grant) dispatch.Outcome {
	ctx = upstream.AllowSilence(ctx, r.call.Timeout)
	result, err := r.session.Call(ctx, r.link, r.call.Definition.Name, r.call.Arguments)
	switch fault.ReasonOf(err) {
	case corev1.Reason_REASON_UNSPECIFIED:
		r.session.heard()
	case corev1.Reason_REASON_SESSION_EXPIRED:
		r.entry.retire(r.session)
	case corev1.Reason_REASON_CANCELLED, corev1.Reason_REASON_RATE_LIMITED:
	default:
		// Some servers answer 400 for a forgotten session, or an error for a changed tool.
		r.session.expireListing()
	}
	return mcp.Outcome(result, err)
}

func (r *request) Close() {
	r.link.Close()
	if r.session != nil {
		r.session.release()
	}
	if r.entry != nil {
		r.adapter.table.leave(r.entry)
	}
	r.session, r.entry = nil, nil
}
