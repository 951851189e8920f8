package address

import (
	"net/netip"
	"net/url"
	"slices"
)

// private are the blocks in which an operator runs services of their own.
var private = prefixes("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")

// metadata are the clouds' instance services that lie in private or public space.
// The usual one, 169.254.169.254, is link-local.
var metadata = prefixes(
	"100.100.100.200/32",     // Alibaba
	"168.63.129.16/32",       // Azure
	"fd00:ec2::/32",          // AWS
	"fd20:ce::254/128",       // Google
	"fd00:c1::a9fe:a9fe/128", // Oracle
	"fd00:a9fe:a9fe::1/128",  // Linode
	"fd00:42::42/128",        // Scaleway
)

// Networks are ranges that an operator has opened to one connection.
type Networks []netip.Prefix

func prefixes(texts ...string) (n Networks) {
	for _, text := range texts {
		n = append(n, netip.MustParsePrefix(text))
	}
	return n
}

func (n Networks) contain(addr netip.Addr) bool {
	return slices.ContainsFunc(n, func(p netip.Prefix) bool { return p.Contains(addr.Unmap()) })
}

// CheckAddr refuses an address outside n, and one that no range can open:
// loopback, link-local, cloud metadata and every other special purpose.
func (n Networks) CheckAddr(addr netip.Addr) error {
	rule := privateAddrRule(addr)
	if rule == "" && !n.contain(addr) {
		rule = "it is outside the connection's networks"
	}
	if rule != "" {
		return &Refusal{addr.String(), rule}
	}
	return nil
}

func privateAddrRule(addr netip.Addr) string {
	switch {
	case metadata.contain(addr):
		return "it is a cloud's metadata service"
	case addr.Zone() == "" && private.contain(addr):
		return ""
	}
	return addrRule(addr)
}

// CheckPrivateURL is CheckURL for a host that may also be private, such as
// billing.internal or 10.20.0.5.
func CheckPrivateURL(raw string) (*url.URL, error) { return checkURL(raw, CheckPrivateHost) }

// CheckPrivateHost is CheckHost for a host that may also be private.
func CheckPrivateHost(host string) error { return checkHost(host, privateAddrRule, privateNameRule) }
