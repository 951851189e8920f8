package address

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The ranges as first and last address, written apart from the table under test.
var edges = [][2]string{
	{"0.0.0.0", "0.255.255.255"}, {"10.0.0.0", "10.255.255.255"}, {"100.64.0.0", "100.127.255.255"},
	{"127.0.0.0", "127.255.255.255"}, {"169.254.0.0", "169.254.255.255"}, {"172.16.0.0", "172.31.255.255"},
	{"192.0.0.0", "192.0.0.255"}, {"192.0.2.0", "192.0.2.255"}, {"192.31.196.0", "192.31.196.255"},
	{"192.52.193.0", "192.52.193.255"}, {"192.88.99.0", "192.88.99.255"}, {"192.168.0.0", "192.168.255.255"},
	{"192.175.48.0", "192.175.48.255"}, {"198.18.0.0", "198.19.255.255"}, {"198.51.100.0", "198.51.100.255"},
	{"203.0.113.0", "203.0.113.255"}, {"224.0.0.0", "255.255.255.255"},
	{"::", "1fff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"},
	{"2001::", "2001:1ff:ffff:ffff:ffff:ffff:ffff:ffff"},
	{"2001:db8::", "2001:db8:ffff:ffff:ffff:ffff:ffff:ffff"},
	{"2002::", "2002:ffff:ffff:ffff:ffff:ffff:ffff:ffff"},
	{"2620:4f:8000::", "2620:4f:8000:ffff:ffff:ffff:ffff:ffff"},
	{"3fff::", "3fff:fff:ffff:ffff:ffff:ffff:ffff:ffff"},
	{"4000::", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"},
}

func TestBothEndsOfEveryRangeAreRefusedAndTheirNeighboursAreNot(t *testing.T) {
	for _, edge := range edges {
		first, last := netip.MustParseAddr(edge[0]), netip.MustParseAddr(edge[1])
		for _, inside := range []netip.Addr{first, last, netip.AddrFrom16(first.As16()), netip.AddrFrom16(last.As16())} {
			if CheckAddr(inside) == nil {
				t.Errorf("%s passed", inside)
			}
		}
		for _, outside := range []netip.Addr{first.Prev(), last.Next()} {
			if err := CheckAddr(outside); outside.IsValid() && err != nil {
				t.Error(err)
			}
		}
	}
	if CheckAddr(netip.Addr{}) == nil {
		t.Error("the zero address passed")
	}
}

func TestAnAddressIsRefusedExactlyWhenItIsInARange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Start near an edge, where a wrong prefix length would show.
		raw := netip.MustParseAddr(rapid.SampledFrom(edges).Draw(t, "range")[rapid.IntRange(0, 1).Draw(t, "end")]).AsSlice()
		raw[rapid.IntRange(0, len(raw)-1).Draw(t, "byte")] = rapid.Byte().Draw(t, "value")
		addr, _ := netip.AddrFromSlice(raw)
		if got := CheckAddr(addr) != nil; got != inRange(addr) {
			t.Fatalf("%s: refused is %v", addr, got)
		}
	})
}

func inRange(addr netip.Addr) bool {
	addr = addr.Unmap()
	for _, edge := range edges {
		if addr.Compare(netip.MustParseAddr(edge[0])) >= 0 && addr.Compare(netip.MustParseAddr(edge[1])) <= 0 {
			return true
		}
	}
	return false
}

