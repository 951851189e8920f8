// Package address decides whether a URL, a host name or an IP address is on
// the public internet, or in a range that an operator opened. Its rules are
// pure: nothing is looked up or dialled.
package address

import (
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// MaxURLBytes bounds a URL.
const MaxURLBytes = 4096

const (
	maxNameBytes  = 253
	maxLabelBytes = 63
)

// Refusal is the error of every check in this package.
type Refusal struct {
	// Host is the refused host or address; empty if a URL has none to show.
	Host string
	// Rule says what is wrong, and repeats nothing of the input.
	Rule string
}

func (r *Refusal) Error() string {
	if r.Host == "" {
		return r.Rule
	}
	return fmt.Sprintf("host %+.253q is refused: %s", r.Host, r.Rule)
}

// CheckURL parses an https URL that has a public host, and neither user
// information nor a fragment. The result's host is in lower case, without a
// trailing dot.
func CheckURL(raw string) (*url.URL, error) { return checkURL(raw, CheckHost) }

func checkURL(raw string, checkHost func(string) error) (*url.URL, error) {
	if len(raw) > MaxURLBytes {
		return nil, &Refusal{Rule: fmt.Sprintf("the URL is longer than %d bytes", MaxURLBytes)}
	}
	// url.Parse's error quotes the URL, which may hold a secret.
	u, err := url.Parse(raw)
	if err != nil || strings.ContainsAny(raw, ` \`) {
		return nil, &Refusal{Rule: "the URL is malformed; write it as https://host/path, with spaces and backslashes escaped"}
	}
	host, port := u.Hostname(), u.Port()
	switch {
	case u.Scheme != "https":
		return nil, &Refusal{host, "the URL must start with https://"}
	case u.User != nil:
		return nil, &Refusal{host, "the URL holds a user name or password"}
	case strings.Contains(raw, "#"):
		return nil, &Refusal{host, "the URL has a fragment"}
	}
	if err := checkHost(host); err != nil {
		return nil, err
	}
	u.Host = normal(host)
	if strings.Contains(host, ":") {
		u.Host = "[" + u.Host + "]"
	}
	if port != "" {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return nil, &Refusal{host, "the port must be from 1 to 65535"}
		}
		u.Host += ":" + strconv.FormatUint(n, 10)
	}
	return u, nil
}

// CheckHost judges a host without port or brackets. A name that passes may
// still resolve to an address that CheckAddr refuses.
func CheckHost(host string) error { return checkHost(host, addrRule, nameRule) }

func checkHost(host string, addrRule func(netip.Addr) string, nameRule func(string) string) error {
	var rule string
	if addr, err := netip.ParseAddr(host); err == nil {
		rule = addrRule(addr)
	} else {
		rule = nameRule(host)
	}
	if rule != "" {
		return &Refusal{host, rule}
	}
	return nil
}

// CheckAddr refuses every address that is not public unicast.
func CheckAddr(addr netip.Addr) error {
	if rule := addrRule(addr); rule != "" {
		return &Refusal{addr.String(), rule}
	}
	return nil
}

func normal(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

func nameRule(host string) string {
	if rule := privateNameRule(host); rule != "" {
		return rule
	}
	name := normal(host)
	if rule := zoneRule(name, "localdomain", "local", "internal", "home.arpa"); rule != "" {
		return rule
	}
	if !strings.Contains(name, ".") {
		return "a name without a dot is not public"
	}
	return ""
}

func zoneRule(name string, zones ...string) string {
	for _, zone := range zones {
		if name == zone || strings.HasSuffix(name, "."+zone) {
			return "names under ." + zone + " are not public"
		}
	}
	return ""
}

func privateNameRule(host string) string {
	if host == "" {
		return "the URL has no host"
	}
	// Clients map other characters onto these, full-width digits among them, so
	// the name that is dialled would not be the name that was judged.
	if strings.Trim(host, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.") != "" {
		return "a host name holds only ASCII letters, digits, hyphens, underscores and dots; write an international name in its xn-- form"
	}
	name := normal(host)
	if len(name) > maxNameBytes {
		return "a host name has at most 253 characters"
	}
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if label == "" || len(label) > maxLabelBytes {
			return "each part of a host name has 1 to 63 characters"
		}
	}
	if numeric(labels[len(labels)-1]) {
		return "it can be read as an IP address; write an address as four decimal numbers"
	}
	return zoneRule(name, "localhost")
}

// numeric reports whether the C library would take a last label for a number,
// as in 127.1 or 0x7f000001.
func numeric(label string) bool {
	if digits, hex := strings.CutPrefix(label, "0x"); hex {
		return strings.Trim(digits, "0123456789abcdef") == ""
	}
	return strings.Trim(label, "0123456789") == ""
}
