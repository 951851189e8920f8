package guard

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/lumen/lumen/internal/call/address"
	"github.com/lumen/lumen/internal/call/tool"
)

// Routes sends host names to loopback ports, for development.
type Routes map[string]netip.AddrPort

// ParseRoutes reads entries of the form HOST=127.0.0.1:PORT.
func ParseRoutes(entries []string) (Routes, error) {
	routes := Routes{}
	for _, entry := range entries {
		host, target, _ := strings.Cut(entry, "=")
		to, err := netip.ParseAddrPort(target)
		if err != nil || !to.Addr().IsLoopback() || to.Port() == 0 {
			return nil, fmt.Errorf("route %q must lead to a loopback address and port, as in mcp.example.com=127.0.0.1:8443", entry)
		}
		if err := address.CheckPrivateHost(host); err != nil {
			return nil, fmt.Errorf("route %q: %w; use a public-looking name such as mcp.example.com", entry, err)
		}
		host = tool.NormalHost(host)
		if earlier, ok := routes[host]; ok && earlier != to {
			return nil, fmt.Errorf("host %s has two routes, to %s and %s; keep one", host, earlier, to)
		}
		routes[host] = to
	}
	return routes, nil
}
