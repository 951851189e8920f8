package upstream_test

import (
	"context"
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/dev/fakenet"
	"github.com/lumen/lumen/internal/dev/upstreamtest"
	"github.com/lumen/lumen/internal/platform/fault"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func connected(t *testing.T, network *upstream.Network, u *url.URL) *upstream.Link {
	link, err := network.Link("alpha", u)
	if err == nil {
		err = link.Connect(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(link.Close)
	return link
}

// get sends a request of the kind that net/http would replay, and reads the answer.
func get(ctx context.Context, link *upstream.Link, target string) (string, error) {
	defer link.Close()
	req, _ := http.NewRequest(http.MethodGet, target, nil)
	resp, err := link.Do(ctx, req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func want(t *testing.T, err error, reason string, unsent bool) {
	t.Helper()
	if got := fault.Name(fault.ReasonOf(err)); got != reason || upstream.Unsent(err) != unsent {
		t.Fatalf("got %s (%v), unsent %v; want %s, unsent %v", got, err, upstream.Unsent(err), reason, unsent)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never: " + what)
		}
	}
}

// pinned returns a Network over a fake resolver, whose one public address stands for handler.
func pinned(t *testing.T, limits upstream.Limits, handler http.HandlerFunc, answers ...[]string) (*upstream.Network, *fakenet.Network, *httptest.Server) {
	server := httptest.NewTLSServer(handler)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	fake := &fakenet.Network{Answers: answers, Servers: map[string]string{"11.0.0.1:443": server.Listener.Addr().String()}}
	network := upstream.New(guard.New(guard.System{Resolver: fake, Dialer: fake, Roots: roots}, nil), limits, func(guard.Origin) bool { return true }, "test")
	t.Cleanup(func() { network.Close(); server.Close() })
	return network, fake, server
}

var site = &url.URL{Scheme: "https", Host: upstreamtest.Host}

func TestAChangedAnswerIsNotUsedAndTheNameStaysInHostAndSNI(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://proxy.example.com:3128")
	t.Setenv("ALL_PROXY", "socks5://proxy.example.com:1080")
	network, fake, _ := pinned(t, upstream.DefaultLimits(), func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Host+" "+r.TLS.ServerName)
	}, []string{"11.0.0.1"}, []string{"10.0.0.1"})
	for _, link := range []*upstream.Link{connected(t, network, site), connected(t, network, site)} {
		if got, err := get(t.Context(), link, site.String()); got != "mcp.example.com mcp.example.com" {
			t.Errorf("got %q, %v", got, err)
		}
	}
	if !slices.Equal(fake.Lookups(), []string{"mcp.example.com."}) || !slices.Equal(fake.Dials(), []string{"11.0.0.1:443", "11.0.0.1:443"}) {
		t.Errorf("looked up %v, dialled %v", fake.Lookups(), fake.Dials())
	}
}

func TestAHostIsJudgedAgainWhenItsPinEnds(t *testing.T) {
	limits := upstream.DefaultLimits()
	limits.Pin = time.Nanosecond
	network, fake, _ := pinned(t, limits, http.NotFound, []string{"11.0.0.1"}, []string{"10.0.0.1"})
	_, err := get(t.Context(), connected(t, network, site), site.String())
	want(t, err, "", false)
	link, _ := network.Link("alpha", site)
	defer link.Close()
	want(t, link.Connect(t.Context()), "ADDRESS_REFUSED", false)
	if len(fake.Dials()) != 1 || network.Open() != 0 {
		t.Errorf("dialled %v, and %d are open", fake.Dials(), network.Open())
	}
}

func TestAHostThatMovedIsLookedUpAgain(t *testing.T) {
	network, _, _ := pinned(t, upstream.DefaultLimits(), http.NotFound, []string{"11.0.0.2"}, []string{"11.0.0.1"})
	link, _ := network.Link("alpha", site)
	defer link.Close()
	want(t, link.Connect(t.Context()), "UPSTREAM_UNREACHABLE", false)
	want(t, link.Connect(t.Context()), "", false)
}

func TestAConnectionThatClosedBeforeTheSendIsReplaced(t *testing.T) {
	network, _, server := pinned(t, upstream.DefaultLimits(), http.NotFound, []string{"11.0.0.1"})
	_, _ = get(t.Context(), connected(t, network, site), site.String())
	link := connected(t, network, site)
	server.CloseClientConnections()
	eventually(t, "the close is noticed", func() bool { return network.Open() == 0 })
	_, err := get(t.Context(), link, site.String())
	want(t, err, "", false)
}

func TestACallOnAKeptConnectionIsNotReplayedButAFetchIs(t *testing.T) {
	var drops atomic.Int32
	network, u := upstreamtest.Serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/drop" {
			drops.Add(1)
			panic(http.ErrAbortHandler)
		}
	}))
	_, _ = get(t.Context(), connected(t, network, u), u.String())
	link := connected(t, network, u)
	_, err := get(t.Context(), link, u.String()+"/drop")
	want(t, err, "RESPONSE_LOST", false)
	if _, err = get(t.Context(), link, u.String()+"/drop"); err == nil || drops.Load() != 1 || network.Dialled() != 1 {
		t.Fatalf("%d requests on %d connections, then %v", drops.Load(), network.Dialled(), err)
	}

	_, _ = get(t.Context(), connected(t, network, u), u.String())
	req, _ := http.NewRequest(http.MethodPost, u.String()+"/drop", strings.NewReader("x"))
	_, err = link.Fetch(t.Context(), req) //nolint:bodyclose // it fails
	want(t, err, "RESPONSE_LOST", false)
	if drops.Load() != 3 {
		t.Errorf("the fetch was sent %d times, want 2", drops.Load()-1)
	}
}

