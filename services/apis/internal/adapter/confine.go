package adapter

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/address"
	"github.com/lumen/lumen/internal/call/binding"
	"github.com/lumen/lumen/internal/call/hidden"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/apis/internal/connection"
)

// methods leaves out TRACE, which exists to send a request back, and CONNECT, which names no path.
var methods = []string{"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "QUERY"}

// reroutes start the names of headers by which a proxy may pick another host or path.
var reroutes = []string{"x-forwarded-", "x-original-", "x-rewrite-", "x-envoy-", "x-host", "x-http-host", "destination"}

// confine returns the request to send, without its credential, if the connection
// may carry it. It judges the very URL that will be written.
func confine(c *connection.Connection, built *binding.Request) (*http.Request, error) {
	refuse := func(format string, args ...any) error {
		return fault.New(corev1.Reason_REASON_CONNECTION_REFUSED, "connection %s "+format, append([]any{c.Name}, args...)...)
	}
	if !slices.Contains(methods, built.Method) {
		return nil, refuse("sends no %.16q request", built.Method)
	}
	req, err := built.HTTP(context.Background())
	if err != nil || !within(c.Base(), req.URL) {
		return nil, refuse("sends its credential only to %s and below, and this request goes elsewhere; "+
			"bind a connection that fits, or import the document with --server-url", c.URL)
	}
	req.URL.Host, req.Host = c.Base().Host, c.Base().Host
	for name := range built.Header {
		folded := strings.ReplaceAll(strings.ToLower(name), "_", "-")
		if slices.ContainsFunc(reroutes, func(start string) bool { return strings.HasPrefix(folded, start) }) {
			return nil, refuse("sends no header %.64q, by which a proxy could send the credential elsewhere", name)
		}
	}
	if name, found := hiddenIn(c.Hidden, built, req.URL.RawQuery); found {
		return nil, fault.New(corev1.Reason_REASON_INVALID_ARGUMENTS,
			"the request would set %.64q, which is for connection %s alone to set; leave it out", name, c.Name)
	}
	return req, nil
}

func within(base, u *url.URL) bool {
	origin, err := address.CheckPrivateURL((&url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host}).String())
	// A proxy that resolves the path as a reference takes what follows "//" for a host.
	return err == nil && address.SameOrigin(origin, base) && u.Fragment == "" && !strings.HasPrefix(u.EscapedPath(), "//") &&
		!strings.Contains(u.RawQuery, " ") && address.Under(base.EscapedPath(), u.EscapedPath())
}

// hiddenIn looks at the request and not at the arguments, since an exploded
// object or a document's fixed query can write any name.
func hiddenIn(ps hidden.Parameters, built *binding.Request, query string) (string, bool) {
	names := map[string][]string{binding.Query: pairNames(query)}
	for name := range built.Header {
		names[binding.Headers] = append(names[binding.Headers], name)
	}
	var members map[string]jsontext.Value
	if strings.HasPrefix(strings.ToLower(built.Header["Content-Type"]), binding.FormMediaType) {
		// Many servers read a form and the query as one.
		names[binding.Body] = pairNames(string(built.Body))
		names[binding.Query] = append(names[binding.Query], names[binding.Body]...)
	} else if ps.In(binding.Body) && json.Unmarshal(built.Body, &members) == nil {
		for name := range members {
			names[binding.Body] = append(names[binding.Body], name)
		}
	}
	for bucket, all := range names {
		if i := slices.IndexFunc(all, func(name string) bool { return ps.Has(bucket, name) }); i >= 0 {
			return all[i], true
		}
	}
	return "", false
}

// pairNames splits at a semicolon too, as older servers do.
func pairNames(pairs string) (names []string) {
	for pair := range strings.FieldsFuncSeq(pairs, func(r rune) bool { return r == '&' || r == ';' }) {
		name, _, _ := strings.Cut(pair, "=")
		if plain, err := url.QueryUnescape(name); err == nil {
			name = plain
		}
		names = append(names, name)
	}
	return names
}
