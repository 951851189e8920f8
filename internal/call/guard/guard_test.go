package guard_test

import (
	"context"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/dev/fakenet"
	"github.com/lumen/lumen/internal/platform/fault"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Public addresses, which only the recording dialer ever sees.
const public4, other4, public6 = "11.0.0.1", "11.0.0.2", "2a00::1"

func dial(ctx context.Context, g *guard.Guard, endpoint string) (*guard.Conn, error) {
	_, origin, err := guard.Parse(endpoint)
	if err != nil {
		return nil, err
	}
	pin, err := g.Pin(ctx, origin)
	if err != nil {
		return nil, err
	}
	return pin.Dial(ctx)
}

func over(network *fakenet.Network, roots *x509.CertPool, routes guard.Routes) *guard.Guard {
	return guard.New(guard.System{Resolver: network, Dialer: network, Roots: roots}, routes)
}

// serve starts a server whose certificate is for example.com and the names under it.
func serve(t *testing.T) (address string, roots *x509.CertPool) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	roots = x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return server.Listener.Addr().String(), roots
}

func want(t *testing.T, err error, reason string, words ...string) {
	t.Helper()
	if got := fault.Name(fault.ReasonOf(err)); got != reason {
		t.Fatalf("got %s (%v), want %s", got, err, reason)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not say %q", err, word)
		}
	}
}

func TestAnyAnswerThatIsNotPublicRefusesTheHostWithoutADial(t *testing.T) {
	for bad, rule := range map[string]string{
		"10.1.2.3": "private", "127.0.0.2": "loopback", "169.254.1.1": "link-local", "100.64.0.9": "carrier NAT",
		"0.0.0.1": "this network", "224.0.0.9": "multicast", "::1": "loopback", "fd00::9": "unique-local",
		"::ffff:192.168.0.9": "private", "64:ff9b::a00:1": "NAT64", "2002:a00:1::": "6to4", "2a00::1%eth0": "zone",
	} {
		for _, answers := range [][]string{{bad}, {public4, bad}, {bad, public6}} {
			network := &fakenet.Network{Answers: [][]string{answers}}
			_, err := dial(t.Context(), over(network, nil, nil), "https://mcp.example.com/")
			want(t, err, "ADDRESS_REFUSED", "mcp.example.com", rule)
			if dials := network.Dials(); len(dials) > 0 {
				t.Errorf("answers %v led to dials of %v", answers, dials)
			}
		}
	}
}

func TestARefusalKeepsThePrivateAddressFromTheCaller(t *testing.T) {
	_, err := dial(t.Context(), over(&fakenet.Network{Answers: [][]string{{"10.1.2.3"}}}, nil, nil), "https://mcp.example.com/")
	if why := fault.From(err); strings.Contains(why.Message, "10.1.2.3") || !strings.Contains(why.Unwrap().Error(), "10.1.2.3") {
		t.Errorf("message %q, for the log %q", why.Message, why.Unwrap())
	}
}

func TestARefusedURLIsNeitherLookedUpNorDialled(t *testing.T) {
	network := &fakenet.Network{Answers: [][]string{{public4}}}
	for _, endpoint := range []string{
		"http://mcp.example.com/", "https://user@mcp.example.com/", "https://localhost/", "https://db.internal/", "https://10.0.0.1/",
		"https://2130706433/", "https://0x7f.1/", "https://[::ffff:10.0.0.1]/", "https://[fe80::1%25eth0]/",
	} {
		_, err := dial(t.Context(), over(network, nil, nil), endpoint)
		want(t, err, "ADDRESS_REFUSED")
	}
	if len(network.Lookups())+len(network.Dials()) > 0 {
		t.Errorf("looked up %v, dialled %v", network.Lookups(), network.Dials())
	}
}

func TestAnEmptyAnswerIsNotDialled(t *testing.T) {
	network := &fakenet.Network{Answers: [][]string{{}}}
	_, err := dial(t.Context(), over(network, nil, nil), "https://mcp.example.com/")
	want(t, err, "UPSTREAM_UNREACHABLE", "no address was found")
	if len(network.Dials()) > 0 {
		t.Errorf("dialled %v", network.Dials())
	}
}

