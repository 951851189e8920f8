package dispatch

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

type metrics struct {
	calls    *prometheus.CounterVec
	inFlight prometheus.Gauge
	send     prometheus.Histogram
}

func newMetrics(r prometheus.Registerer) metrics {
	with := promauto.With(r)
	return metrics{
		calls: with.NewCounterVec(prometheus.CounterOpts{
			Name: "lumen_calls_total", Help: `Calls answered, by the operation's state, or "ERROR" for those answered without one.`,
		}, []string{"state", "reason"}),
		inFlight: with.NewGauge(prometheus.GaugeOpts{Name: "lumen_calls_in_flight", Help: "Calls being handled."}),
		send: with.NewHistogram(prometheus.HistogramOpts{
			Name: "lumen_call_send_seconds", Help: "Time from a granted Begin to the upstream's answer.", Buckets: prometheus.ExponentialBuckets(0.001, 3, 11),
		}),
	}
}

func (m metrics) done(op *corev1.Operation, err error) {
	m.inFlight.Dec()
	state, reason := strings.TrimPrefix(op.GetState().String(), "OPERATION_STATE_"), op.GetReason()
	if err != nil {
		state, reason = "ERROR", fault.ReasonOf(err)
	}
	m.calls.WithLabelValues(state, fault.Name(reason)).Inc()
}
