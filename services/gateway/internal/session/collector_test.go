package session

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// reports notes the size of each report, and takes a millisecond over it.
type reports struct {
	policyv1.CallServiceClient
	sizes []int
}

func (r *reports) CollectAnswers(
	_ context.Context, request *policyv1.CollectAnswersRequest, _ ...grpc.CallOption,
) (*policyv1.CollectAnswersResponse, error) {
	time.Sleep(time.Millisecond)
	r.sizes = append(r.sizes, len(request.GetAnswers()))
	return &policyv1.CollectAnswersResponse{}, nil
}

func TestAnswersShareAReportUnlessARepeatIsWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy := &reports{}
		c := newCollector(policy, slog.New(slog.DiscardHandler))
		for call := range callHash(4) {
			c.add(call, &policyv1.HandedAnswer{})
			time.Sleep(2 * time.Millisecond)
		}
		began := time.Now()
		if c.awaitReport(t.Context(), 7); time.Since(began) != 0 {
			t.Error("another call waited")
		}
		if c.awaitReport(t.Context(), 2); time.Since(began) != time.Millisecond {
			t.Errorf("a repeat waited %s", time.Since(began))
		}
		c.add(4, &policyv1.HandedAnswer{})
		if c.close(); !slices.Equal(policy.sizes, []int{1, 3, 1}) || len(c.unreported) != 0 {
			t.Errorf("the reports had %v answers, and %d are left", policy.sizes, len(c.unreported))
		}
	})
}
