// Package policy is the service that decides and records: installations,
// enabled tools, attempts, approvals, budgets, the operation ledger and the audit log.
package policy

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/platform/database"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/serve"
	migrations "github.com/lumen/lumen/migrations/policy"
	"github.com/lumen/lumen/services/policy/internal/authority"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/upkeep"
)

// Config is the service's settings.
type Config struct {
	serve         serve.Config
	database      database.Config
	catalog       identity.Peer
	githubHost    string
	periods       ledger.Periods
	authority     authority.Config
	sealing       upkeep.Sealing
	sweepInterval time.Duration
	lanes         int
	maxWaiting    int
}

// Schema is the service's part of the database.
func Schema() database.Schema { return database.Schema{Name: "policy", Migrations: migrations.Files} }

// Bind defines the flags, and sets their defaults.
func (c *Config) Bind(fs *pflag.FlagSet) {
	c.serve.Bind(fs)
	c.database.Bind(fs)
	c.authority.Bind(fs)
	c.sealing.Bind(fs)
	serve.BindPeer(fs, "catalog", &c.catalog)
	fs.StringVar(&c.githubHost, "github-host", "api.github.com", "the host of the GitHub connector's base URL, which reviewers approve")
	fs.DurationVar(&c.periods.Capability, "capability-ttl", 5*time.Minute, "how long a capability lives without a renewal")
	fs.DurationVar(&c.periods.Pending, "pending-ttl", time.Hour, "how long a call waits for a person's decision")
	fs.DurationVar(&c.periods.Approval, "approval-ttl", 15*time.Minute, "how long an approved call can still be sent")
	fs.DurationVar(&c.periods.CommentSettle, "comment-settle", time.Minute, "how long after its lease a GitHub comment may still appear")
	fs.DurationVar(&c.periods.Retention, "retention", 30*24*time.Hour, "how long a settled call keeps its arguments and result; 0 keeps them for good")
	fs.DurationVar(&c.sweepInterval, "sweep-interval", time.Second, "how often expiries and lapsed leases are recorded")
	fs.IntVar(&c.lanes, "commit-lanes", 4,
		"how many lanes of calls the workspaces share; policy opens up to twice as many database connections for calls, and two more")
	fs.IntVar(&c.maxWaiting, "max-waiting-calls", ledger.DefaultMaxWaiting,
		"how many calls of one workspace may wait for a reviewer, and how many approved ones to be sent; more get BUSY")
}

func (c *Config) check() error {
	for flag, period := range map[string]time.Duration{
		"capability-ttl": c.periods.Capability, "pending-ttl": c.periods.Pending, "approval-ttl": c.periods.Approval,
		"comment-settle": c.periods.CommentSettle, "sweep-interval": c.sweepInterval,
	} {
		if period <= 0 {
			return fmt.Errorf("--%s is %s; it must be more than 0", flag, period)
		}
	}
	switch {
	case c.periods.Retention < 0:
		return fmt.Errorf("--retention is %s; give a period, or 0 to keep arguments and results for good", c.periods.Retention)
	case c.lanes < 1 || c.lanes > 64:
		return fmt.Errorf("--commit-lanes is %d; use 1 to 64", c.lanes)
	case c.maxWaiting < 1:
		return fmt.Errorf("--max-waiting-calls is %d; it must be at least 1", c.maxWaiting)
	case c.githubHost == "" || strings.ContainsAny(c.githubHost, "/@?# "):
		return fmt.Errorf("--github-host is %q; give a host alone, such as api.github.com", c.githubHost)
	}
	return errors.Join(c.authority.Check(), c.sealing.Check())
}
