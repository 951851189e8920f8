package dispatch

import (
	"context"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace/noop"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

type countingRequest struct {
	Request
	sends int
}

func (r *countingRequest) Send(context.Context, Grant) Outcome {
	r.sends++
	return Succeeded("{}", false)
}

func TestAGrantThatWasCancelledOrHasLapsedIsNotSent(t *testing.T) {
	d := &Dispatcher{tracer: noop.Tracer{}, watch: newCancellations(), metrics: newMetrics(prometheus.NewRegistry())}
	d.watch.cancel(map[string]corev1.Reason{"cancelled": corev1.Reason_REASON_SUSPENDED})
	for id, c := range map[string]struct {
		left   time.Duration
		sends  int
		reason corev1.Reason
	}{
		"live":      {time.Hour, 1, corev1.Reason_REASON_UNSPECIFIED},
		"cancelled": {time.Hour, 0, corev1.Reason_REASON_NOT_SENT},
		"lapsed":    {0, 0, corev1.Reason_REASON_NOT_SENT},
	} {
		request := &countingRequest{}
		got := d.send(t.Context(), request, Grant{OperationID: id, Deadline: time.Now().Add(c.left)}).Record()
		if request.sends != c.sends || got.GetReason() != c.reason {
			t.Errorf("%s: sent %d times, and recorded %v", id, request.sends, got)
		}
	}
}