var refusedURLs = map[string]string{
	"http://mcp.example.com/":                        "https://",
	"mcp.example.com/mcp":                            "https://",
	"https:mcp.example.com":                          "no host",
	"https:///mcp":                                   "no host",
	"https://u:hunter2@mcp.example.com/":             "password",
	"https://@mcp.example.com/":                      "password",
	"https://mcp.example.com/#":                      "fragment",
	"https://mcp.example.com:0/":                     "port",
	"https://mcp.example.com:65536/":                 "port",
	"https://mcp.example.com:hunter2/":               "malformed",
	"https://mcp.example.com\\@10.0.0.1/":            "malformed",
	"https://mcp.example.com/?a b":                   "malformed",
	"https://mcp.example.com/\r\nX: y":               "malformed",
	"https://localhost/":                             ".localhost",
	"https://a.LOCALHOST./":                          ".localhost",
	"https://localhost.localdomain/":                 ".localdomain",
	"https://printer.local/":                         ".local ",
	"https://db.corp.internal/":                      ".internal",
	"https://nas.home.arpa/":                         ".home.arpa",
	"https://intranet/":                              "without a dot",
	"https://intranet./":                             "without a dot",
	"https://a..example.com/":                        "1 to 63",
	"https://localhost../":                           "1 to 63",
	"https://2130706433/":                            "read as an IP",
	"https://0x7f.1/":                                "read as an IP",
	"https://1.0X7F/":                                "read as an IP",
	"https://0177.0.0.1/":                            "read as an IP",
	"https://127.1/":                                 "read as an IP",
	"https://127.0.0.1./":                            "read as an IP",
	"https://１２７.０.０.１/":                             "ASCII",
	"https://127。0。0。1/":                             "ASCII",
	"https://\u212aelvin.example.com/":               "ASCII",
	"https://127.0.0.1/":                             "loopback",
	"https://[::1]/":                                 "loopback",
	"https://[::ffff:10.0.0.1]/":                     "private",
	"https://[::ffff:7f00:1]/":                       "loopback",
	"https://[::10.0.0.1]/":                          "outside 2000::/3",
	"https://[64:ff9b::a00:1]/":                      "NAT64",
	"https://[64:ff9b:1::1]/":                        "outside 2000::/3",
	"https://[2002:a00:1::]/":                        "6to4",
	"https://[fe80::1%25eth0]/":                      "zone",
	"https://[2a00::1%25eth0]/":                      "zone",
	"https://" + strings.Repeat("a.", 127) + "com":   "253",
	"https://a.example/" + strings.Repeat("a", 4096): "longer",
}

func TestARefusalNamesItsRuleAndNoSecret(t *testing.T) {
	for raw, rule := range refusedURLs {
		_, err := CheckURL(raw)
		refusal, ok := errors.AsType[*Refusal](err)
		if !ok || !strings.Contains(refusal.Rule, rule) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: got %v, want a rule with %q", raw, err, rule)
		}
	}
}

func TestPublicURLsPassInOneSpelling(t *testing.T) {
	for raw, want := range map[string]string{
		"https://mcp.example.com":             "https://mcp.example.com",
		"HTTPS://MCP.Example.COM./A%2Fb?x=1":  "https://mcp.example.com/A%2Fb?x=1",
		"https://a_b.xn--bcher-kva.de:08443/": "https://a_b.xn--bcher-kva.de:8443/",
		"https://internal.example.com:/":      "https://internal.example.com/",
		"https://1.2.3.cafe/":                 "https://1.2.3.cafe/",
		"https://11.0.0.1/":                   "https://11.0.0.1/",
		"https://[2A00::1]:443/":              "https://[2a00::1]:443/",
	} {
		if u, err := CheckURL(raw); err != nil || u.String() != want {
			t.Errorf("%q: got %v, %v; want %s", raw, u, err, want)
		}
	}
}

func FuzzCheckURL(f *testing.F) {
	for raw := range refusedURLs {
		f.Add(raw)
	}
	f.Add("https://MCP.example.com.:8443/mcp?x=1")
	f.Fuzz(func(t *testing.T, raw string) {
		u, err := CheckURL(raw)
		if err != nil {
			return
		}
		// A client parses the URL again, and must arrive at the judged host.
		again, err := url.Parse(u.String())
		if err != nil || again.Scheme != "https" || again.User != nil || again.Hostname() != u.Hostname() || CheckHost(again.Hostname()) != nil {
			t.Fatalf("%q became %q, which reads as %v, %v", raw, u, again, err)
		}
		if addr, err := netip.ParseAddr(u.Hostname()); err == nil && inRange(addr) {
			t.Fatalf("%q passed", raw)
		}
	})
}
