package allowlist_test

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/pkg/allowlist"
)

func Example() {
	list, _ := allowlist.Parse("api.example.com", "files.example.com:8443")
	fmt.Println(list.Allows("API.example.com", 443), list.Allows("files.example.com", 443))
	// Output: true false
}

func TestAListAllowsItsEntriesAndNothingElse(t *testing.T) {
	list, err := allowlist.Parse(" K.Example.com. ", "b.example.com:443", "198.51.100.0/24")
	if err != nil {
		t.Fatal(err)
	}
	for raw, want := range map[string]bool{
		"https://k.example.com": true, "http://K.EXAMPLE.COM.:81/x": true, "https://b.example.com": true, "https://198.51.100.255:1": true,
		"http://b.example.com": false, "https://b.example.com:444": false, "https://b.example.com:0": false, "ftp://k.example.com": false,
		"https://x.k.example.com": false, "https://k.example.com.example.org": false, "https://k.example.com@example.org": false, "https://\u212a.example.com": false,
		"https://198.51.101.0": false, "https://198.51.100.01": false, "https://[::ffff:198.51.100.1]": false, "https://198.51.100.1.example.org": false,
	} {
		u, err := url.Parse(raw)
		if err != nil || list.AllowsURL(u) != want || (allowlist.List{}).AllowsURL(u) {
			t.Errorf("%s: want %t, and false from the empty list (%v)", raw, want, err)
		}
	}
}

func TestAnEntryOutsideTheGrammarIsRefusedWithItsCure(t *testing.T) {
	for entry, want := range map[string]string{
		"": "host name", "a b": "host name", "a..b": "host name", "bücher.example": "ASCII", "127.1": "IPv4 address", "0x7f000001": "IPv4 address",
		"*.example.com": "wildcards", "https://example.com": "without a scheme", "example.com/v1": "IPv4 range", "2001:db8::/32": "IPv4 range",
		"example.com:0": "port", "example.com:65536": "port", "example.com:": "port", "[2001:db8::1]:443": "IPv6", "198.51.100.7/24": "198.51.100.0/24",
	} {
		if _, err := allowlist.Parse("example.org", entry); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", entry, err, want)
		}
	}
}

func TestARangeHoldsExactlyTheAddressesWithItsPrefix(t *testing.T) {
	text := func(n uint32) string { return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, n))).String() }
	rapid.Check(t, func(t *rapid.T) {
		address, free, flipped := rapid.Uint32().Draw(t, "address"), rapid.IntRange(0, 32).Draw(t, "free"), rapid.IntRange(0, 31).Draw(t, "flipped")
		list, err := allowlist.Parse(fmt.Sprintf("%s/%d", text(address>>free<<free), 32-free))
		if err != nil || list.Allows(text(address^1<<flipped), 443) != (flipped < free) {
			t.Fatal(list.Entries(), err)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, entry := range []string{"Example.com.", "a.example:08443", "198.51.100.0/24"} {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		if list, err := allowlist.Parse(entry); err == nil {
			if again, err := allowlist.Parse(list.Entries()...); err != nil || !slices.Equal(again.Entries(), list.Entries()) {
				t.Fatalf("%q has no stable normal form: %v", entry, err)
			}
		}
	})
}
