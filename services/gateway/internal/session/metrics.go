package session

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/lumen/lumen/pkg/worker"
)

type metrics struct {
	calls        *prometheus.CounterVec
	unauthorized prometheus.Counter
}

func newMetrics(registry prometheus.Registerer, manifestBytes func() int64) metrics {
	with := promauto.With(registry)
	with.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "lumen_gateway_manifest_bytes", Help: "The estimated size of the manifests and search indexes in memory.",
	}, func() float64 { return float64(manifestBytes()) })
	m := metrics{
		calls: with.NewCounterVec(prometheus.CounterOpts{
			Name: "lumen_gateway_calls_total", Help: "Calls presented to the adapters, by how they stood.",
		}, []string{"outcome"}),
		unauthorized: with.NewCounter(prometheus.CounterOpts{
			Name: "lumen_gateway_unauthorized_total", Help: "Bearer tokens that were malformed, unknown or dead.",
		}),
	}
	m.calls.WithLabelValues("succeeded")
	return m
}

func (m metrics) tried(err error) {
	outcome := "succeeded"
	if e, failed := errors.AsType[*worker.Error](err); failed {
		outcome = string(e.Outcome)
	}
	m.calls.WithLabelValues(outcome).Inc()
}
