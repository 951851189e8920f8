package gateway

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/call/mcpserver"
	"github.com/lumen/lumen/internal/call/setting"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/serve"
)

// Config is the service's settings. Bind gives it its defaults.
type Config struct {
	Serve serve.Config

	peers     map[string]*identity.Peer
	web       serve.Web
	plaintext bool
	origins   []string
	// defaults are for sessions that do not choose.
	defaults mcpserver.Options
	ranges   setting.Ranges
}

// Bind defines the flags.
func (c *Config) Bind(fs *pflag.FlagSet) {
	c.Serve.Bind(fs)
	c.peers = map[string]*identity.Peer{}
	for _, service := range []string{"policy", "catalog", "egress", "github", "apis"} {
		c.peers[service] = &identity.Peer{}
		serve.BindPeer(fs, service, c.peers[service])
	}
	c.web.Name = "mcp"
	fs.StringVar(&c.web.Listen, "mcp-listen", "127.0.0.1:7411", "the `address` at which sandboxes reach MCP, under the path /mcp")
	fs.StringVar(&c.web.Cert, "mcp-cert", "", "PEM `file` with an ordinary server certificate for that address")
	fs.StringVar(&c.web.Key, "mcp-key", "", "PEM `file` with that certificate's key")
	fs.BoolVar(&c.plaintext, "mcp-plaintext", false, "serve MCP over plain HTTP beyond loopback, behind a proxy that ends TLS")
	fs.StringArrayVar(&c.origins, "allow-origin", nil, "accept requests with this `Origin` header (repeatable)")
	fs.BoolVar(&c.defaults.ShortNames, "short-names", true, "list tool names of at most 48 characters, unless a session chooses")
	c.defaults.Wait = 45 * time.Second
	c.ranges.Duration(fs, "wait", &c.defaults.Wait, 0, time.Hour,
		"how soon a call is answered, as pending if need be, unless a session chooses; 0 waits for the outcome")
}

func (c *Config) check() error {
	if c.peers["policy"].Address == "" {
		return errors.New("--policy is not set; give it the policy service's host:port")
	}
	if c.plaintext && c.web.Cert != "" {
		return errors.New("--mcp-plaintext and --mcp-cert exclude each other; give one")
	}
	host, _, _ := net.SplitHostPort(c.web.Listen)
	if c.web.Cert == "" && !c.plaintext && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("--mcp-listen %s is not loopback, and tokens would cross the network in the clear; "+
			"give --mcp-cert and --mcp-key or, behind a proxy that ends TLS, --mcp-plaintext", c.web.Listen)
	}
	return c.ranges.Check()
}
