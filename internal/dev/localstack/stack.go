package localstack

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/platform/identity"
)

// Stack is a set of running services.
type Stack struct {
	Identities *Identities
	Database   *postgres.Database
	// AuditKeyFile holds the key that seals the audit log, and AuditKey is its public half at the start.
	AuditKeyFile, AuditKey string

	config   Config
	replicas map[Service][]*Replica
	// addresses also has one, where nothing listens, for a service that does not run.
	addresses map[Service][]string
	ports     []*child.Port
}

// Start returns a stack once its services are ready. A folder that an earlier
// start used gives the same CA and the same database.
func Start(ctx context.Context, config Config) (*Stack, error) {
	s := &Stack{config: config, replicas: map[Service][]*Replica{}, addresses: map[Service][]string{}}
	if err := s.start(ctx); err != nil {
		// What failed to start says more than how the rest then stopped.
		_ = s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *Stack) start(ctx context.Context) (err error) {
	if err := os.MkdirAll(filepath.Join(s.config.Dir, "logs"), 0o700); err != nil {
		return err
	}
	if s.Identities, err = openIdentities(s.config); err != nil {
		return err
	}
	secret, err := s.openSecrets()
	if err != nil {
		return err
	}
	if s.Database, err = s.config.Postgres.Database(ctx, secret); err != nil {
		return err
	}
	for i, service := range Services() {
		if err := s.place(service, i); err != nil {
			return err
		}
	}
	for _, service := range Services() {
		if err := s.plan(service); err != nil {
			return err
		}
	}
	if err := s.launch(ctx); err != nil {
		return err
	}
	return s.WaitReady(ctx)
}

// launch migrates side by side. Each service then starts once the one that it
// calls is listening, which is quicker than its first reconnection.
func (s *Stack) launch(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	live := map[Service]chan struct{}{"": make(chan struct{})}
	close(live[""])
	for _, service := range Services() {
		turn, done := live[service.needs()], make(chan struct{})
		live[service] = done
		group.Go(func() error {
			if err := s.migrate(ctx, service); err != nil {
				return err
			}
			select {
			case <-turn:
			case <-ctx.Done():
				return ctx.Err()
			}
			for _, r := range s.replicas[service] {
				if err := r.Start(); err != nil {
					return err
				}
			}
			for _, r := range s.replicas[service] {
				if err := r.WaitLive(ctx); err != nil {
					return err
				}
			}
			close(done)
			return nil
		})
	}
	return group.Wait()
}

// WaitReady waits for each running replica whose dependencies also run.
func (s *Stack) WaitReady(ctx context.Context) error {
	for _, service := range Services() {
		for _, r := range s.replicas[service] {
			if r.Process().Running() && s.runs(service.needs()) {
				if err := r.WaitReady(ctx); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *Stack) runs(service Service) bool {
	return service == "" || s.runs(service.needs()) &&
		slices.ContainsFunc(s.replicas[service], func(r *Replica) bool { return r.Process().Running() })
}

// Replicas returns the processes of some services, or with none named, of all.
func (s *Stack) Replicas(services ...Service) []*Replica {
	if len(services) == 0 {
		services = Services()
	}
	var replicas []*Replica
	for _, service := range services {
		replicas = append(replicas, s.replicas[service]...)
	}
	return replicas
}

// Peer returns how a client reaches every replica of a service.
func (s *Stack) Peer(service Service) identity.Peer {
	return identity.Peer{Address: strings.Join(s.addresses[service], ",")}
}

// Stop drains the services, callers first, so that calls in flight are recorded.
func (s *Stack) Stop() error {
	var errs []error
	for _, tier := range [][]Service{{Gateway, Console}, {Egress, GitHub, APIs}, {Policy, Catalog}} {
		var group errgroup.Group
		for _, r := range s.Replicas(tier...) {
			group.Go(r.Stop)
		}
		errs = append(errs, group.Wait())
	}
	for _, port := range s.ports {
		port.Release()
	}
	s.ports = nil
	return errors.Join(errs...)
}

func (s *Stack) logFile(name string) string {
	return filepath.Join(s.config.Dir, "logs", name+".log")
}
