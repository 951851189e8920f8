package harness

import (
	"path/filepath"
	"testing"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
)

func (s *Stack) startStandby(t testing.TB) {
	standby, err := s.Postgres.StartStandby(t.Context(), filepath.Join(s.Dir, "standby"))
	check(t, err)
	t.Cleanup(func() { check(t, standby.Stop()) })
	s.servers = [2]*postgres.Server{s.Postgres, standby}
}

// Servers returns the present primary and standby of a stack that has Options.Standby.
func (s *Stack) Servers() (primary, standby *postgres.Server) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.servers[0], s.servers[1]
}

// Failover crashes the primary if it runs, and promotes the standby. The services, and the URLs of
// Stack.Database, find the new primary by themselves. It has no standby until RestoreStandby.
func (s *Stack) Failover(t testing.TB) {
	t.Helper()
	primary, standby := s.Servers()
	check(t, primary.Crash())
	check(t, standby.Promote(t.Context()))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.servers = [2]*postgres.Server{standby, primary}
}

// RestoreStandby makes the server that Failover crashed the new primary's synchronous standby.
func (s *Stack) RestoreStandby(t testing.TB) {
	t.Helper()
	primary, standby := s.Servers()
	check(t, standby.Follow(t.Context(), primary))
}
