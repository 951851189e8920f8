// Package app is what every lumen command shares: the chosen context, clients
// of the services, output for people and for programs, and exit codes.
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

	"github.com/lumen/lumen/internal/platform/identity"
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
	stdout      *output
	terminal    *os.File
	colour      bool
	nextShown   bool

	mu       sync.Mutex
	identity *identity.Source
	conns    map[string]*grpc.ClientConn
}

// New returns an App on the given standard streams.
func New(in io.Reader, out, errOut io.Writer) *App {
	stdout := &output{Writer: out}
	a := &App{In: in, Out: stdout, Err: errOut, stdout: stdout, conns: map[string]*grpc.ClientConn{}}
	if f, ok := out.(*os.File); ok && isTerminal(f) {
		a.terminal, a.colour = f, os.Getenv("NO_COLOR") == ""
	}
	return a
}

// Bind declares the flags that every command takes.
func (a *App) Bind(flags *pflag.FlagSet) {
	flags.StringVar(&a.contextName, "context", "", "the context to use (default: $LUMEN_CONTEXT, else the current one)")
	flags.StringVarP(&a.workspace, "workspace", "w", "", "the workspace to act in, or to narrow a listing to")
	flags.BoolVar(&a.JSON, "json", false, "print JSON for programs")
	flags.DurationVar(&a.rpcTimeout, "request-timeout", time.Minute, "how long to wait for one answer from the catalog or policy")
}

// Scope returns --workspace alone, never the context's default. Listings and
// imports take it: empty means all of the caller's workspaces.
func (a *App) Scope() string { return a.workspace }

// InScope adds --workspace to the arguments of a next command, if this one had it.
func (a *App) InScope(args ...string) []string {
	if a.workspace != "" {
		return append(args, "-w", a.workspace)
	}
	return args
}

// Close closes the connections that were opened.
func (a *App) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, conn := range a.conns {
		conn.Close()
	}
	clear(a.conns)
}
