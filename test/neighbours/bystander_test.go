package neighbours

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/platform/pki"
	"github.com/lumen/lumen/pkg/worker"
	"github.com/lumen/lumen/test/harness"
)

// The bystander and its server are a process of their own, so that they do not
// queue behind the heavy caller's goroutines.
const (
	bystanderVariable = "LUMEN_NEIGHBOURS_BYSTANDER"
	bystanderHost     = "calm.example.com"
	bystanderTool     = "calm/main/work"
)

// experience is how the bystander fared over some time.
type experience struct {
	Calls    int      `json:"calls"`
	Failures []string `json:"failures"`
	P50      float64  `json:"p50_ms"`
	P99      float64  `json:"p99_ms"`
}

type bystander struct {
	address string
	orders  *json.Encoder
	reports *json.Decoder
}

func startBystander(t *testing.T) *bystander {
	pair, err := harness.WebCA().IssueWeb(pki.ValidFor(24*time.Hour), bystanderHost)
	check(t, err)
	dir := t.TempDir()
	check(t, pair.Write(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")))
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), bystanderVariable+"="+dir), os.Stderr
	in, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	b := &bystander{orders: json.NewEncoder(in), reports: json.NewDecoder(out)}
	check(t, b.reports.Decode(&b.address))
	return b
}

// beside has the bystander call for as long as work takes.
func (b *bystander) beside(t *testing.T, config worker.Config, work func()) (e experience) {
	check(t, b.orders.Encode(config))
	check(t, b.reports.Decode(new(bool)))
	work()
	check(t, b.orders.Encode(true))
	check(t, b.reports.Decode(&e))
	return e
}

// standBy is the bystander's process. It ends with its input.
func standBy(dir string) {
	orders, reports := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	certificate := must(tls.LoadX509KeyPair(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		log.Fatal(http.Serve(tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}), newServer(16, plainTool())))
	}()
	must(0, reports.Encode(listener.Addr().String()))
	for config := (worker.Config{}); orders.Decode(&config) == nil; {
		client := must(worker.New(config))
		attempt := must(client.Start(context.Background(), worker.Options{Budget: manyCalls}))
		must(attempt.TryCall(context.Background(), worker.Call{Tool: bystanderTool}))
		must(0, reports.Encode(true))
		working, done := context.WithCancel(context.Background())
		go func() {
			_ = orders.Decode(new(bool))
			done()
		}()
		must(0, reports.Encode(keepCalling(working, client, attempt)))
		_ = client.Close()
	}
}

// keepCalling makes a call every 10 ms, and never repeats one. Every 20th time
// it starts and ends an attempt instead.
func keepCalling(working context.Context, client *worker.Client, attempt *worker.Attempt) (e experience) {
	var times []time.Duration
	for ; working.Err() == nil || times == nil; time.Sleep(10 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		started := time.Now()
		var err error
		if len(times)%20 == 19 {
			var other *worker.Attempt
			if other, err = client.Start(ctx, worker.Options{}); err == nil {
				err = other.End(ctx)
			}
		} else {
			_, err = attempt.TryCall(ctx, worker.Call{Tool: bystanderTool, Arguments: fmt.Sprintf(`{"key":"%d"}`, started.UnixNano())})
		}
		times = append(times, time.Since(started))
		if cancel(); err != nil {
			e.Failures = append(e.Failures, err.Error())
		}
	}
	slices.Sort(times)
	e.Calls, e.P50, e.P99 = len(times), millis(times[len(times)/2]), millis(times[len(times)*99/100])
	return e
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
