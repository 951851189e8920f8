// Package mcp is a small client of MCP over Streamable HTTP. It lists tools and
// calls them, offers a server no capability, passes JSON on as text, and never
// sends a call twice.
package mcp

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// Limits bound what a server can make the client read and do.
type Limits struct {
	// MessageBytes bounds a JSON body, and a line or an event of a stream.
	MessageBytes int
	// Depth bounds the nesting of a message.
	Depth int
	// Events bounds the events that may come before an answer, not counting its progress.
	Events int
	// Resumes bounds how often in a row a broken stream is picked up again and brings no new event.
	Resumes int
}

// DefaultLimits are far above what real servers need.
func DefaultLimits() Limits {
	return Limits{MessageBytes: 8 << 20, Depth: 256, Events: 10_000, Resumes: 16}
}

// A courtesy is a message that nobody waits for: a cancellation, or the end of
// a session. It gets this long, and this many go at once.
const (
	courtesyTime = 3 * time.Second
	courtesies   = 256
)

// Client opens sessions. It is safe for concurrent use.
type Client struct {
	limits  Limits
	info    string // clientInfo, as JSON
	pending sync.WaitGroup
	turns   *semaphore.Weighted
}

// NewClient returns a Client that tells servers that it is this version of Lumen.
func NewClient(limits Limits, version string) *Client {
	return &Client{limits: limits, info: `{"name":"lumen","version":` + quote(version) + `}`, turns: semaphore.NewWeighted(courtesies)}
}

// Wait returns when the cancellations and session ends under way are done.
func (c *Client) Wait() { c.pending.Wait() }

func (c *Client) courtesy(send func(context.Context)) {
	c.pending.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), courtesyTime)
		defer cancel()
		if c.turns.Acquire(ctx, 1) == nil {
			defer c.turns.Release(1)
			send(ctx)
		}
	})
}
