package agentplugin

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/address"
	"github.com/lumen/lumen/internal/platform/printable"
)

const (
	cureTransport  = "Use the server's Streamable HTTP endpoint, if it has one."
	cureCredential = "Lumen sends no credential to an MCP server. Use an endpoint that needs no credential."
	cureURL        = "Give the server's public https URL in full."
)

// judgeServer accepts an entry only if it is public and declares no credential. A refusal names
// keys and never a value, nor any part of one: it may be a secret.
func judgeServer(name string, value jsontext.Value, layout Layout) (Server, *refusal) {
	if strings.TrimSpace(name) == "" || len(name) > maxServerNameBytes || printable.Line(name) != name {
		return Server{}, &refusal{fmt.Sprintf("its name is empty, is over %d bytes or holds a hidden character", maxServerNameBytes), "Rename the server."}
	}
	fields, err := parseObject(value)
	if err != nil {
		return Server{}, &refusal{"the entry " + err.Error(), `Write it as {"type": "streamable-http", "url": "https://..."}.`}
	}
	if refused := checkTransport(fields, layout); refused != nil {
		return Server{}, refused
	}
	if refused := checkServerKeys(fields, layout); refused != nil {
		return Server{}, refused
	}
	key := "url"
	if fields.get("httpUrl") != nil {
		key = "httpUrl"
	}
	raw, _ := fields.text(key)
	u, refused := checkServerURL(key, raw)
	if refused != nil {
		return Server{}, refused
	}
	bare := key == "url" && fields.get("type") == nil
	if bare && (layout == Gemini || strings.HasSuffix(strings.TrimRight(u.Path, "/"), "/sse")) {
		return Server{}, &refusal{`this "url" without a "type" means the old HTTP+SSE transport`, cureTransport}
	}
	return Server{Name: name, URL: u.String(), Host: u.Hostname()}, nil
}

func checkTransport(fields object, layout Layout) *refusal {
	transport, _ := fields.text("type")
	adapter := layout != AgentPlugins
	switch {
	case fields.get("command") != nil:
		return &refusal{`it starts a local program ("command"), and Lumen runs no package code`, cureTransport}
	case transport == "stdio":
		return &refusal{`its "type" is a local program's, and Lumen runs no package code`, cureTransport}
	case transport == "sse":
		return &refusal{`its "type" is the old HTTP+SSE transport`, cureTransport}
	case transport == "streamable-http", adapter && (transport == "http" || fields.get("type") == nil):
		return nil
	}
	return &refusal{`its "type" is missing or is not one that this layout has`, `Set "type" to "streamable-http".`}
}

func checkServerKeys(fields object, layout Layout) *refusal {
	adapter := layout != AgentPlugins
	var others []string
	for _, f := range fields {
		allowed := false
		switch f.key {
		case "type", "url":
			allowed = true
		case "headers":
			headers, err := parseMembers(f.value)
			allowed = err == nil && len(headers) == 0 || adapter && absent(f.value)
		case "httpUrl", "description", "title", "note", "timeout", "_meta":
			allowed = adapter
		}
		if !allowed {
			others = append(others, f.key)
		}
	}
	if len(others) > 0 {
		return &refusal{"it sets " + quoteSome(others, 5), "Lumen sends no header or credential for a package. Remove the key, if the server works without it."}
	}
	if fields.get("url") != nil && fields.get("httpUrl") != nil {
		return &refusal{`it has both "url" and "httpUrl"`, `Keep "httpUrl" alone.`}
	}
	return nil
}

func checkServerURL(key, raw string) (*url.URL, *refusal) {
	switch {
	case raw == "":
		return nil, &refusal{fmt.Sprintf("its %q is missing, empty or not a string", key), cureURL}
	case strings.Contains(raw, "${"):
		return nil, &refusal{fmt.Sprintf("its %q holds a placeholder, which Lumen never fills in", key), cureURL}
	case printable.Line(raw) != raw:
		return nil, &refusal{fmt.Sprintf("its %q holds a control or hidden character", key), cureURL}
	}
	u, err := address.CheckURL(raw)
	if err != nil {
		reason := fmt.Sprintf("its %q is refused", key)
		if refused, ok := errors.AsType[*address.Refusal](err); ok {
			reason += ": " + refused.Rule
		}
		return nil, &refusal{reason, cureURL}
	}
	if hasSecretQuery(u.RawQuery) {
		return nil, &refusal{fmt.Sprintf("its %q has a query parameter that is named like a credential", key), cureCredential}
	}
	return u, nil
}

var secretKey = regexp.MustCompile(`(?i)key|token|secret|auth|sig|pass|credential`)

// hasSecretQuery splits at ";" as well, as some servers do and url.ParseQuery does not.
func hasSecretQuery(query string) bool {
	for pair := range strings.SplitSeq(strings.ReplaceAll(query, ";", "&"), "&") {
		escaped, _, _ := strings.Cut(pair, "=")
		if key, err := url.QueryUnescape(escaped); err != nil || secretKey.MatchString(key) {
			return true
		}
	}
	return false
}
