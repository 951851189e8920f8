// Package app is what every lumen command shares: the chosen context, clients
// of the four services, output for people and for programs, and exit codes.
//
// Text passed to Printf, Warnf, Fields, Table, Quoted and Next is escaped, so a
// command prints untrusted text as it is. Only writes straight to Out are not.
package app

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/identity"
)

// App is one run of the CLI.
type App struct {
	In       io.Reader
	Out, Err io.Writer
	// JSON is --json: standard output holds JSON and nothing else.
	JSON bool

	contextName string
	workspace   string
	rpcTimeout  time.Duration
	colour      bool
	nextShown   bool

	mu       sync.Mutex
	identity *identity.Source
	conns    map[string]*grpc.ClientConn
}

// New returns an App on the given standard streams.
func New(in io.Reader, out, errOut io.Writer) *App {
	return &App{
		In: in, Out: out, Err: errOut,
		colour: isTerminal(out) && os.Getenv("NO_COLOR") == "",
		conns:  map[string]*grpc.ClientConn{},
	}
}

// Bind declares the flags that every command takes.
func (a *App) Bind(fs *pflag.FlagSet) {
	fs.StringVar(&a.contextName, "context", "", "the context to use (default: $LUMEN_CONTEXT, else the current one)")
	fs.StringVarP(&a.workspace, "workspace", "w", "", "the workspace to act in, or to narrow a listing to")
	fs.BoolVar(&a.JSON, "json", false, "print JSON for programs")
	fs.DurationVar(&a.rpcTimeout, "request-timeout", time.Minute, "how long to wait for one answer from the catalog or policy")
}

// Scope returns --workspace alone, never the context's default. Listings and
// imports take it: empty means all of the caller's workspaces.
func (a *App) Scope() string { return a.workspace }

// Close closes the connections that were opened.
func (a *App) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, conn := range a.conns {
		conn.Close()
	}
	clear(a.conns)
}
