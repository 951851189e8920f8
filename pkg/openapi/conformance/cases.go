package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lumen/lumen/pkg/allowlist"
	"github.com/lumen/lumen/pkg/openapi"
)

// exchange is one call, and what must come of it.
type exchange struct {
	name                 string
	operation, arguments string
	allowed              []string
	// Either the call is refused with this error,
	refusal error
	// or the server receives this, and the caller gets its reply.
	sent  received
	reply reply
}

type received struct{ Method, Host, URI, ContentType, Shelter, Credentials, Body string }

type reply struct {
	Status            int
	ContentType, Body string
}

func cases() []exchange {
	const json, pet = "application/json", `{"chip":9007199254740993,"kind":"cat","name":"Zoë"}`
	listed, others := []string{Host}, []string{"mirror.example.com", Host + ":8443", "example.com"}
	get := func(name, id, escaped string, r reply) exchange {
		return exchange{name: name, operation: "getPet", arguments: `{"path":{"petId":"` + id + `"}}`, allowed: listed,
			sent: received{Method: http.MethodGet, Host: Host, URI: "/v1/pets/" + escaped}, reply: r}
	}
	invalid := func(name, operation, arguments string, allowed []string) exchange {
		return exchange{name: name + " sends nothing", operation: operation, arguments: arguments, allowed: allowed, refusal: openapi.ErrInvalidArguments}
	}
	return []exchange{
		{
			name: "a valid call succeeds", operation: "listPets", allowed: listed,
			arguments: `{"query":{"limit":2,"kind":["cat","dog"]},"headers":{"X-Shelter":"north"}}`,
			sent:      received{Method: http.MethodGet, Host: Host, URI: "/v1/pets?limit=2&kind=cat&kind=dog", Shelter: "north"},
			reply:     reply{http.StatusOK, json, "[" + pet + "]"},
		},
		{
			name: "a body arrives exactly", operation: "admitPet", arguments: `{"body":` + pet + `}`, allowed: []string{Host + ":443"},
			sent:  received{Method: http.MethodPost, Host: Host, URI: "/v1/pets", ContentType: json, Body: pet},
			reply: reply{http.StatusCreated, json, pet},
		},
		get("a path value stays in its segment", "a/b?c d", "a%2Fb%3Fc%20d", reply{http.StatusNotFound, "text/plain", "no such pet"}),
		get("a binary answer comes back intact", "1", "1", reply{http.StatusOK, "image/png", "\x89PNG\x00\xff"}),
		get("a redirect is not followed", "2", "2", reply{http.StatusTemporaryRedirect, "text/plain", "moved"}),
		get("a failure is not retried", "3", "3", reply{http.StatusServiceUnavailable, "text/plain", "later"}),
		invalid("a missing argument", "getPet", `{}`, listed),
		invalid("an argument out of range", "listPets", `{"query":{"limit":51}}`, listed),
		invalid("an undeclared header", "listPets", `{"headers":{"Authorization":"Bearer x"}}`, listed),
		invalid("a line break in a header", "listPets", `{"headers":{"X-Shelter":"a\r\nX-Other: b"}}`, listed),
		invalid("a path value that climbs", "getPet", `{"path":{"petId":".."}}`, listed),
		invalid("an invalid body", "admitPet", `{"body":{"name":"Rex","kind":"wolf"}}`, listed),
		invalid("an invalid argument, judged before the host,", "getPet", `{}`, nil),
		{name: "an unlisted host sends nothing", operation: "listPets", allowed: others, refusal: openapi.ErrEgressDenied},
		{name: "an empty allowlist sends nothing", operation: "listPets", refusal: openapi.ErrEgressDenied},
	}
}

func (e exchange) run(ctx context.Context, s Subject, m *openapi.Manifest, far *server, transport *counter) error {
	allowed, err := allowlist.Parse(e.allowed...)
	if err != nil {
		return err
	}
	far.expect(e.reply)
	transport.uses.Store(0)
	resp, err := s.Invoke(ctx, m, e.operation, []byte(e.arguments), transport, allowed)
	got, uses := far.requests(), transport.uses.Load()
	switch {
	case e.refusal != nil && (uses > 0 || len(got) > 0):
		return errors.New("the transport was used")
	case !errors.Is(err, e.refusal):
		return errors.Join(fmt.Errorf("want the error %v", e.refusal), err) //nolint:errorlint // what was wanted is not a cause
	case e.refusal != nil:
		return nil //nolint:nilerr // the refusal is what was wanted
	case !slices.Equal(got, []received{e.sent}):
		return fmt.Errorf("the server received %+v, want once %+v", got, e.sent)
	case resp == nil || (reply{resp.Status, resp.ContentType, string(resp.Body)}) != e.reply:
		return fmt.Errorf("the caller did not get the server's reply, %d %s %q", e.reply.Status, e.reply.ContentType, e.reply.Body)
	}
	return nil
}

// counter counts the uses of a transport.
type counter struct {
	next http.RoundTripper
	uses atomic.Int64
}

func (c *counter) RoundTrip(req *http.Request) (*http.Response, error) {
	c.uses.Add(1)
	return c.next.RoundTrip(req)
}

// server is the far end. It offers a cookie and a redirect, which nothing may take up.
type server struct {
	mu    sync.Mutex
	reply reply
	got   []received
}

func (s *server) expect(r reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reply, s.got = r, nil
}

func (s *server) requests() []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.got)
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a short body fails the comparison
	s.mu.Lock()
	defer s.mu.Unlock()
	h := r.Header
	s.got = append(s.got, received{
		r.Method, r.Host, r.URL.RequestURI(), h.Get("Content-Type"), h.Get("X-Shelter"),
		h.Get("Authorization") + h.Get("Proxy-Authorization") + h.Get("Cookie"), string(body),
	})
	if len(s.got) > 1 || s.reply.Status == 0 {
		return
	}
	w.Header().Set("Content-Type", s.reply.ContentType)
	w.Header().Set("Set-Cookie", "visit=1; Path=/")
	w.Header().Set("Location", "/v1/elsewhere")
	w.WriteHeader(s.reply.Status)
	_, _ = io.WriteString(w, s.reply.Body)
}
