package upstream_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/dev/upstreamtest"
	"github.com/lumen/lumen/internal/platform/budget"
)

func TestAnAnswerIsChargedAndWaitsForRoomInPlaceOfFailing(t *testing.T) {
	const size = 1 << 20
	network, u := upstreamtest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, size)) }))
	memory := budget.New(16 * size)
	read := func(ctx context.Context) (*budget.Account, error) {
		account := memory.Open("alpha")
		_, err := get(budget.With(ctx, account), connected(t, network, u), u.String())
		return account, err
	}
	// Two answers fill the workspace's half, and one more may overdraw it.
	var held []*budget.Account
	for range 3 {
		account, err := read(t.Context())
		want(t, err, "", false)
		held = append(held, account)
	}
	brief, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, err := read(brief); err == nil {
		t.Fatalf("a fourth was read with %d bytes in use", memory.Usage().Used)
	}
	time.AfterFunc(50*time.Millisecond, held[2].Close)
	_, err := read(t.Context())
	want(t, err, "", false)
}

func TestAToolsOwnTimeRaisesTheIdleLimit(t *testing.T) {
	limits := upstream.DefaultLimits()
	limits.Idle = 10 * time.Millisecond
	network, u := upstreamtest.ServeWithin(t, limits, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if time.Sleep(10 * limits.Idle); r.URL.Path == "/never" {
			<-r.Context().Done()
		}
	}))
	_, err := get(upstream.AllowSilence(t.Context(), time.Minute), connected(t, network, u), u.String())
	want(t, err, "", false)
	_, err = get(t.Context(), connected(t, network, u), u.String()+"/never")
	want(t, err, "UPSTREAM_TIMEOUT", false)
}
