package serve

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/buildinfo"
	"github.com/lumen/lumen/internal/platform/identity"
)

const outcomeOK = "OK"

// metrics take their labels from the access table, the enum of reasons and
// the watched files, and never from a request.
type metrics struct {
	registry       *prometheus.Registry
	requests       *prometheus.CounterVec
	duration       *prometheus.HistogramVec
	inFlight       prometheus.Gauge
	reloadFailures *prometheus.CounterVec
	reloadFailing  *prometheus.GaugeVec
}

func newMetrics(service string, id *identity.Source, memory *budget.Budget) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(registry)
	auto.NewGauge(prometheus.GaugeOpts{
		Name: "lumen_build_info", Help: "Always 1; the labels name the service and its release.",
		ConstLabels: prometheus.Labels{"component": service, "version": buildinfo.Version()},
	}).Set(1)
	auto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "lumen_certificate_expiry_timestamp_seconds", Help: "When the certificate in force expires.",
	}, func() float64 { return float64(id.Certificate().Leaf.NotAfter.Unix()) })
	auto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "lumen_bundle_expiry_timestamp_seconds", Help: "When the last authority in the trust bundle expires.",
	}, func() float64 {
		var last int64
		for _, authority := range id.Bundle().X509Authorities() {
			last = max(last, authority.NotAfter.Unix())
		}
		return float64(last)
	})
	auto.NewGauge(prometheus.GaugeOpts{
		Name: "lumen_memory_budget_bytes", Help: "The memory that work in progress may hold.",
	}).Set(float64(memory.Usage().Limit))
	auto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "lumen_memory_budget_used_bytes", Help: "How much of the budget is held.",
	}, func() float64 { return float64(memory.Usage().Used) })
	auto.NewCounterFunc(prometheus.CounterOpts{
		Name: "lumen_memory_budget_refusals_total", Help: "Times that work was refused as BUSY for want of memory.",
	}, func() float64 { return float64(memory.Usage().Refusals) })
	return &metrics{
		registry: registry,
		requests: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "lumen_rpc_requests_total", Help: "RPCs answered, by method and by OK or the reason of the error.",
		}, []string{"method", "reason"}),
		duration: auto.NewHistogramVec(prometheus.HistogramOpts{
			Name: "lumen_rpc_duration_seconds", Help: "How long RPCs that passed the gate took.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .1, .25, 1, 5, 30},
		}, []string{"method"}),
		inFlight: auto.NewGauge(prometheus.GaugeOpts{Name: "lumen_rpc_in_flight", Help: "RPCs being served, open streams included."}),
		reloadFailures: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "lumen_reload_failures_total", Help: "Times that a changed file was refused.",
		}, []string{"file"}),
		reloadFailing: auto.NewGaugeVec(prometheus.GaugeOpts{
			Name: "lumen_reload_failing", Help: "1 while the file on disk is refused and an older one is in force.",
		}, []string{"file"}),
	}
}

func (m *metrics) finish(c *call, start time.Time) {
	m.inFlight.Dec()
	c.route.duration.Observe(time.Since(start).Seconds())
	if c.outcome == outcomeOK {
		c.route.succeeded.Inc()
	} else {
		m.requests.WithLabelValues(c.route.name, c.outcome).Inc()
	}
}
