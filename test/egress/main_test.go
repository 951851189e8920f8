// Package egress_test drives egress through its RPCs, against loopback servers.
package egress_test

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"
	"testing"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/dev/fakenet"
	"github.com/lumen/lumen/internal/platform/identity"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	egressv1 "github.com/lumen/lumen/pkg/gen/lumen/egress/v1"
	"github.com/lumen/lumen/services/egress"
	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	approved  = corev1.OperationState_OPERATION_STATE_APPROVED
	succeeded = corev1.OperationState_OPERATION_STATE_SUCCEEDED
	failed    = corev1.OperationState_OPERATION_STATE_FAILED
	ambiguous = corev1.OperationState_OPERATION_STATE_AMBIGUOUS
	refused   = corev1.OperationState_OPERATION_STATE_REFUSED
	cancelled = corev1.OperationState_OPERATION_STATE_CANCELLED
)

// inProcess is an egress in the test's process. It has no development route:
// the guard is whole, and beneath it is a network that opens nothing else.
type inProcess struct {
	address   string
	listening chan struct{}
	mu        sync.Mutex
	log       bytes.Buffer
}

func (p *inProcess) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var entry struct{ Msg, Address string }
	if json.Unmarshal(line, &entry) == nil && entry.Msg == "listening" {
		p.address = entry.Address
		close(p.listening)
	}
	return p.log.Write(line)
}

func (p *inProcess) logged() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

func startEgress(t *testing.T, s *harness.Stack, network *fakenet.Network, flags ...string) *inProcess {
	t.Helper()
	var config egress.Config
	fs := pflag.NewFlagSet("egress", pflag.ContinueOnError)
	config.Bind(fs)
	if err := fs.Parse(append([]string{"--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0", "--log-level=debug"}, flags...)); err != nil {
		t.Fatal(err)
	}
	p := &inProcess{listening: make(chan struct{})}
	config.Policy, config.Serve.AccessFile = s.Peer(harness.Policy), s.Identities.Access
	config.Serve.Identity, config.Serve.LogOutput = s.AsService(harness.Egress).Files, p
	config.System.Resolver, config.System.Dialer, config.System.Roots = network, network, harness.WebCA().Pool()
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- egress.Run(ctx, config) }()
	select {
	case <-p.listening:
	case err := <-done:
		stop()
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return p
}

// as returns a copy of client whose calls go to this egress.
func (p *inProcess) as(t *testing.T, client *harness.Client) *harness.Client {
	t.Helper()
	source, err := identity.Load(client.Files)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := source.Dial("egress", identity.Peer{Address: p.address})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	moved := *client
	moved.Egress = egressv1.NewEgressServiceClient(conn)
	return &moved
}
