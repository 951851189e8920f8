package upkeep

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/lumen/lumen/services/policy/internal/ledger"
)

// Metrics are the ledger's. The gauges describe the whole database, so every
// replica reports the same values.
type Metrics struct {
	events                                                      *prometheus.CounterVec
	unresolved, oldestUnresolved, pending, oldestPending, drift prometheus.Gauge
}

// NewMetrics registers the metrics.
func NewMetrics(r prometheus.Registerer) *Metrics {
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(r).NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	return &Metrics{
		events: promauto.With(r).NewCounterVec(prometheus.CounterOpts{
			Name: "lumen_policy_audit_events_total", Help: "Audit rows that this replica committed, and refusals that it only counted.",
		}, []string{"action", "reason"}),
		unresolved:       gauge("lumen_policy_unresolved_operations", "Operations that are ambiguous."),
		oldestUnresolved: gauge("lumen_policy_oldest_unresolved_seconds", "How long the oldest ambiguous operation has been so."),
		pending:          gauge("lumen_policy_pending_approvals", "Operations that wait for a person."),
		oldestPending:    gauge("lumen_policy_oldest_pending_approval_seconds", "How long the oldest of them has waited."),
		drift:            gauge("lumen_policy_drifted_tools", "Enabled tools that their servers were seen to change."),
	}
}

// CountEvent counts an audit event.
func (m *Metrics) CountEvent(action, reason string) { m.events.WithLabelValues(action, reason).Inc() }

func (m *Metrics) measure(ctx context.Context, calls *ledger.Ledger) error {
	b, err := calls.Backlog(ctx)
	if err != nil {
		return err
	}
	m.unresolved.Set(float64(b.Unresolved))
	m.oldestUnresolved.Set(b.OldestUnresolved.Seconds())
	m.pending.Set(float64(b.Pending))
	m.oldestPending.Set(b.OldestPending.Seconds())
	m.drift.Set(float64(b.Drifted))
	return nil
}
