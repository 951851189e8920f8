// Package bridge is the front of `lumen mcp`: it runs an attempt as a worker, and serves it through mcpserver to
// clients that know one token, or to one on standard input.
package bridge

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/lumen/lumen/internal/call/mcpserver"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/pkg/worker"
)

const (
	// memoryBytes is what requests in progress may hold. They are one owner, which gets half of a budget.
	memoryBytes = 128 << 20
	// drainTimeout is how long sends in flight get when the bridge stops.
	drainTimeout = 10 * time.Second
)

// Config says which attempt a bridge serves.
type Config struct {
	Client *worker.Client
	// Options describe a new attempt. Resume names an existing one instead.
	Options worker.Options
	Resume  string
	// Serving says how clients are served.
	Serving mcpserver.Options
	// Rollover moves to a new attempt when the deadline nears or the tools change.
	Rollover bool
	// Materialize writes each attempt's skills where the agent finds them.
	Materialize func(context.Context, *worker.Attempt) error
	// EndUnused ends, at Close, an attempt that the bridge started and that made no call.
	EndUnused bool
	// StateDir keeps the keys of uncollected calls for a bridge that resumes.
	StateDir string
	Log      *slog.Logger
}

// Bridge serves one attempt at a time.
type Bridge struct {
	config     Config
	server     *mcpserver.Server
	memory     *budget.Budget
	serving    context.Context
	stop       context.CancelFunc
	supervised chan struct{}

	mu      sync.Mutex
	current *run
	// retired are earlier attempts that still have uncollected calls.
	retired []*run
	// lastAttempt has, for each MCP server that has answered a call, the attempt that made it.
	lastAttempt map[string]string
}

// Start starts or resumes the attempt. The bridge serves until ctx ends.
func Start(ctx context.Context, config Config) (*Bridge, error) {
	b := &Bridge{config: config, memory: budget.New(2 * memoryBytes), supervised: make(chan struct{}), lastAttempt: map[string]string{}}
	var err error
	if b.current, err = b.begin(ctx, config.Resume, config.Options); err != nil {
		return nil, err
	}
	if err := b.inherit(ctx); err != nil {
		return nil, err
	}
	b.serving, b.stop = context.WithCancel(ctx)
	b.server = mcpserver.New(b.serving, mcpserver.Config{Changes: config.Rollover, Drain: drainTimeout})
	b.announce(b.current)
	go b.supervise()
	return b, nil
}

func (b *Bridge) announce(r *run) {
	log, tools := b.config.Log, r.offer.Tools
	log.Info("serving", "attempt", r.id, "tools", tools.Len())
	if tools.Len() == 0 && !b.config.Rollover {
		log.Warn("no tool is enabled; enable one and start again, or use --rollover")
	}
	if long := tools.LongNames(); len(long) > 0 && !b.config.Serving.ShortNames && !b.config.Serving.Search {
		log.Warn("some tool names are too long for clients that add a prefix, and can fail a whole session; use --short-names",
			"count", len(long), "names", strings.Join(long[:min(len(long), 5)], " "))
	}
}

// AttemptID names the attempt that new calls go to.
func (b *Bridge) AttemptID() string { return b.active().id }

func (b *Bridge) active() *run {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.current
}

// ServeStdio serves one client on a pair of streams, until it closes them.
func (b *Bridge) ServeStdio(in io.Reader, out io.Writer) error {
	return b.server.ServeStdio(session{b}, in, out)
}

// Close lets sends in flight finish, and ends the attempts that the bridge had replaced. It reports whether it left
// the current one open, for another bridge to resume.
func (b *Bridge) Close() (resumable bool) {
	b.stop()
	<-b.supervised
	b.server.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(b.serving), drainTimeout)
	defer cancel()
	b.mu.Lock()
	resumable = !b.config.EndUnused || b.current.used
	b.mu.Unlock()
	for _, r := range b.retired {
		b.end(ctx, r)
		resumable = resumable || !r.keys.empty()
	}
	if !resumable {
		b.end(ctx, b.current)
	}
	b.current.keys.release()
	return resumable
}

// session is the bridge as the MCP server sees it.
type session struct{ *Bridge }

func (session) ID() string { return "bridge" }

func (s session) Options() mcpserver.Options { return s.config.Serving }

func (s session) Reserve() (mcpserver.Memory, error) {
	return mcpserver.Memory{s.memory.Open("the bridge")}, nil
}

// Check passes, so that an agent whose attempt has stopped is told why.
func (session) Check(context.Context) error { return nil }

func (s session) Tools(context.Context) (*mcpserver.Tools, error) { return s.active().offer.Tools, nil }

func (s session) Offer(context.Context) (mcpserver.Offer, error) { return s.active().offer, nil }

// Abandon has nothing to do: no other server holds the bridge's requests.
func (session) Abandon(context.Context, string) error { return nil }
