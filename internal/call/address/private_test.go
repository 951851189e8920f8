package address_test

import (
	"flag"
	"net/netip"
	"net/url"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/call/address"
)

func TestNoRangeOpensLoopbackLinkLocalOrMetadata(t *testing.T) {
	everything := address.Networks{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}
	for _, text := range strings.Fields(`127.0.0.1 ::1 ::ffff:127.0.0.1 0.0.0.0 :: 169.254.169.254 ::ffff:169.254.169.254 169.254.170.2
		fe80::1 fd00::1%eth0 fd00:ec2::254 fd00:ec2::23 fd20:ce::254 100.100.100.200 ::ffff:100.100.100.200 168.63.129.16 192.0.0.192
		64:ff9b::a9fe:a9fe 2002:a9fe:a9fe:: 224.0.0.1 255.255.255.255`) {
		if everything.CheckAddr(netip.MustParseAddr(text)) == nil {
			t.Errorf("%s is allowed", text)
		}
	}
	for _, text := range strings.Fields("10.0.0.1 ::ffff:10.0.0.1 172.31.255.255 192.168.0.1 100.64.0.1 fd12::1 11.0.0.1") {
		if err := everything.CheckAddr(netip.MustParseAddr(text)); err != nil {
			t.Error(err)
		}
	}
}

func TestAPrivateURLMayNameAnInternalHostButNotThisMachine(t *testing.T) {
	for raw, allowed := range map[string]bool{
		"https://billing.internal": true, "https://api.ns.svc.cluster.local:8443": true, "https://billing": true, "https://10.20.0.5": true,
		"https://localhost": false, "https://a.localhost": false, "https://127.0.0.1": false, "https://0x7f.1": false,
		"https://169.254.169.254": false, "https://[fd00:ec2::254]": false, "http://billing.internal": false,
	} {
		if _, err := address.CheckPrivateURL(raw); (err == nil) != allowed {
			t.Errorf("%s: got %v", raw, err)
		}
		if _, err := address.CheckURL(raw); err == nil {
			t.Errorf("%s is taken for public", raw)
		}
	}
}

func TestAPathIsUnderABaseOnlyIfALenientServerWouldAgree(t *testing.T) {
	for _, p := range strings.Fields("/v2 /v2/ /v2/a /%76%32/a /v2/a%2Fb /v2/a..b /v2/... /v2//a /v2/100%25 /v2/a;b") {
		if !address.Under("/v2", p) {
			t.Errorf("%s is refused", p)
		}
	}
	for _, p := range strings.Fields(`/ /v /v22 /V2/a //v2 /v2%2Fa /v2;x/a /v2/.. /v2/a/../../b /v2/%2e%2E/a /v2/%252e%252e/a /v2/..%2fa
		/v2/..%5ca /v2/..;x/a /v2/..%00/a /v2/..%20/a /v2/.%09./a /v2/..%3f /v2/%EF%BC%8E%EF%BC%8E/a /v2/%E2%80%A5%EF%BC%8Fa
		/v2/%25zz/%252e%252e/%252e%252e /v2/%25252525252e /v2/%c0%ae%c0%ae/a /v2/..%c0%afa /v2/..%c1%9ca /v2/%25u002e%25u002E/a`) {
		if address.Under("/v2", p) {
			t.Errorf("%s is allowed", p)
		}
	}
}

func TestAnAllowedPathStaysHoweverOftenItIsDecodedAndCleaned(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"/", "/", ".", "..", "%2e", "%2F", "%25", "2e", "%5c", "a"})
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		p := "/v2" + strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "pieces"), "")
		if !address.Under("/v2", p) {
			return
		}
		for seen, err := p, error(nil); err == nil && seen != ""; {
			if cleaned := path.Clean(strings.ReplaceAll(seen, `\`, "/")); !strings.HasPrefix(cleaned+"/", "/v2/") {
				t.Fatalf("%s is allowed, and can be read as %s", p, cleaned)
			}
			if !strings.Contains(seen, "%") {
				return
			}
			seen, err = url.PathUnescape(seen)
		}
	})
}
