// Command peer is the benchmark's MCP server or, given -upstream, its baseline:
// a pass-through proxy with no authentication and no database. Both are plain
// uses of the official SDK.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	listen := flag.String("listen", "", "host:port")
	cert, key := flag.String("cert", "", "the server's certificate"), flag.String("key", "", "its key")
	upstream, ca := flag.String("upstream", "", "URL of the server to stand in front of"), flag.String("ca", "", "its authority")
	plain := flag.Bool("json", false, "answer in JSON rather than in an event stream")
	flag.Parse()

	server := mcp.NewServer(&mcp.Implementation{Name: "peer", Version: "1"}, nil)
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{JSONResponse: *plain, DisableLocalhostProtection: true}))
	if *upstream == "" {
		addTools(server, mux)
		log.Fatal(http.ListenAndServeTLS(*listen, *cert, *key, mux))
	}
	if err := passThrough(server, *upstream, *ca); err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe(*listen, mux))
}

// addTools adds "echo", and "hold", which echoes once /release has been asked
// for. /calls says how many calls have arrived.
func addTools(server *mcp.Server, mux *http.ServeMux) {
	var calls atomic.Int64
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	mux.HandleFunc("/calls", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, calls.Load()) })
	mux.HandleFunc("/release", func(http.ResponseWriter, *http.Request) { release() })

	schema := json.RawMessage(`{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`)
	for _, name := range []string{"echo", "hold"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: schema}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if calls.Add(1); name == "hold" {
				<-released
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(r.Params.Arguments)}}}, nil
		})
	}
}

func passThrough(server *mcp.Server, url, caFile string) error {
	ca, err := os.ReadFile(caFile)
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 256}}
	ctx := context.Background()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "peer", Version: "1"}, nil).
		Connect(ctx, &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: client}, nil)
	if err != nil {
		return err
	}
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		server.AddTool(tool, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return session.CallTool(ctx, &mcp.CallToolParams{Name: r.Params.Name, Arguments: r.Params.Arguments})
		})
	}
	return nil
}
