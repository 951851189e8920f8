package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/internal/platform/pki"
)

const (
	deskHost    = "desk.example.com"
	wikiHost    = "wiki.example.com"
	billingHost = "billing.example.com"
	repository  = "acme/widgets"
	issue       = 412
	// unanswered is the ticket and the invoice whose calls get no answer.
	unanswered = "4077"
)

var hosts = []string{deskHost, wikiHost, billingHost}

// upstreams stand for the outside world.
type upstreams struct {
	ca      *pki.CA
	web     *httptest.Server
	github  *githubsim.Server
	servers map[string]*mcp.Server
}

func startUpstreams() (_ *upstreams, err error) {
	u, life := &upstreams{servers: map[string]*mcp.Server{}}, pki.ValidFor(7*24*time.Hour)
	if u.ca, err = pki.NewCA("demo.invalid", life); err != nil {
		return nil, err
	}
	certificate, err := u.ca.IssueWeb(life, hosts...)
	if err != nil {
		return nil, err
	}
	if u.github, err = githubsim.Start(githubsim.Options{}); err != nil {
		return nil, err
	}
	u.github.AddIssue(githubsim.Issue{Repository: repository, Number: issue, Title: "Exports time out for large accounts"})

	mux := http.NewServeMux()
	for _, host := range []string{deskHost, wikiHost} {
		u.servers[host] = mcp.NewServer(&mcp.Implementation{Name: host, Version: "1.0.0"}, nil)
		// The SDK would refuse a public Host header on a loopback socket.
		options := &mcp.StreamableHTTPOptions{DisableLocalhostProtection: true}
		mux.Handle(host+"/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return u.servers[host] }, options))
	}
	mux.HandleFunc(billingHost+"/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"status":"ok","currency":"EUR"}`)
	})
	u.web = httptest.NewUnstartedServer(losingSome(mux))
	u.web.TLS = &tls.Config{Certificates: []tls.Certificate{certificate.TLS()}}
	u.web.Config.ErrorLog = log.New(io.Discard, "", 0)
	u.web.StartTLS()
	return u, nil
}

func losingSome(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || bytes.Contains(body, []byte(`:`+unanswered)) || bytes.Contains(body, []byte("_"+unanswered)) {
			panic(http.ErrAbortHandler)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

// reviewedTool is an entry of a discovery report.
type reviewedTool struct {
	Server      string          `json:"server_name"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"input_schema"`
}

// offer has a host's server list some tools.
func (u *upstreams) offer(host string, tools []reviewedTool) {
	for _, t := range tools {
		u.servers[host].AddTool(&mcp.Tool{Name: t.Name, Description: t.Description, InputSchema: t.Schema},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Done."}}}, nil
			})
	}
}

func (u *upstreams) close() {
	u.web.CloseClientConnections()
	u.web.Close()
	u.github.Close()
}
