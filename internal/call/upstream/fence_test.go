package upstream_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/lumen/lumen/internal/dev/upstreamtest"
)

// resumed is the context of a machine that was suspended past its deadline. The
// wall clock has passed it, and the monotonic clock, which stood still, has not.
type resumed struct{ context.Context }

func (resumed) Deadline() (time.Time, bool) {
	deadline := time.Now().Add(-time.Minute)
	// No API moves one reading alone. The second word of a Time is the monotonic one.
	(*[2]int64)(unsafe.Pointer(&deadline))[1] += int64(time.Hour)
	return deadline, true
}

func TestNothingIsWrittenAfterASuspendedMachineWakes(t *testing.T) {
	ctx := resumed{t.Context()}
	if deadline, _ := ctx.Deadline(); !time.Now().Before(deadline) || time.Now().Round(0).Before(deadline) {
		t.Fatal("the deadline is not past by the wall clock alone")
	}
	var requests atomic.Int32
	network, u := upstreamtest.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	_, err := get(ctx, connected(t, network, u), u.String())
	want(t, err, "UPSTREAM_TIMEOUT", true)
	if requests.Load() != 0 {
		t.Errorf("%d requests arrived", requests.Load())
	}
}

func TestBytesThatWaitInTheKernelAreNotDeliveredAfterTheCallEnds(t *testing.T) {
	const size = 1 << 20 // more than a peer that does not read takes in, and less than the sender queues
	arrived, ended, received := make(chan struct{}), make(chan struct{}), make(chan int64, 1)
	network, u := upstreamtest.Serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(arrived)
		<-ended
		n, _ := io.Copy(io.Discard, r.Body)
		received <- n
	}))
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-arrived
		time.Sleep(200 * time.Millisecond) // too short a pause only hides the fault
		cancel()
	}()
	req, _ := http.NewRequest(http.MethodPost, u.String(), bytes.NewReader(make([]byte, size)))
	_, err := connected(t, network, u).Do(ctx, req) //nolint:bodyclose // it fails
	close(ended)
	want(t, err, "CANCELLED", false)
	if n := <-received; n == size {
		t.Error("the whole request arrived after the call had ended")
	}
}
