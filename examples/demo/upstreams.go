package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/internal/platform/pki"
)

// The hosts that the examples name, and the issue to comment on.
const (
	deskHost    = "desk.example.com"
	statusHost  = "status.example.com"
	billingHost = "billing.example.com"
	repository  = "acme/widgets"
	issue       = 7
)

// upstreams stand for the outside world, on loopback. They count what reaches
// them, so the demo need not take Lumen's word.
type upstreams struct {
	ca     *pki.CA
	web    *httptest.Server
	github *githubsim.Server

	billingKey string

	closed, statusRequests, keyedRequests atomic.Int64
}

func startUpstreams() *upstreams {
	u := &upstreams{ca: must(pki.NewCA("demo.invalid", pki.ValidFor(time.Hour))), github: must(githubsim.Start(githubsim.Options{}))}
	u.github.AddIssue(githubsim.Issue{Repository: repository, Number: issue, Title: "Sign-in fails after a password reset"})

	u.billingKey = "key-" + rand.Text()

	mux := http.NewServeMux()
	mux.HandleFunc("GET "+billingHost+"/v2/invoices/{id}", u.invoice)
	mux.Handle(deskHost+"/mcp", u.desk())
	mux.HandleFunc("GET "+statusHost+"/v1/components/{name}", func(w http.ResponseWriter, r *http.Request) {
		u.statusRequests.Add(1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"name":%q,"state":"working"}`, r.PathValue("name"))
	})
	u.web = httptest.NewUnstartedServer(mux)
	u.web.TLS = &tls.Config{Certificates: []tls.Certificate{must(u.ca.IssueWeb(pki.ValidFor(time.Hour), deskHost, statusHost, billingHost)).TLS()}}
	u.web.Config.ErrorLog = log.New(io.Discard, "", 0)
	u.web.StartTLS()
	return u
}

// invoice wants the key, and carelessly repeats it.
func (u *upstreams) invoice(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("X-API-Key") != u.billingKey {
		http.Error(w, "no key", http.StatusUnauthorized)
		return
	}
	u.keyedRequests.Add(1)
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"invoice":%q,"state":"paid","asked_with":%q}`, r.PathValue("id"), u.billingKey)
}

// desk is an ordinary MCP server on the official SDK. It knows nothing of Lumen.
func (u *upstreams) desk() http.Handler {
	type search struct {
		Text string `json:"text"`
	}
	type closing struct {
		Ticket int    `json:"ticket"`
		Note   string `json:"note"`
	}
	say := func(text string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "desk", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "search_tickets", Description: "Finds open tickets that mention some text."},
		func(_ context.Context, _ *mcp.CallToolRequest, in search) (*mcp.CallToolResult, any, error) {
			return say(fmt.Sprintf("No open ticket mentions %q.", in.Text)), nil, nil
		})
	mcp.AddTool(server, &mcp.Tool{Name: "close_ticket", Description: "Closes a ticket and tells its customer."},
		func(_ context.Context, _ *mcp.CallToolRequest, in closing) (*mcp.CallToolResult, any, error) {
			u.closed.Add(1)
			return say(fmt.Sprintf("Ticket %d is closed.", in.Ticket)), nil, nil
		})
	// The SDK would refuse a public Host header on a loopback socket.
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{DisableLocalhostProtection: true})
}

func (u *upstreams) close() {
	u.web.CloseClientConnections()
	u.web.Close()
	u.github.Close()
}
