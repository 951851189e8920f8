package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"

	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// The revision that initialize asks for, and the one that has no initialize.
const (
	preferred = "2025-11-25"
	stateless = "2026-07-28"
)

const (
	headerSession     = "Mcp-Session-Id"
	maxSessionIDBytes = 4096
)

// Session is a conversation with one server. It is safe for concurrent use.
type Session struct {
	client   *Client
	endpoint *upstream.Endpoint
	revision string                 // empty until it is agreed
	id       atomic.Pointer[string] // nil if the server keeps no state
	meta     string                 // the members of _meta that the stateless revision requires
	side     sideStream
	requests atomic.Uint64
	changes  atomic.Uint64
}

// Open shakes hands with a server. It asks for a 2025 revision first, so a
// server that has both kinds is given a session.
func (c *Client) Open(ctx context.Context, endpoint *upstream.Endpoint) (*Session, error) {
	s := &Session{client: c, endpoint: endpoint, side: sideStream{turn: make(chan struct{}, 1)}}
	err := s.initialize(ctx)
	if err == nil {
		return s, nil
	}
	s.Close()
	if !mayBeStateless(err) {
		return nil, err
	}
	s = &Session{client: c, endpoint: endpoint, revision: stateless, meta: `"io.modelcontextprotocol/protocolVersion":"` + stateless + `",` +
		`"io.modelcontextprotocol/clientCapabilities":{},` +
		`"io.modelcontextprotocol/clientInfo":` + c.info}
	second := s.discover(ctx)
	if second == nil {
		return s, nil
	}
	if r, ok := errors.AsType[*rejection](second); ok && r.unknownMethod() {
		why := fault.From(err)
		return nil, fault.New(why.Reason, "%s, and refused server/discover too; check that the URL is a Streamable HTTP endpoint", why.Message)
	}
	return nil, second
}

var errStatelessOnly = errors.New("the server speaks only " + stateless)

func mayBeStateless(err error) bool {
	r, ok := errors.AsType[*rejection](err)
	return ok && (r.unknownMethod() || r.said.Code == codeUnsupportedVersion) || errors.Is(err, errStatelessOnly)
}

func (s *Session) initialize(ctx context.Context) error {
	var result struct {
		Revision string `json:"protocolVersion"`
	}
	err := ask(ctx, s, "initialize", `"protocolVersion":"`+preferred+`","capabilities":{},"clientInfo":`+s.client.info, &result)
	if err != nil {
		return err
	}
	switch result.Revision {
	case "2024-10-07", "2024-11-05", "2025-03-26", "2025-06-18", preferred:
		s.revision = result.Revision
	case stateless:
		return s.unsupported(result.Revision).Because(errStatelessOnly)
	default:
		return s.unsupported(result.Revision)
	}
	return s.tell(ctx, encode(0, "notifications/initialized"))
}

func (s *Session) discover(ctx context.Context) error {
	var result struct {
		Revisions []string `json:"supportedVersions"`
	}
	err := ask(ctx, s, "server/discover", "", &result)
	if r, ok := errors.AsType[*rejection](err); ok && r.said.Code == codeUnsupportedVersion {
		// The refusal lists what the server speaks, and a client is to try again with one of those.
		var data struct {
			Supported []string `json:"supported"`
		}
		if decode(r.said.Data, &data) != nil || !slices.Contains(data.Supported, stateless) {
			return s.unsupported(strings.Join(data.Supported, ", "))
		}
		err = ask(ctx, s, "server/discover", "", &result)
	}
	if err != nil {
		return err
	}
	if !slices.Contains(result.Revisions, stateless) {
		return s.unsupported(strings.Join(result.Revisions, ", "))
	}
	return nil
}

func (s *Session) unsupported(revisions string) *fault.Error {
	return fault.New(corev1.Reason_REASON_UPSTREAM_UNSUPPORTED,
		"%s speaks MCP revision %.80q; Lumen needs one of those from 2024-10-07 to %s", s.endpoint.Host(), revisions, stateless)
}

// adopt takes the session ID from a successful response. Some servers issue it late, or renew it.
func (s *Session) adopt(header http.Header) error {
	id := header.Get(headerSession)
	if len(id) > maxSessionIDBytes || !httpguts.ValidHeaderFieldValue(id) {
		return s.malformed("its session ID is longer than 4096 bytes, or cannot be sent in a header")
	}
	if id != "" && s.revision != stateless {
		s.id.Store(new(strings.Clone(id))) // a header's values share their memory
	}
	return nil
}

func visible(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' })
}

// Revision returns the protocol revision in use.
func (s *Session) Revision() string { return s.revision }

// Stateful reports whether the server issued a session ID, and so can forget it.
func (s *Session) Stateful() bool { return s.id.Load() != nil }

// Changes counts the times that the server has said that its tools changed.
func (s *Session) Changes() uint64 { return s.changes.Load() }

// Close tells the server, in the background, that the session is over.
func (s *Session) Close() {
	if !s.Stateful() {
		return
	}
	s.client.courtesy(func(ctx context.Context) {
		if resp, err := s.endpoint.Fetch(ctx, s.newRequest(http.MethodDelete, nil)); err == nil {
			_ = resp.Body.Close()
		}
	})
}

// tell sends a notification or a response, to which no answer is due.
func (s *Session) tell(ctx context.Context, body []byte) error {
	resp, err := s.endpoint.Fetch(ctx, s.newRequest(http.MethodPost, body))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return upstream.StatusFault(s.endpoint.Host(), resp)
	}
	return s.adopt(resp.Header)
}

// newRequest sets the headers that every request has. None comes from a package.
func (s *Session) newRequest(method string, body []byte) *http.Request {
	header := http.Header{"Accept": {"application/json, text/event-stream"}}
	req := &http.Request{Method: method, URL: s.endpoint.URL(), Header: header}
	if s.revision != "" {
		header["Mcp-Protocol-Version"] = []string{s.revision}
	}
	if id := s.id.Load(); id != nil {
		header[headerSession] = []string{*id}
	}
	if body != nil {
		header["Content-Type"] = []string{"application/json"}
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	return req
}
