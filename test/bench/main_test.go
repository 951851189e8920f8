package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"testing"
	"time"

	"github.com/lumen/lumen/test/harness"
)

var (
	out         = flag.String("out", "", "file to write the figures to, as JSON")
	rounds      = flag.Int("rounds", 7, "rounds in which each path takes a turn")
	turn        = flag.Duration("turn", 2*time.Second, "length of one turn")
	jsonReplies = flag.Bool("json-replies", false, "have the server and the baseline answer in JSON, not in the SDK's default event stream")

	upstreamAt    = flag.String("upstream-listen", "", "loopback host:port for the MCP server (default: any port)")
	gatewayURL    = flag.String("gateway", "", "URL of another gateway in front of that server")
	gatewayHeader = flag.String("gateway-header", "", "a header that it needs, as 'Name: value'")
	gatewayPID    = flag.String("gateway-pid-file", "", "a file that holds its process ID once it is up, to report its CPU and memory")
)

// figures is what the benchmarks that ran have measured.
var figures = map[string]float64{}

func TestMain(m *testing.M) {
	harness.Main(m)
	if *out == "" {
		return
	}
	text, err := json.MarshalIndent(figures, "", "  ")
	if err == nil {
		err = os.WriteFile(*out, append(text, '\n'), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func record(name string, value float64) { figures[name] = math.Round(value*1000) / 1000 }

// atMost and atLeast record a figure that has a target. Missing it is reported
// and is no failure, since the figure depends on the machine.
func atMost(name string, value, target float64) {
	judge(name, value, "at most", target, value <= target)
}

func atLeast(name string, value, target float64) {
	judge(name, value, "at least", target, value >= target)
}

func judge(name string, value float64, bound string, target float64, met bool) {
	record(name, value)
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	fmt.Printf("%-44s %8.2f   target %s %g: %s\n", name, value, bound, target, verdict)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
