package binding

import (
	"strings"

	"golang.org/x/net/http/httpguts"
)

// CarriesCredential reports whether a header exists to say who is calling.
func CarriesCredential(header string) bool {
	switch strings.ToLower(header) {
	case "authorization", "proxy-authorization", "cookie":
		return true
	}
	return false
}

// Settable reports whether an argument may become this header. It may not if
// the header carries a credential, frames the message, belongs to one hop or to
// the transport, or asks a server to use another host, path or method.
func Settable(header string) bool {
	// Some gateways read an underscore as a hyphen.
	name := strings.ReplaceAll(strings.ToLower(header), "_", "-")
	if !httpguts.ValidHeaderFieldName(header) || CarriesCredential(name) || strings.HasPrefix(name, "proxy-") {
		return false
	}
	switch name {
	case "host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "http2-settings", "expect",
		"content-length", "content-type", "content-encoding", "accept-encoding", "user-agent",
		"forwarded", "x-forwarded-host", "x-original-url", "x-rewrite-url", "x-http-method", "x-http-method-override", "x-method-override":
		return false
	}
	return true
}
