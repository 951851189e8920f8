package chaos

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"syscall"
	"time"

	"github.com/Shopify/toxiproxy/v2"

	"github.com/lumen/lumen/internal/dev/localstack"
	"github.com/lumen/lumen/test/harness"
)

// blow is one fault. inflict returns once it has been mended.
type blow struct {
	kind, target string
	inflict      func() error
}

// deck returns one fault of each kind, with targets and durations, shuffled.
func (r *run) deck(rng *rand.Rand) []blow {
	brief := func() time.Duration { return between(rng, 100*time.Millisecond, time.Second) }
	var blows []blow
	process := func(kind string, service harness.Service, hold time.Duration, do func(*harness.Process, time.Duration) error) {
		p := pick(rng, r.stack.Processes(service))
		blows = append(blows, blow{kind + " " + string(service), p.Name, func() error { return do(p, hold) }})
	}
	link := func(kind string, do func(*toxiproxy.Proxy, time.Duration) error) {
		proxy, hold := pick(rng, r.links.proxies), brief()
		blows = append(blows, blow{kind, proxy.Listen, func() error { return do(proxy, hold) }})
	}
	busy := []harness.Service{harness.Policy, harness.Egress, harness.GitHub, harness.APIs, harness.Gateway}
	for _, service := range localstack.Services() {
		process("kill", service, brief(), kill)
	}
	process("pause", pick(rng, localstack.Services()), brief(), freeze)
	process("pause past a lease:", pick(rng, busy), lease+brief(), freeze)
	process("restart", pick(rng, busy), 0, restart)
	link("cut a link", cut)
	link("delay a link", delay)
	link("drop a link's answers", swallow)
	link("drop a link's answers", swallow)
	hold := brief()
	blows = append(blows, blow{"crash PostgreSQL", "postgres", func() error { return r.crashPostgres(hold) }})
	blows = append(blows, blow{"fail over to the standby", "postgres", r.failOver})
	rng.Shuffle(len(blows), func(i, j int) { blows[i], blows[j] = blows[j], blows[i] })
	return blows
}

// strike spreads the faults evenly over the operations. Two can overlap, on
// different targets. It returns once the last has been mended.
func (r *run) strike(ctx context.Context) {
	rng := random("faults")
	var blows []blow
	for len(blows) < *wantFaults {
		blows = append(blows, r.deck(rng)...)
	}
	var striking sync.WaitGroup
	defer striking.Wait()
	atOnce := make(chan struct{}, 2)
	targets := map[string]*sync.Mutex{}
	for i, b := range blows[:*wantFaults] {
		atOnce <- struct{}{}
		// The stack must get going again between faults.
		due := max(int64((i+1)**wantOperations/(*wantFaults+1)), r.operations.Load()+workers)
		for r.operations.Load() < due {
			if !pause(ctx, 10*time.Millisecond) {
				return
			}
		}
		if targets[b.target] == nil {
			targets[b.target] = new(sync.Mutex)
		}
		target := targets[b.target]
		striking.Go(func() {
			defer func() { <-atOnce }()
			target.Lock()
			defer target.Unlock()
			select {
			case <-r.arrived:
			case <-ctx.Done():
				return
			}
			if err := b.inflict(); err != nil {
				r.t.Errorf("fault %d, %s (%s): %v", i, b.kind, b.target, err)
				return
			}
			r.faults.Add(1)
			r.count("fault: " + b.kind)
		})
	}
}

func kill(p *harness.Process, hold time.Duration) error {
	if !p.Running() {
		return p.Exit()
	}
	if err := p.Process().Signal(syscall.SIGKILL); err != nil {
		return err
	}
	<-p.Process().Done()
	time.Sleep(hold)
	return revive(p)
}

func restart(p *harness.Process, _ time.Duration) error {
	if !p.Running() {
		return p.Exit()
	}
	return errors.Join(p.Replica.Stop(), revive(p))
}

func revive(p *harness.Process) error {
	if err := p.Replica.Start(); err != nil {
		return err
	}
	return p.WaitLive(context.Background())
}

func freeze(p *harness.Process, hold time.Duration) error {
	err := p.Process().Signal(syscall.SIGSTOP)
	time.Sleep(hold)
	return errors.Join(err, p.Process().Signal(syscall.SIGCONT))
}

func (r *run) crashPostgres(hold time.Duration) error {
	primary, _ := r.stack.Servers()
	if err := primary.Crash(); err != nil {
		return err
	}
	time.Sleep(hold)
	return primary.Restart(context.Background())
}

// failOver crashes the primary, promotes its synchronous standby, and gives that a standby of its own.
func (r *run) failOver() error {
	r.stack.Failover(r.t)
	r.stack.RestoreStandby(r.t)
	return nil
}
