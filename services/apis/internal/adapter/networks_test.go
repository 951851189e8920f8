package adapter_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/platform/fault"
)

func TestAHostResolvesOnlyWithinItsConnectionsNetworks(t *testing.T) {
	const ours, everything = "10.20.0.0/16", "0.0.0.0/0, '::/0', 127.0.0.0/8, 169.254.0.0/16"
	for name, c := range map[string]struct{ networks, answer, reason string }{
		"in the range":          {ours, private, ""},
		"mapped, in the range":  {ours, "::ffff:" + private, ""},
		"public, with none":     {"", public, ""},
		"private, with none":    {"", private, "ADDRESS_REFUSED"},
		"another private range": {ours, "10.21.0.5", "ADDRESS_REFUSED"},
		"public, with a range":  {ours, public, "ADDRESS_REFUSED"},
		"one answer of two":     {ours, private + " 192.168.0.1", "ADDRESS_REFUSED"},
		"loopback":              {everything, "127.0.0.1", "ADDRESS_REFUSED"},
		"link-local":            {everything, "169.254.169.254", "ADDRESS_REFUSED"},
		"metadata":              {"100.64.0.0/10", "100.100.100.200", "ADDRESS_REFUSED"},
		"metadata in IPv6":      {"'fd00::/8'", "fd00:ec2::254", "ADDRESS_REFUSED"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, true, strings.Fields(c.answer))
			f.connect(bearer + ", networks: [" + c.networks + "]")
			if f.want("c0", c.reason); (len(f.net.Dials()) == 0) != (c.reason != "") {
				t.Errorf("dialled %v", f.net.Dials())
			}
		})
	}
}

func TestOneConnectionsNetworksOpenNothingToAnother(t *testing.T) {
	f := start(t, true, []string{private})
	f.connect(bearer+", networks: [10.20.0.0/16]", bearer)
	f.want("c0", "")
	f.want("c1", "ADDRESS_REFUSED")
	f.connect(bearer)
	f.want("c0", "ADDRESS_REFUSED")
	if got := len(f.received("/v2/items")); got != 1 {
		t.Errorf("%d requests arrived", got)
	}
}

func TestATokenRequestIsGuardedToo(t *testing.T) {
	for name, c := range map[string]struct{ networks, api, issuer, reason string }{
		"a public issuer for a private API": {"10.20.0.0/16", private, public, ""},
		"both in the range":                 {"10.20.0.0/16", private, private, ""},
		"outside the range":                 {"10.20.0.0/16", private, "10.21.0.5", "ADDRESS_REFUSED"},
		"private, with no range":            {"", public, private, "ADDRESS_REFUSED"},
		"metadata":                          {"0.0.0.0/0", private, "169.254.169.254", "ADDRESS_REFUSED"},
		"metadata at a public address":      {"10.20.0.0/16", private, "168.63.129.16", "ADDRESS_REFUSED"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, true, []string{c.api}, []string{c.issuer})
			f.connect(oauth + ", networks: [" + c.networks + "]")
			if f.want("c0", c.reason); c.reason != "" && !slices.Equal(f.net.Dials(), []string{c.api + ":443"}) {
				t.Errorf("dialled %v", f.net.Dials())
			}
		})
	}
}

func TestACAFileIsTrustedForItsConnectionAlone(t *testing.T) {
	f := start(t, false, []string{public})
	f.connect(oauth+", ca_file: ca.pem", bearer, bearer+", ca_file: secret")
	f.want("c0", "")
	f.want("c1", "UPSTREAM_TLS")
	f.want("c2", "CONNECTION_REFUSED")
}

func TestAHostOutsideTheAllowedOnesBreaksItsConnection(t *testing.T) {
	f := start(t, true, []string{public})
	f.connect(strings.Replace(oauth, "login.", "denied.", 1))
	if f.want("c0", "CONNECTION_REFUSED"); len(f.net.Lookups()) > 0 {
		t.Errorf("looked up %v", f.net.Lookups())
	}
}

func TestARequestOutsideItsConnectionIsRefusedBeforeAnyLookup(t *testing.T) {
	f := start(t, true, []string{public})
	f.connect(bearer)
	for name, change := range map[string]func(*dispatch.Call){
		"workspace": func(c *dispatch.Call) { c.Workspace = "beta" },
		"origin":    func(c *dispatch.Call) { c.Definition.Endpoint = "https://other.example.com/v2" },
		"path":      func(c *dispatch.Call) { c.Definition.Endpoint = "https://api.example.com/v2/%2e%2e" },
		"method":    func(c *dispatch.Call) { c.Definition.Binding = []byte(`{"method":"TRACE","path":"/items"}`) },
		"header": func(c *dispatch.Call) {
			c.Arguments = `{"headers":{"X-Original-URI":"/admin"}}`
			c.Definition.Binding = []byte(`{"method":"GET","path":"/items",
				"parameters":[{"bucket":"headers","name":"X-Original-URI","style":"simple"}]}`)
		},
	} {
		call := callOf("c0")
		change(call)
		if err := f.send(call); fault.Name(fault.ReasonOf(err)) != "CONNECTION_REFUSED" || len(f.net.Lookups()) > 0 {
			t.Errorf("%s: got %v after looking up %v", name, err, f.net.Lookups())
		}
	}
}