func TestOnlyJudgedAddressesAreDialledInTurn(t *testing.T) {
	for _, c := range []struct {
		endpoint                string
		answers, lookups, dials []string
	}{
		{"https://MCP.example.com./", []string{public6, "::ffff:" + public4}, []string{"mcp.example.com."}, []string{"[2a00::1]:443", "11.0.0.1:443"}},
		{"https://mcp.example.com:8443/", []string{public4}, []string{"mcp.example.com."}, []string{"11.0.0.1:8443"}},
		{"https://[2a00::1]/", nil, nil, []string{"[2a00::1]:443"}},
	} {
		network := &fakenet.Network{Answers: [][]string{c.answers, {"10.0.0.1"}}}
		_, err := dial(t.Context(), over(network, nil, nil), c.endpoint)
		want(t, err, "UPSTREAM_UNREACHABLE")
		if !slices.Equal(network.Lookups(), c.lookups) || !slices.Equal(network.Dials(), c.dials) {
			t.Errorf("%s: looked up %v, dialled %v", c.endpoint, network.Lookups(), network.Dials())
		}
	}
}

func TestAPinStartsWithTheAddressThatWorkedUnderTheHostsName(t *testing.T) {
	server, roots := serve(t)
	network := &fakenet.Network{Answers: [][]string{{other4, public4}, {"10.0.0.1"}}, Servers: map[string]string{public4 + ":443": server}}
	_, origin, _ := guard.Parse("https://mcp.example.com/")
	pin, err := over(network, roots, nil).Pin(t.Context(), origin)
	want(t, err, "")
	for range 2 {
		conn, err := pin.Dial(t.Context())
		want(t, err, "")
		if name := conn.ConnectionState().ServerName; name != "mcp.example.com" {
			t.Errorf("SNI is %q", name)
		}
		conn.Close()
	}
	if len(network.Lookups()) != 1 || !slices.Equal(network.Dials(), []string{"11.0.0.2:443", "11.0.0.1:443", "11.0.0.1:443"}) {
		t.Errorf("looked up %v, dialled %v", network.Lookups(), network.Dials())
	}
}

func TestACertificateForAnotherNameOrAuthorityIsRefused(t *testing.T) {
	server, roots := serve(t)
	network := &fakenet.Network{Answers: [][]string{{public4}}, Servers: map[string]string{public4 + ":443": server}}
	_, err := dial(t.Context(), over(network, roots, nil), "https://mcp.example.org/")
	want(t, err, "UPSTREAM_TLS", "not mcp.example.org")
	_, err = dial(t.Context(), over(network, x509.NewCertPool(), nil), "https://mcp.example.com/")
	want(t, err, "UPSTREAM_TLS", "unknown authority")
}

func TestCancellingEndsALookupOrADial(t *testing.T) {
	entered := make(chan struct{})
	for activity, network := range map[string]*fakenet.Network{
		"looking up": {StallLookup: entered},
		"connecting": {StallDial: entered, Answers: [][]string{{public4, other4}}},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-entered; cancel() }()
		_, err := dial(ctx, over(network, nil, nil), "https://mcp.example.com/")
		want(t, err, "CANCELLED", activity)
		if dials := len(network.Dials()); dials != len(network.Answers) {
			t.Errorf("%s: %d dials", activity, dials)
		}
	}
}

func TestWithRoutesNoNameIsLookedUpAndNoOtherHostIsDialled(t *testing.T) {
	server, roots := serve(t)
	network := &fakenet.Network{Answers: [][]string{{public4}}, Servers: map[string]string{server: server}}
	g := over(network, roots, guard.Routes{"mcp.example.com": netip.MustParseAddrPort(server)})
	conn, err := dial(t.Context(), g, "https://MCP.example.com/")
	want(t, err, "")
	conn.Close()
	for _, endpoint := range []string{"https://other.example.com/", "https://" + public4} {
		_, err = dial(t.Context(), g, endpoint)
		want(t, err, "ADDRESS_REFUSED", "development routes")
	}
	if len(network.Lookups()) > 0 || !slices.Equal(network.Dials(), []string{server}) {
		t.Errorf("looked up %v, dialled %v", network.Lookups(), network.Dials())
	}
}

func TestARouteLeadsFromAPublicNameToLoopback(t *testing.T) {
	routes, err := guard.ParseRoutes([]string{"MCP.Example.com.=127.0.0.1:8443", "b.example.com=[::1]:1"})
	if err != nil || routes["mcp.example.com"].Port() != 8443 || len(routes) != 2 {
		t.Errorf("got %v, %v", routes, err)
	}
	for entries, cause := range map[string]string{
		"a.example.com=10.0.0.1:443": "loopback", "a.example.com=localhost:443": "loopback", "a.example.com": "loopback",
		"a.example.com=127.0.0.1:0": "port", "localhost=127.0.0.1:1": "public-looking",
		"a.example.com=127.0.0.1:1 A.example.com=127.0.0.1:2": "two routes",
	} {
		if _, err := guard.ParseRoutes(strings.Fields(entries)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", entries, err, cause)
		}
	}
}
