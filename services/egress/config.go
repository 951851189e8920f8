package egress

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/call/setting"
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
	development  guard.Development
	callTimeout  time.Duration
	network      upstream.Limits
	protocol     mcp.Limits
	sessions     mcptool.Settings
	ranges       setting.Ranges
}

// Bind defines the flags.
func (c *Config) Bind(fs *pflag.FlagSet) {
	c.Serve.Bind(fs)
	serve.BindPeer(fs, "policy", &c.Policy)
	fs.StringVar(&c.file, "config-file", "", "YAML `file` with allowed_hosts and protocol_adapters.allowed_hosts")
	fs.StringSliceVar(&c.allowedHosts, "allowed-hosts", nil, "the only `hosts` that any tool may reach, in place of the file's allowed_hosts (default: every public host)")
	fs.StringSliceVar(&c.openAPIHosts, "openapi-allowed-hosts", nil, "the `hosts` that OpenAPI tools may reach, in place of the file's protocol_adapters.allowed_hosts (default: none)")
	c.development.Bind(fs)

	c.callTimeout, c.network = time.Minute, upstream.DefaultLimits()
	c.protocol, c.sessions = mcp.DefaultLimits(), mcptool.DefaultSettings()
	r := &c.ranges
	c.network.Bind(fs, r)
	const ms, day, many = time.Millisecond, 24 * time.Hour, 1_000_000
	r.Duration(fs, "call-timeout", &c.callTimeout, ms, time.Hour, "the most that a call may take once it is sent")
	r.Duration(fs, "handshake-timeout", &c.sessions.Handshake, ms, time.Hour, "the most for opening an MCP session and listing its tools")
	r.Duration(fs, "drift-ttl", &c.sessions.DriftTTL, 0, time.Hour,
		"how long a comparison of live and reviewed tools holds; 0 compares before every call")
	r.Duration(fs, "session-idle", &c.sessions.SessionIdle, ms, day, "how long an unused MCP session is kept")
	r.Int(fs, "max-sessions", &c.sessions.Sessions, 0, many, "unused MCP sessions that are kept")
	r.Int(fs, "max-message-bytes", &c.protocol.MessageBytes, 1<<10, tool.MaxResultBytes,
		"the size of an MCP message: a JSON body, or a line or event of a stream")
	r.Int(fs, "max-events", &c.protocol.Events, 1, many, "events of a stream before its answer, not counting progress")
	r.Int(fs, "max-json-depth", &c.protocol.Depth, 8, 1000, "the nesting of an MCP message")
	r.Int(fs, "max-resumes", &c.protocol.Resumes, 0, 1000, "times in a row that a broken stream is resumed and brings no new event")
}

func (c *Config) check() error {
	if c.Policy.Address == "" {
		return errors.New("--policy is not set; give it the policy service's host:port")
	}
	return c.ranges.Check()
}
