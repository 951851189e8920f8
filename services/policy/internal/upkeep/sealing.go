package upkeep

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/platform/reload"
	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/internal/review/proof"
	"github.com/lumen/lumen/services/policy/internal/audit"
)

// maxSealLag is how old an unsealed event may be before lumen doctor fails.
const maxSealLag = time.Minute

// Chore is work that is repeated, with a pause between runs.
type Chore struct {
	Name  string
	Pause time.Duration
	Run   func(context.Context) error
}

// Sealing is the settings for sealing the audit log, and for deleting what is sealed and old.
type Sealing struct {
	keyFile                         string
	ledgerRetention, auditRetention time.Duration
}

// Bind defines the flags.
func (s *Sealing) Bind(fs *pflag.FlagSet) {
	fs.StringVar(&s.keyFile, "audit-key-file", "", "`file` with the key that seals the audit log, above any earlier ones (default: the log is not sealed)")
	fs.DurationVar(&s.ledgerRetention, "ledger-retention", 0, "how long closed attempts and their settled calls are kept; 0 keeps them for good")
	fs.DurationVar(&s.auditRetention, "audit-retention", 0, "how long audit events are kept; 0 keeps them for good")
}

// Check says what is wrong with the settings.
func (s *Sealing) Check() error {
	switch {
	case s.ledgerRetention < 0 || s.auditRetention < 0:
		return errors.New("--ledger-retention and --audit-retention cannot be negative; give a period, or 0 to keep rows for good")
	case s.keyFile == "" && (s.ledgerRetention > 0 || s.auditRetention > 0):
		return errors.New("--ledger-retention and --audit-retention delete only what is sealed, so they need --audit-key-file")
	}
	return nil
}

// Open loads the key, and returns the chores.
func (s *Sealing) Open(log *audit.Log, srv *serve.Server, interval time.Duration) ([]Chore, error) {
	metrics := promauto.With(srv.Metrics)
	sealing := metrics.NewGauge(prometheus.GaugeOpts{Name: "lumen_policy_audit_sealing", Help: "1 if this replica has the audit key."})
	lag := metrics.NewGauge(prometheus.GaugeOpts{
		Name: "lumen_policy_audit_seal_lag_seconds", Help: "The age of the oldest audit event that is not sealed.",
	})
	var failure atomic.Pointer[error]
	chores := []Chore{
		{"seal", min(interval, time.Second), func(ctx context.Context) error {
			err := log.Seal(ctx)
			failure.Store(&err)
			return err
		}},
		// Apart from the sealer, so that it is measured while that is stuck.
		{"seal lag", 5 * interval, func(ctx context.Context) error {
			behind, err := log.Lag(ctx)
			if err == nil {
				lag.Set(behind.Seconds())
			}
			return err
		}},
	}
	if s.keyFile == "" {
		srv.Warnings(func(context.Context) []string {
			return []string{"audit log: unsealed, so nobody can show that it was not edited; give policy a key with --audit-key-file"}
		})
		return chores, nil
	}

	keys, err := reload.File(s.keyFile, proof.ParseKeyring)
	if err != nil {
		return nil, fmt.Errorf("--audit-key-file: %w", err)
	}
	srv.Watch("audit key", keys.Refresh)
	log.SealWith(keys.Get)
	sealing.Set(1)
	srv.Problems(func(ctx context.Context) []string {
		if err := failure.Load(); err != nil && errors.Is(*err, audit.ErrCannotSeal) {
			return []string{"audit log: " + (*err).Error()}
		}
		if behind, err := log.Lag(ctx); err == nil && behind > maxSealLag {
			return []string{fmt.Sprintf("audit log: the sealer is %s behind; unless it is catching up, see policy's log", behind.Round(time.Second))}
		}
		return nil
	})
	if s.ledgerRetention > 0 {
		chores = append(chores, Chore{"prune ledger", 10 * interval, log.PruneLedger(s.ledgerRetention)})
	}
	if s.auditRetention > 0 {
		chores = append(chores, Chore{"prune audit", 10 * interval, log.PruneEvents(s.auditRetention)},
			Chore{"fold audit tree", 10 * interval, log.FoldTree()})
	}
	return chores, nil
}
