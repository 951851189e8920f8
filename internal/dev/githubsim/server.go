// Package githubsim is a stateful stand-in for the part of GitHub's API that
// the connector uses, on loopback, for tests and the demo. It follows GitHub's
// documented behaviour and shares no code with the connector.
//
//	sim, err := githubsim.Start(githubsim.Options{})
//	sim.AddIssue(githubsim.Issue{Repository: "acme/widgets", Number: 7, Title: "Crash on start"})
//	sim.Once(githubsim.PostComment, githubsim.LoseResponse())
//
// Give the connector URL, CA and AppCredential, and policy Host.
package githubsim

import (
	"bytes"
	"cmp"
	"crypto/rsa"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// Host is the host that the stand-in listens on.
const Host = "127.0.0.1"

// Options changes how the stand-in behaves. The zero value is github.com.
type Options struct {
	// Enterprise serves the API under /api/v3, as GitHub Enterprise Server does.
	Enterprise bool
	// TokenLife is how long a minted token lasts; an hour by default.
	TokenLife time.Duration
	// TokenStem is text that every minted token holds, for use as a canary.
	TokenStem string
	// TokenLag is how long a minted token is refused, with TokenLagStatus: 401 by default, or 403.
	TokenLag       time.Duration
	TokenLagStatus int
	// RetiredVersion is a version of the API that is answered with 410.
	RetiredVersion string
	// Deprecated adds a deprecation notice to the Link header of each page.
	Deprecated bool
}

// Server is a running stand-in. Its methods are safe for concurrent use.
type Server struct {
	options Options
	http    *httptest.Server
	closed  chan struct{}

	mu           sync.Mutex
	key          *rsa.PrivateKey
	tokens       map[string]token
	repositories map[string]*repository
	lastID       int64
	limits       limits
	requests     []Request
	once         map[Route][]Fault
	intercept    func(Request) Fault
}

// Start listens on a free loopback port, with TLS.
func Start(options Options) (*Server, error) {
	options.TokenLife = cmp.Or(options.TokenLife, time.Hour)
	s := &Server{
		options: options, closed: make(chan struct{}),
		tokens: map[string]token{}, repositories: map[string]*repository{}, once: map[Route][]Fault{},
		// Real comment IDs have outgrown 32 bits.
		lastID: 1 << 32,
	}
	if err := s.RotateKey(); err != nil {
		return nil, err
	}
	s.http = httptest.NewUnstartedServer(s.routes())
	s.http.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.http.StartTLS()
	return s, nil
}

// Close stops the stand-in and ends the requests that it is stalling.
func (s *Server) Close() {
	close(s.closed)
	s.http.CloseClientConnections()
	s.http.Close()
}

// URL returns the API's base URL.
func (s *Server) URL() string { return s.http.URL + s.prefix() }

// CA returns the PEM certificate that clients must trust.
func (s *Server) CA() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.http.Certificate().Raw})
}

func (s *Server) prefix() string {
	if s.options.Enterprise {
		return "/api/v3"
	}
	return ""
}

// Route is a kind of request.
type Route string

// The routes.
const (
	GetApp          Route = "get-app"
	GetInstallation Route = "get-installation"
	MintToken       Route = "mint-token"
	GetUser         Route = "get-user"
	GetViewer       Route = "get-viewer"
	GetIssue        Route = "get-issue"
	ListComments    Route = "list-comments"
	PostComment     Route = "post-comment"
	Unknown         Route = "unknown"
)

// Request is a request that arrived whole.
type Request struct {
	Route Route
	// URI is the path and the query.
	URI    string
	Header http.Header
	Body   string
	Time   time.Time
}

// Requests returns what has arrived on these routes, or with none, on all.
func (s *Server) Requests(routes ...Route) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool {
		return len(routes) > 0 && !slices.Contains(routes, r.Route)
	})
}

// A handler runs with the server's lock held.
type handler func(r *http.Request) reply

type reply struct {
	status int
	header http.Header
	body   []byte
}

func answer[T any](status int, value T) reply {
	body, err := json.Marshal(value)
	if err != nil {
		return reply{status: http.StatusInternalServerError, header: http.Header{}}
	}
	return reply{status: status, header: http.Header{}, body: body}
}

func problem(status int, message string) reply {
	return answer(status, map[string]string{"message": message})
}

func notFound(*http.Request) reply { return problem(http.StatusNotFound, "Not Found") }

func (s *Server) routes() http.Handler {
	mux, p := http.NewServeMux(), s.prefix()
	graphql := "/graphql"
	if s.options.Enterprise {
		graphql = "/api/graphql"
	}
	mux.Handle("/", s.serve(Unknown, notFound))
	mux.Handle("GET "+p+"/app", s.serve(GetApp, s.asApp(s.getApp)))
	mux.Handle("GET "+p+"/repos/{owner}/{name}/installation", s.serve(GetInstallation, s.asApp(s.getInstallation)))
	mux.Handle("POST "+p+"/app/installations/{id}/access_tokens", s.serve(MintToken, s.asApp(s.mint)))
	mux.Handle("GET "+p+"/users/{login}", s.serve(GetUser, s.asInstallation(getUser)))
	mux.Handle("POST "+graphql, s.serve(GetViewer, s.asInstallation(getViewer)))
	for _, repo := range []string{p + "/repos/{owner}/{name}", p + "/repositories/{id}"} {
		mux.Handle("GET "+repo+"/issues/{number}", s.serve(GetIssue, s.onIssue(s.getIssue)))
		mux.Handle("GET "+repo+"/issues/{number}/comments", s.serve(ListComments, s.onIssue(s.listComments)))
		mux.Handle("POST "+repo+"/issues/{number}/comments", s.serve(PostComment, s.onIssue(s.postComment)))
	}
	return mux
}

func (s *Server) serve(route Route, handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		fault := s.record(Request{Route: route, URI: r.RequestURI, Header: r.Header.Clone(), Body: string(body), Time: time.Now()})

		var out reply
		if fault.After || !fault.replacesAnswer() {
			out = s.handle(r, handle)
		}
		if fault.Stall {
			select {
			case <-r.Context().Done():
			case <-s.closed:
			}
		}
		if fault.Drop || fault.Stall {
			panic(http.ErrAbortHandler)
		}
		if fault.Status != 0 {
			out = reply{status: fault.Status, body: []byte(fault.Body)}
		}
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		for _, header := range []http.Header{out.header, fault.Header} {
			for name, values := range header {
				w.Header()[http.CanonicalHeaderKey(name)] = values
			}
		}
		w.WriteHeader(out.status)
		_, _ = w.Write(out.body) // A client that has left is one of the cases to play.
	}
}

func (s *Server) handle(r *http.Request, handle handler) reply {
	switch version := r.Header.Get("X-GitHub-Api-Version"); {
	case r.UserAgent() == "":
		return problem(http.StatusForbidden, "A User-Agent header is required")
	case version != "" && version != "2022-11-28" && version != "2026-03-10":
		return answer(http.StatusBadRequest, map[string]string{
			"message": "Bad Request", "errors": "The version in the X-GitHub-API-Version header is not a supported version.",
		})
	case version != "" && version == s.options.RetiredVersion:
		return problem(http.StatusGone, "Gone")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return handle(r)
}
