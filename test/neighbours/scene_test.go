package neighbours

import (
	"context"
	"fmt"
	"hash/fnv"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"

	"github.com/lumen/lumen/pkg/worker"
	"github.com/lumen/lumen/test/harness"
)

const (
	heavyHost = "heavy.example.com"
	manyCalls = 10_000_000
)

// scene is a stack with default settings and one replica of each service.
type scene struct {
	*harness.Stack
	t *testing.T
	// heavy are the workspaces that may misbehave, and calm is the bystander's.
	heavy     []string
	calm      string
	server    *server
	bystander *bystander
	// suspensions are how long each took to return.
	suspensions []time.Duration
}

// inOneLane returns names that policy's hash of a workspace puts in the first of its four lanes.
func inOneLane(n int) (names []string) {
	for i := 0; len(names) < n; i++ {
		name, h := fmt.Sprint("team", i), fnv.New32a()
		if h.Write([]byte(name)); h.Sum32()>>1%4 == 0 {
			names = append(names, name)
		}
	}
	return names
}

func newScene(t *testing.T, far *server) *scene {
	names := inOneLane(9)
	s := &scene{t: t, calm: names[0], heavy: names[1:], server: far, bystander: startBystander(t)}
	s.Stack = harness.Start(t, harness.Options{
		Services:   []harness.Service{harness.Catalog, harness.Policy, harness.Egress, harness.Gateway},
		Workspaces: names, OwnPostgres: true, Routes: map[string]string{bystanderHost: s.bystander.address},
		Upstreams: []*harness.Upstream{harness.NewUpstream(t, heavyHost, far)},
	})
	s.Provide(t, s.calm, newServer(0, plainTool()).plugin("calm", bystanderHost))
	s.GrantStanding(t, s.calm, bystanderTool, manyCalls)
	return s
}

func (s *scene) config(workspace string, retryFor time.Duration) worker.Config {
	files := s.Worker(workspace).Files
	return worker.Config{
		Cert: files.Cert, Key: files.Key, Bundle: files.Bundle, Workspace: workspace, RetryFor: retryFor,
		Policy: worker.Service{Address: s.Peer(harness.Policy).Address}, Egress: worker.Service{Address: s.Peer(harness.Egress).Address},
	}
}

// client returns a heavy workspace's SDK, which waits out BUSY for a few seconds at a time.
func (s *scene) client(workspace string) *worker.Client {
	client, err := worker.New(s.config(workspace, 3*time.Second))
	check(s.t, err)
	s.t.Cleanup(func() { _ = client.Close() })
	return client
}

// attempt enables the server's tools in a workspace, and starts an attempt there.
func (s *scene) attempt(workspace string, standing bool) *worker.Attempt {
	plugin := s.server.plugin("heavy", heavyHost)
	s.Provide(s.t, workspace, plugin)
	for _, tool := range s.server.tools {
		if standing {
			s.GrantStanding(s.t, workspace, plugin.ToolID(tool.Name), manyCalls)
		}
	}
	attempt, err := s.client(workspace).Start(s.t.Context(), worker.Options{Budget: manyCalls})
	check(s.t, err)
	return attempt
}

// peaks returns each service's largest resident set so far, in MiB.
func (s *scene) peaks() map[string]float64 {
	peaks := map[string]float64{}
	for _, p := range s.Processes() {
		if !p.Running() {
			s.t.Fatal(p.Exit())
		}
		peaks[string(p.Service)] = float64(must(must(procfs.NewProc(p.PID())).NewStatus()).VmHWM >> 20)
	}
	return peaks
}

// cpuSeconds returns the processor time that each service, and this process, has used so far.
func (s *scene) cpuSeconds() map[string]float64 {
	of := func(pid int) float64 { return must(must(procfs.NewProc(pid)).Stat()).CPUTime() }
	used := map[string]float64{"callers": of(os.Getpid())}
	for _, p := range s.Processes() {
		used[string(p.Service)] = of(p.PID())
	}
	return used
}

// busyCores returns a function that says how many cores the machine has kept busy since.
func busyCores() func() float64 {
	read := func() float64 {
		cpu := must(must(procfs.NewDefaultFS()).Stat()).CPUTotal
		return cpu.User + cpu.Nice + cpu.System + cpu.IRQ + cpu.SoftIRQ
	}
	started, before := time.Now(), read()
	return func() float64 { return float64(int(100*(read()-before)/time.Since(started).Seconds())) / 100 }
}

func (s *scene) query(sql string) []string {
	conn, err := pgx.Connect(s.t.Context(), s.Database.SuperuserURL())
	check(s.t, err)
	defer conn.Close(context.Background())
	rows, _ := conn.Query(s.t.Context(), sql)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	check(s.t, err)
	return values
}

// ambiguous counts the calls that are ambiguous or in flight, and those of them that never arrived.
func (s *scene) ambiguous() (all, unsent int) {
	for _, key := range s.query("SELECT idempotency_key FROM policy.operations WHERE state IN ('AMBIGUOUS', 'DISPATCHED')") {
		all++
		if _, sent := s.server.arrived.Load(key); !sent {
			unsent++
		}
	}
	return all, unsent
}
