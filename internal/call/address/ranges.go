package address

import "net/netip"

type block struct {
	prefix  netip.Prefix
	purpose string
}

func blockOf(prefix, purpose string) block { return block{netip.MustParsePrefix(prefix), purpose} }

// globalUnicast is the only IPv6 space that is handed out. The rows of refused
// that lie outside it are there to give a better reason.
var globalUnicast = netip.MustParsePrefix("2000::/3")

// refused follows the IANA special-purpose registries of 2025-10-09. A block is
// refused whole, even where IANA calls a part of it reachable.
var refused = [...]block{
	blockOf("0.0.0.0/8", "this network"),
	blockOf("10.0.0.0/8", "private"),
	blockOf("100.64.0.0/10", "carrier NAT"),
	blockOf("127.0.0.0/8", "loopback"),
	blockOf("169.254.0.0/16", "link-local"),
	blockOf("172.16.0.0/12", "private"),
	blockOf("192.0.0.0/24", "protocol assignments"),
	blockOf("192.0.2.0/24", "documentation"),
	blockOf("192.31.196.0/24", "AS112"),
	blockOf("192.52.193.0/24", "multicast tunnels"),
	blockOf("192.88.99.0/24", "6to4 relays"),
	blockOf("192.168.0.0/16", "private"),
	blockOf("192.175.48.0/24", "AS112"),
	blockOf("198.18.0.0/15", "benchmarking"),
	blockOf("198.51.100.0/24", "documentation"),
	blockOf("203.0.113.0/24", "documentation"),
	blockOf("224.0.0.0/4", "multicast"),
	blockOf("240.0.0.0/4", "reserved"),

	blockOf("::1/128", "loopback"),
	blockOf("64:ff9b::/96", "NAT64"),
	blockOf("2001::/23", "protocol assignments"),
	blockOf("2001:db8::/32", "documentation"),
	blockOf("2002::/16", "6to4"),
	blockOf("2620:4f:8000::/48", "AS112"),
	blockOf("3fff::/20", "documentation"),
	blockOf("fc00::/7", "unique-local"),
	blockOf("fe80::/10", "link-local"),
	blockOf("ff00::/8", "multicast"),
}

func addrRule(addr netip.Addr) string {
	// Prefix.Contains is false for invalid, zoned and mapped addresses.
	switch {
	case !addr.IsValid():
		return "it is not an IP address"
	case addr.Zone() != "":
		return "an address with a zone is not public"
	}
	addr = addr.Unmap()
	for _, b := range refused {
		if b.prefix.Contains(addr) {
			return "it is in " + b.prefix.String() + " (" + b.purpose + "), which is not public"
		}
	}
	if addr.Is6() && !globalUnicast.Contains(addr) {
		return "it is outside " + globalUnicast.String() + ", the public IPv6 space"
	}
	return ""
}
