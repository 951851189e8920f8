// Package allowlist is Lumen's one grammar for the hosts that may be reached.
//
//	api.example.com       that host, on every port
//	api.example.com:8443  that host, on that port
//	198.51.100.0/24       literal IPv4 addresses in the range, on every port
//
// There are no wildcards, and an empty list allows nothing. No name is ever
// resolved, so a range never matches a name.
package allowlist

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// List is an immutable set of allowed hosts. The zero List allows nothing.
type List struct {
	entries []string
	hosts   map[endpoint]bool
	ranges  []netip.Prefix
}

// endpoint is a host in normal form and a port. Port 0 stands for every port.
type endpoint struct {
	host string
	port int
}

// Parse reads entries. Letter case, a trailing dot and surrounding space make
// no difference. The error names the first entry that is not in the grammar.
func Parse(entries ...string) (List, error) {
	l := List{hosts: map[endpoint]bool{}}
	for _, entry := range entries {
		if err := l.add(strings.TrimSpace(entry)); err != nil {
			return List{}, fmt.Errorf("allowed host %.100q: %w", entry, err)
		}
	}
	slices.Sort(l.entries)
	l.entries = slices.Compact(l.entries)
	return l, nil
}

func (l *List) add(entry string) error {
	switch {
	case strings.Contains(entry, "://"):
		return errors.New("write the host alone, without a scheme or a path")
	case strings.Contains(entry, "*"):
		return errors.New("wildcards are not supported; list each host")
	case strings.Contains(entry, "/"):
		prefix, err := netip.ParsePrefix(entry)
		if err != nil || !prefix.Addr().Is4() {
			return errors.New("an entry with a slash must be an IPv4 range, such as 198.51.100.0/24")
		}
		if prefix != prefix.Masked() {
			return fmt.Errorf("the address is not the start of its range; write %s, or %s for that address alone", prefix.Masked(), prefix.Addr())
		}
		l.ranges = append(l.ranges, prefix)
		l.entries = append(l.entries, prefix.String())
		return nil
	}
	e, err := parseEndpoint(entry)
	if err != nil {
		return err
	}
	l.hosts[e] = true
	if e.port == 0 {
		l.entries = append(l.entries, e.host)
	} else {
		l.entries = append(l.entries, net.JoinHostPort(e.host, strconv.Itoa(e.port)))
	}
	return nil
}

func parseEndpoint(entry string) (endpoint, error) {
	host, port, hasPort := strings.Cut(entry, ":")
	if strings.Contains(port, ":") {
		return endpoint{}, errors.New("IPv6 addresses are not supported; list the host by name")
	}
	var e endpoint
	var ok bool
	if e.host, ok = normalHost(host); !ok {
		return endpoint{}, errors.New("write a host name in ASCII, host:port, an IPv4 address or an IPv4 range")
	}
	if hasPort {
		if e.port, ok = parsePort(port); !ok {
			return endpoint{}, errors.New("the port must be a number from 1 to 65535")
		}
	}
	return e, nil
}

func parsePort(s string) (int, bool) {
	n, err := strconv.ParseUint(s, 10, 16)
	return int(n), err == nil && n > 0
}

// normalHost checks the characters before it folds case, because Unicode folds
// some other letters, such as the Kelvin sign, into ASCII.
func normalHost(host string) (string, bool) {
	host = strings.TrimSuffix(host, ".")
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	var last string
	for last = range strings.SplitSeq(host, ".") {
		if last == "" || len(last) > 63 || strings.Trim(last, alphabet) != "" {
			return "", false
		}
	}
	// A resolver may read 127.1 or 0x7f000001 as an address, so a host that
	// ends in a number must be an address in its one plain spelling.
	if last = strings.ToLower(last); strings.Trim(last, "0123456789") == "" ||
		strings.HasPrefix(last, "0x") && strings.Trim(last[2:], "0123456789abcdef") == "" {
		_, err := netip.ParseAddr(host)
		return host, err == nil
	}
	return strings.ToLower(host), len(host) <= 253
}

// Allows reports whether the list holds this host and port.
func (l List) Allows(host string, port int) bool {
	host, ok := normalHost(host)
	if !ok || port < 1 || port > 65535 {
		return false
	}
	if l.hosts[endpoint{host, 0}] || l.hosts[endpoint{host, port}] {
		return true
	}
	addr, err := netip.ParseAddr(host)
	return err == nil && slices.ContainsFunc(l.ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// AllowsURL reports whether the list holds the host and port of an http or
// https URL. A URL without a port has that of its scheme.
func (l List) AllowsURL(u *url.URL) bool {
	var port int
	switch u.Scheme {
	case "https":
		port = 443
	case "http":
		port = 80
	default:
		return false
	}
	if u.Port() != "" {
		var ok bool
		if port, ok = parsePort(u.Port()); !ok {
			return false
		}
	}
	return l.Allows(u.Hostname(), port)
}

// Entries returns the entries in normal form, sorted and without repeats.
func (l List) Entries() []string { return slices.Clone(l.entries) }

// Empty reports whether the list allows nothing.
func (l List) Empty() bool { return len(l.entries) == 0 }
