package serve

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/platform/identity"
)

const (
	defaultDrainTimeout      = 90 * time.Second
	defaultMemoryBudgetMiB   = 192
	defaultRequestsPerSecond = 20_000
	maxMemoryBudgetMiB       = 1 << 20
)

// Config is what every service is told.
type Config struct {
	Listen       string
	AdminListen  string
	Identity     identity.Files
	AccessFile   string
	DrainTimeout time.Duration
	LogLevel     string
	OTLPEndpoint string
	Profiling    bool
	// MemoryBudgetMiB and RequestsPerSecond have their defaults when 0.
	MemoryBudgetMiB   int
	RequestsPerSecond int
	// LogOutput is standard error unless set.
	LogOutput io.Writer
}

// Bind defines the flags.
func (c *Config) Bind(fs *pflag.FlagSet) {
	fs.StringVar(&c.Listen, "listen", "", "`host:port` for RPCs (default :7401 for catalog, :7402 policy, :7403 egress, "+
		":7404 github, :7405 apis, :7406 gateway, :7407 console)")
	fs.StringVar(&c.AdminListen, "admin-listen", "",
		"`host:port` for /metrics, /livez and /readyz, in plain HTTP (default 127.0.0.1:9401 to :9407, in the same order)")
	fs.StringVar(&c.Identity.Cert, "cert", "", "PEM `file` with this service's certificate and any intermediates")
	fs.StringVar(&c.Identity.Key, "key", "", "PEM `file` with its key")
	fs.StringVar(&c.Identity.Bundle, "bundle", "", "PEM `file` with the trust domain's authorities")
	fs.StringVar(&c.AccessFile, "access-file", "", "YAML `file` that gives identities their roles and workspaces")
	fs.DurationVar(&c.DrainTimeout, "drain-timeout", defaultDrainTimeout, "how long calls in flight may take after SIGTERM")
	fs.StringVar(&c.LogLevel, "log-level", "info", "debug, info, warn or error")
	fs.StringVar(&c.OTLPEndpoint, "otlp-endpoint", "", "`URL` of an OTLP/gRPC collector for traces, http://host:port or https://host:port (default: no tracing)")
	fs.IntVar(&c.MemoryBudgetMiB, "memory-budget-mib", defaultMemoryBudgetMiB,
		"memory for requests in progress, of which one workspace gets at most half; past it the answer is BUSY")
	fs.IntVar(&c.RequestsPerSecond, "requests-per-second", defaultRequestsPerSecond,
		"most requests a second from one worker, person or session, at each replica")
	fs.BoolVar(&c.Profiling, "profiling", false, "serve Go's CPU, heap and goroutine profiles under /debug/pprof/ on --admin-listen")
}

// BindPeer defines --SERVICE and --SERVICE-id.
func BindPeer(fs *pflag.FlagSet, service string, p *identity.Peer) {
	fs.StringVar(&p.Address, service, "", "`host:port` of the "+service+" service, or several with commas")
	fs.StringVar(&p.ID, service+"-id", "", "its SPIFFE `ID` (default spiffe://DOMAIN/lumen/"+service+")")
}

// complete fills in a service's defaults and checks what has none.
func (c Config) complete(service string) (Config, error) {
	n := 1 + slices.Index([]string{"catalog", "policy", "egress", "github", "apis", "gateway", "console"}, service)
	c.Listen = cmp.Or(c.Listen, fmt.Sprintf(":%d", 7400+n))
	c.AdminListen = cmp.Or(c.AdminListen, fmt.Sprintf("127.0.0.1:%d", 9400+n))
	c.DrainTimeout = cmp.Or(c.DrainTimeout, defaultDrainTimeout)
	if c.DrainTimeout < 0 {
		return c, fmt.Errorf("--drain-timeout is %s; make it positive", c.DrainTimeout)
	}
	c.MemoryBudgetMiB = cmp.Or(c.MemoryBudgetMiB, defaultMemoryBudgetMiB)
	if c.MemoryBudgetMiB < 0 || c.MemoryBudgetMiB > maxMemoryBudgetMiB {
		return c, fmt.Errorf("--memory-budget-mib is %d; use 1 to %d", c.MemoryBudgetMiB, maxMemoryBudgetMiB)
	}
	if c.RequestsPerSecond = cmp.Or(c.RequestsPerSecond, defaultRequestsPerSecond); c.RequestsPerSecond < 0 {
		return c, fmt.Errorf("--requests-per-second is %d; make it positive", c.RequestsPerSecond)
	}
	for _, required := range [][2]string{{"cert", c.Identity.Cert}, {"key", c.Identity.Key}, {"bundle", c.Identity.Bundle}, {"access-file", c.AccessFile}} {
		if required[1] == "" {
			return c, fmt.Errorf("--%s is not set; give it a file, or try lumen dev for a local stack", required[0])
		}
	}
	return c, nil
}

func (c Config) logger(service string) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(cmp.Or(c.LogLevel, "info"))); err != nil {
		return nil, fmt.Errorf("--log-level is %q; use debug, info, warn or error", c.LogLevel)
	}
	out := c.LogOutput
	if out == nil {
		out = os.Stderr
	}
	return slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level})).With("service", service), nil
}
