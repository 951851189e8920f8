package upstream

import (
	"context"
	"math"
	"time"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/call/inflight"
	"github.com/lumen/lumen/internal/call/setting"
)

// Limits bound every exchange with an upstream.
type Limits struct {
	Calls inflight.Limits
	// HeaderBytes bounds a response's status line and headers.
	HeaderBytes int
	// ResponseBytes bounds a response's body, after decompression.
	ResponseBytes int
	// HostBytes bounds the unfinished bodies from one host together, so that one
	// server cannot take the memory that every call shares.
	HostBytes int
	// Connect bounds a lookup, a connection and its TLS handshake together.
	Connect time.Duration
	// Idle is the longest that a server may send nothing. Zero leaves that to the request's deadline.
	Idle time.Duration
	// Pin is how long a lookup's addresses, and connections to them, are used.
	Pin time.Duration
}

// DefaultLimits are far above what real servers need.
func DefaultLimits() Limits {
	return Limits{
		Calls:       inflight.Limits{PerHost: 512, PerWorkspace: 512, PerPair: 256},
		HeaderBytes: 64 << 10, ResponseBytes: 16 << 20, HostBytes: 256 << 20,
		Connect: 10 * time.Second, Pin: 5 * time.Minute,
	}
}

// Bind sets the defaults, and defines a flag for each limit.
func (l *Limits) Bind(fs *pflag.FlagSet, r *setting.Ranges) {
	const many = 1_000_000
	*l = DefaultLimits()
	r.Duration(fs, "idle-timeout", &l.Idle, 0, time.Hour, "the longest that a server may send nothing; 0 for as long as the call may take")
	r.Duration(fs, "connect-timeout", &l.Connect, time.Millisecond, time.Hour, "the most for a lookup, a connection and its TLS handshake")
	r.Duration(fs, "pin-ttl", &l.Pin, time.Second, time.Hour, "how long a host's addresses are used before it is looked up again")
	r.Int(fs, "max-calls-per-host", &l.Calls.PerHost, 1, many, "calls in flight to one host")
	r.Int(fs, "max-calls-per-workspace", &l.Calls.PerWorkspace, 1, many, "calls in flight for one workspace")
	r.Int(fs, "max-calls-per-workspace-host", &l.Calls.PerPair, 1, many, "calls in flight from one workspace to one host")
	r.Int(fs, "max-header-bytes", &l.HeaderBytes, 1<<10, 1<<20, "the size of a response's headers")
	r.Int(fs, "max-response-bytes", &l.ResponseBytes, 1<<10, 1<<30, "the size of a response's body or stream, decompressed")
	r.Int(fs, "max-host-bytes", &l.HostBytes, 1<<10, math.MaxInt32, "the size of all unfinished large responses from one host together")
}

type silenceKey struct{}

// AllowSilence raises Limits.Idle to d for the requests under ctx, as for a tool
// whose reviewer gave it a longer time.
func AllowSilence(ctx context.Context, d time.Duration) context.Context {
	return context.WithValue(ctx, silenceKey{}, d)
}

// idle returns the limit on silence for a request under ctx; zero is none.
func (l Limits) idle(ctx context.Context) time.Duration {
	if l.Idle == 0 {
		return 0
	}
	allowed, _ := ctx.Value(silenceKey{}).(time.Duration)
	return max(l.Idle, allowed)
}
