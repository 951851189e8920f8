package localstack

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/lumen/lumen/internal/dev/localstack/child"
)

const (
	startTimeout = 2 * time.Minute
	stopTimeout  = time.Minute
)

// Replica is one process of a service. It keeps its ports and its log across restarts.
type Replica struct {
	Service Service
	// Name is such as "egress-1".
	Name string
	// Address is its mTLS port, as host:port.
	Address string
	// AdminURL serves /metrics, /livez and /readyz.
	AdminURL string
	// WebURL is where a gateway serves MCP, or a console its pages.
	WebURL  string
	LogFile string

	program   string
	args, env []string
	mu        sync.Mutex
	process   *child.Process
}

// Start starts the process, with extra flags for this run alone, and does not wait for it.
func (r *Replica) Start(flags ...string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.process != nil && r.process.Running() {
		return fmt.Errorf("%s is already running", r.Name)
	}
	cmd := exec.Command(r.program, r.args...)
	cmd.Args, cmd.Env = append(cmd.Args, flags...), r.env
	process, err := child.StartLogged(cmd, r.LogFile, syscall.SIGKILL)
	if err != nil {
		return fmt.Errorf("starting %s: %w", r.Name, err)
	}
	r.process = process
	return nil
}

// Process returns the latest process, or nil before the first start.
func (r *Replica) Process() *child.Process {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.process
}

// Stop sends SIGTERM to a running process, and waits for it to drain.
func (r *Replica) Stop() error {
	if p := r.Process(); p != nil && p.Running() {
		if err := p.Stop(syscall.SIGTERM, stopTimeout); err != nil {
			return fmt.Errorf("stopping %s (see %s): %w", r.Name, r.LogFile, err)
		}
	}
	return nil
}

// WaitLive waits until the process answers /livez.
func (r *Replica) WaitLive(ctx context.Context) error { return r.await(ctx, "/livez") }

// WaitReady waits until the process and what it depends on can serve.
func (r *Replica) WaitReady(ctx context.Context) error { return r.await(ctx, "/readyz") }

func (r *Replica) await(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	p := r.Process()
	var last error
	for {
		err := probe(ctx, r.AdminURL+path)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-p.Done():
			return r.Exit()
		case <-ctx.Done():
			return fmt.Errorf("%s did not come up (%w); its log is %s: %w", r.Name, last, r.LogFile, ctx.Err())
		case <-time.After(15 * time.Millisecond):
		}
	}
}

// Exit waits for the process to end, and describes the end with its last words.
func (r *Replica) Exit() error {
	how := "exit status 0"
	if err := r.Process().Wait(); err != nil {
		how = err.Error()
	}
	return fmt.Errorf("%s stopped (%s); %s ends:\n%s", r.Name, how, r.LogFile, child.Tail(r.LogFile))
}

func probe(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(response.Body, 512))
		return fmt.Errorf("%s answered %q", url, body)
	}
	return nil
}
