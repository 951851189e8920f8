// Package inflight counts the calls in flight, so that neither a slow server
// nor a busy workspace can take every place.
package inflight

import (
	"sync"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Limits are the most calls in flight at one replica.
type Limits struct {
	PerHost      int
	PerWorkspace int
	// PerPair bounds one workspace's calls to one host. Below the other two, it
	// leaves room for the workspace's other hosts and the host's other workspaces.
	PerPair int
}

// key has an empty field where it counts across workspaces or hosts.
type key struct{ workspace, host string }

// Counter is safe for concurrent use.
type Counter struct {
	limits Limits
	mu     sync.Mutex
	counts map[key]int
}

// New returns a Counter with nothing in flight.
func New(limits Limits) *Counter { return &Counter{limits: limits, counts: map[key]int{}} }

// Enter takes a place, or refuses at once. Leave gives the place back.
func (c *Counter) Enter(workspace, host string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.counts[key{workspace, host}] >= c.limits.PerPair:
		return busy("this workspace has %d calls in flight to %s (--max-calls-per-workspace-host)", c.limits.PerPair, host)
	case c.counts[key{host: host}] >= c.limits.PerHost:
		return busy("%d calls are in flight to %s (--max-calls-per-host)", c.limits.PerHost, host)
	case c.counts[key{workspace: workspace}] >= c.limits.PerWorkspace:
		return busy("%d calls are in flight for workspace %s (--max-calls-per-workspace)", c.limits.PerWorkspace, workspace)
	}
	c.add(workspace, host, 1)
	return nil
}

// Leave undoes one successful Enter.
func (c *Counter) Leave(workspace, host string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(workspace, host, -1)
}

func (c *Counter) add(workspace, host string, n int) {
	for _, k := range [...]key{{workspace, host}, {host: host}, {workspace: workspace}} {
		if c.counts[k] += n; c.counts[k] == 0 {
			delete(c.counts, k)
		}
	}
}

func busy(format string, limit int, subject string) error {
	return fault.New(corev1.Reason_REASON_BUSY, format+"; nothing was sent, so repeat the call with its key shortly", limit, subject).With(fault.RetryAfter, "1s")
}