// late is the context of a process that was paused past its deadline: no timer has fired.
type late struct{ context.Context }

func (late) Deadline() (time.Time, bool) { return time.Now().Add(-time.Second), true }

func TestNothingIsWrittenLateCancelledOrToAnotherOrigin(t *testing.T) {
	var requests atomic.Int32
	network, u := upstreamtest.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := get(late{t.Context()}, connected(t, network, u), u.String())
	want(t, err, "UPSTREAM_TIMEOUT", true)
	_, err = get(cancelled, connected(t, network, u), u.String())
	want(t, err, "CANCELLED", true)
	for _, other := range []string{"https://other.example.com/", "https://mcp.example.com:8443/", "http://mcp.example.com/", "https://u:p@mcp.example.com/"} {
		_, err = get(t.Context(), connected(t, network, u), other)
		want(t, err, "ADDRESS_REFUSED", true)
	}
	if requests.Load() != 0 {
		t.Errorf("%d requests arrived", requests.Load())
	}
}

func TestConcurrentCallersKeepTheirConnections(t *testing.T) {
	network, u := upstreamtest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) }))
	var callers sync.WaitGroup
	for i := range 32 {
		callers.Go(func() {
			path := "/" + strings.Repeat("x", i)
			for range 20 {
				link, _ := network.Link("alpha", u)
				if got, err := get(t.Context(), link, u.String()+path); got != path {
					t.Errorf("asked for %s, got %q, %v", path, got, err)
				}
			}
		})
	}
	callers.Wait()
	// net/http gives up a connection whose write it sees finish late, so a few may be replaced.
	if network.Dialled() > 40 {
		t.Errorf("32 callers opened %d connections", network.Dialled())
	}
}

func TestAStreamThatEndsSoonKeepsItsConnectionAndOneThatDoesNotLosesIt(t *testing.T) {
	end := make(chan struct{})
	network, u := upstreamtest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		select {
		case <-end:
		case <-r.Context().Done():
		}
	}))
	abandon := func(link *upstream.Link) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		defer link.Close()
		resp, err := link.Do(ctx, &http.Request{URL: u, Header: http.Header{}})
		want(t, err, "", false)
		resp.Body.Close()
	}
	abandon(connected(t, network, u))
	end <- struct{}{}
	next, _ := network.Link("alpha", u)
	eventually(t, "the connection is free", next.Warm)
	abandon(next)
	eventually(t, "the connection is closed", func() bool { return network.Open() == 0 })
}

func TestIdleTimeCountsSilenceAndNotTheWholeAnswer(t *testing.T) {
	limits := upstream.DefaultLimits()
	limits.Idle = time.Second
	network, u := upstreamtest.ServeWithin(t, limits, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for range 30 {
			_, _ = io.WriteString(w, "x")
			w.(http.Flusher).Flush()
			time.Sleep(limits.Idle / 20)
		}
		<-r.Context().Done()
	}))
	got, err := get(t.Context(), connected(t, network, u), u.String())
	want(t, err, "UPSTREAM_TIMEOUT", false)
	if len(got) != 30 {
		t.Errorf("gave up after %d of 30 bytes", len(got))
	}
}

func TestOneHostsUnfinishedAnswersShareALimitThatSparesSmallOnes(t *testing.T) {
	limits := upstream.DefaultLimits()
	limits.HostBytes = 1 << 20
	network, u := upstreamtest.ServeWithin(t, limits, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(make([]byte, map[string]int{"/large": 1 << 20, "/small": 60 << 10}[r.URL.Path]))
	}))
	held, err := connected(t, network, u).Do(t.Context(), &http.Request{URL: &url.URL{Scheme: "https", Host: u.Host, Path: "/large"}, Header: http.Header{}})
	want(t, err, "", false)
	_, err = io.CopyN(io.Discard, held.Body, 1<<20-1)
	want(t, err, "", false)

	_, err = get(t.Context(), connected(t, network, u), u.String()+"/large")
	want(t, err, "UPSTREAM_TOO_LARGE", false)
	_, err = get(t.Context(), connected(t, network, u), u.String()+"/small")
	want(t, err, "", false)
	held.Body.Close()
	_, err = get(t.Context(), connected(t, network, u), u.String()+"/large")
	want(t, err, "", false)
}

func TestAStatedLengthPastTheLimitIsRefusedUnread(t *testing.T) {
	network, u := upstreamtest.ServeWithin(t, upstream.DefaultLimits(), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "9000000000")
	}))
	_, err := get(t.Context(), connected(t, network, u), u.String())
	want(t, err, "UPSTREAM_TOO_LARGE", false)
}

func TestOnlyACallThatNeverLeftIsRecordedAsNotSent(t *testing.T) {
	network, u := upstreamtest.ServeWithin(t, upstream.DefaultLimits(), http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for reason, ctx := range map[string]context.Context{"NOT_SENT": cancelled, "RESPONSE_LOST": t.Context()} {
		_, err := get(ctx, connected(t, network, u), u.String())
		if got := upstream.Unanswered(err).Record(); fault.Name(got.GetReason()) != reason {
			t.Errorf("recorded %v, want %s", got, reason)
		}
	}
}

func TestRetryAfterIsSecondsOrADateWithinADay(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"": 0, "7": 7 * time.Second, "-7": 0, "soon": 0, "99999999": 24 * time.Hour,
		"Mon, 01 Jan 2001 00:00:00 GMT": 0, "Fri, 01 Jan 2100 00:00:00 GMT": 24 * time.Hour,
	} {
		if got := upstream.RetryAfter(http.Header{"Retry-After": {value}}); got != want {
			t.Errorf("%q: got %v, want %v", value, got, want)
		}
	}
}
