package egress

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/services/egress/internal/mcp"
	"github.com/lumen/lumen/services/egress/internal/mcptool"
)

// Config is the service's settings. Bind gives it its defaults.
type Config struct {
	Serve  serve.Config
	Policy identity.Peer
	// System replaces the machine's resolver, dialer or root certificates, beneath
	// the guard. No flag sets it.
	System guard.System

	file         string
	allowedHosts []string
	openAPIHosts []string
	routes       []string
	routeCA      string
	callTimeout  time.Duration
	network      upstream.Limits
	protocol     mcp.Limits
	sessions     mcptool.Settings
}

// Bind defines the flags.
func (c *Config) Bind(fs *pflag.FlagSet) {
	c.Serve.Bind(fs)
	serve.BindPeer(fs, "policy", &c.Policy)
	fs.StringVar(&c.file, "config-file", "", "YAML `file` with allowed_hosts and protocol_adapters.allowed_hosts")
	fs.StringSliceVar(&c.allowedHosts, "allowed-hosts", nil, "the only `hosts` that any tool may reach, in place of the file's allowed_hosts (default: every public host)")
	fs.StringSliceVar(&c.openAPIHosts, "openapi-allowed-hosts", nil, "the `hosts` that OpenAPI tools may reach, in place of the file's protocol_adapters.allowed_hosts (default: none)")
	fs.StringSliceVar(&c.routes, "dev-route", nil, "for development, send a host to loopback and reach no other: `HOST=127.0.0.1:PORT` (repeatable)")
	fs.StringVar(&c.routeCA, "dev-route-ca", "", "PEM `file` with the authority of the routed servers")

	c.callTimeout, c.network, c.protocol, c.sessions = time.Minute, upstream.DefaultLimits(), mcp.DefaultLimits(), mcptool.DefaultSettings()
	for _, d := range c.durations() {
		fs.DurationVar(d.value, d.flag, *d.value, d.usage)
	}
	for _, n := range c.counts() {
		fs.IntVar(n.value, n.flag, *n.value, n.usage)
	}
}

type setting[T int | time.Duration] struct {
	flag        string
	value       *T
	least, most T
	usage       string
}

func (c *Config) durations() []setting[time.Duration] {
	const ms, day = time.Millisecond, 24 * time.Hour
	return []setting[time.Duration]{
		{"call-timeout", &c.callTimeout, ms, time.Hour, "the most that a call may take once it is sent"},
		{"idle-timeout", &c.network.Idle, ms, time.Hour, "the longest that a server may send nothing"},
		{"connect-timeout", &c.network.Connect, ms, time.Hour, "the most for a lookup, a connection and its TLS handshake"},
		{"handshake-timeout", &c.sessions.Handshake, ms, time.Hour, "the most for opening an MCP session and listing its tools"},
		{"pin-ttl", &c.network.Pin, time.Second, time.Hour, "how long a host's addresses are used before it is looked up again"},
		{"drift-ttl", &c.sessions.DriftTTL, 0, time.Hour, "how long a comparison of live and reviewed tools holds; 0 compares before every call"},
		{"session-idle", &c.sessions.SessionIdle, ms, day, "how long an unused MCP session is kept"},
	}
}

func (c *Config) counts() []setting[int] {
	const many = 1_000_000
	return []setting[int]{
		{"max-calls-per-host", &c.network.Calls.PerHost, 1, many, "calls in flight to one host"},
		{"max-calls-per-workspace", &c.network.Calls.PerWorkspace, 1, many, "calls in flight for one workspace"},
		{"max-calls-per-workspace-host", &c.network.Calls.PerPair, 1, many, "calls in flight from one workspace to one host"},
		{"max-sessions", &c.sessions.Sessions, 0, many, "unused MCP sessions that are kept"},
		{"max-header-bytes", &c.network.HeaderBytes, 1 << 10, 1 << 20, "the size of a response's headers"},
		{"max-response-bytes", &c.network.ResponseBytes, 1 << 10, 1 << 30, "the size of a response's body or stream, decompressed"},
		{"max-host-bytes", &c.network.HostBytes, 1 << 10, math.MaxInt32, "the size of all unfinished large responses from one host together"},
		{"max-message-bytes", &c.protocol.MessageBytes, 1 << 10, tool.MaxResultBytes, "the size of an MCP message: a JSON body, or a line or event of a stream"},
		{"max-events", &c.protocol.Events, 1, many, "events of a stream before its answer"},
		{"max-json-depth", &c.protocol.Depth, 8, 1000, "the nesting of an MCP message"},
		{"max-resumes", &c.protocol.Resumes, 0, 1000, "times that one broken stream is resumed"},
	}
}

func (c *Config) check() error {
	if c.Policy.Address == "" {
		return errors.New("--policy is not set; give it the policy service's host:port")
	}
	if err := inRange(c.durations()); err != nil {
		return err
	}
	return inRange(c.counts())
}

func inRange[T int | time.Duration](settings []setting[T]) error {
	for _, s := range settings {
		if *s.value < s.least || *s.value > s.most {
			return fmt.Errorf("--%s is %v; set it from %v to %v", s.flag, *s.value, s.least, s.most)
		}
	}
	return nil
}
