package ingest

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lumen/lumen/internal/call/binding"
)

// server returns the base URL for an operation: that of the first of the
// scopes to name one. With an error it is empty.
func (r *reader) server(scopes ...*node) (string, error) {
	declared, err := r.declaredServer(scopes)
	if r.serverURL == "" {
		if err != nil {
			return "", err
		}
		return absoluteServer(declared)
	}
	// A bare origin keeps the path of a relative server, as a browser would.
	given, _ := url.Parse(r.serverURL)
	if relative, parseErr := url.Parse(declared); err == nil && parseErr == nil && given.Path == "" && relative.Scheme == "" && strings.HasPrefix(declared, "/") {
		return absoluteServer(r.serverURL + relative.EscapedPath())
	}
	return absoluteServer(r.serverURL)
}

// requireServer is server, with a finding or a rejection in place of its error.
func (r *reader) requireServer(scopes ...*node) string {
	server, err := r.server(scopes...)
	if err != nil {
		at := r.root.get("servers")
		if r.swagger {
			at = r.root.get("host")
		}
		const cure = "give one with --server-url"
		r.beyondBounded(at, "no server", "%v, so %s", err, cure)
		r.report(noteAt(at, serverMissing, "%v; no request can be made until you %s", err, cure))
	}
	return server
}

var variable = regexp.MustCompile(`\{[^{}]*\}`)

func (r *reader) declaredServer(scopes []*node) (string, error) {
	if r.swagger {
		return r.swaggerServer(scopes[0])
	}
	for _, scope := range scopes {
		first := child(scope.get("servers"), "0")
		if first.value == nil {
			continue
		}
		var err error
		template := strings.TrimSpace(first.get("url").text())
		if len(template) > maxPathBytes {
			return "", fmt.Errorf("the server's URL is longer than %d bytes", maxPathBytes)
		}
		return variable.ReplaceAllStringFunc(template, func(name string) string {
			value := first.get("variables").get(name[1 : len(name)-1]).get("default")
			if value.value == nil || len(value.text()) > maxNameBytes {
				err = fmt.Errorf("the server variable %.60q has no usable default", name)
				return ""
			}
			return value.text()
		}), err
	}
	return "", errors.New("the document names no server")
}

// swaggerServer takes https unless the schemes offer only http.
func (r *reader) swaggerServer(operation *node) (string, error) {
	base := "/" + strings.TrimPrefix(r.root.get("basePath").text(), "/")
	host := r.root.get("host").text()
	if host == "" {
		return base, nil
	}
	schemes := r.root.get("schemes")
	if operation.has("schemes") {
		schemes = operation.get("schemes")
	}
	offered := schemes.items()
	r.work += stepWork * len(offered)
	offers := func(scheme string) bool {
		return slices.ContainsFunc(offered, func(n *node) bool { return strings.EqualFold(n.text(), scheme) })
	}
	switch {
	case strings.Contains(host, "://"):
		return "", errors.New("host must be a host alone, without a scheme")
	case offers("https") || len(offered) == 0:
		return "https://" + strings.TrimSuffix(host, "/") + base, nil
	case offers("http"):
		return "http://" + strings.TrimSuffix(host, "/") + base, nil
	}
	return "", errors.New("schemes has neither https nor http")
}

// absoluteServer returns a base URL in normal form, with no slash at its end.
// Its errors do not quote the URL, which may hold a password.
func absoluteServer(raw string) (string, error) {
	u, err := url.Parse(raw)
	switch {
	case err != nil || len(raw) > maxPathBytes:
		return "", errors.New("the server is not a valid URL")
	case u.Scheme == "" || u.Hostname() == "":
		return "", errors.New("the server is missing or relative, and needs a scheme and a host")
	case u.Scheme != "https" && u.Scheme != "http":
		return "", errors.New("the server's scheme is neither https nor http")
	case u.User != nil:
		return "", errors.New("the server's URL holds user information, and no credential is ever sent")
	case strings.ContainsAny(raw, "?#{}"):
		return "", errors.New("the server's URL has a query, a fragment or a variable with no value")
	}
	host := strings.TrimSuffix(strings.ToLower(u.Host), ":")
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return "", errors.New("the server's port is not from 1 to 65535")
	}
	if binding.Escape(u.Host, ":[]") != u.Host {
		return "", errors.New("the server's host must be written in ASCII letters, digits, dots and hyphens")
	}
	path := strings.TrimRight(u.EscapedPath(), "/")
	if !descends(path) {
		return "", errors.New(`the server's path has a "." or ".." segment`)
	}
	return u.Scheme + "://" + host + binding.Escape(path, binding.PathLiteral), nil
}

func descends(path string) bool {
	return !slices.ContainsFunc(strings.Split(path, "/"), func(segment string) bool { return segment != "" && !binding.Stays(segment) })
}
