package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/platform/backoff"
)

// StartStandby starts a synchronous standby of a local server, in dir. The caller stops it. From now on the URLs
// of s's databases name both servers.
func (s *Server) StartStandby(ctx context.Context, dir string) (_ *Server, err error) {
	standby := &Server{dir: dir, bin: s.bin, admin: new(*s.admin)}
	if standby.home, err = openHome(filepath.Join(dir, "server")); err != nil {
		return nil, err
	}
	if standby.port, err = child.ReservePort(0); err == nil {
		standby.admin.Host = standby.port.Address()
		err = standby.Follow(ctx, s)
	}
	if err != nil {
		return nil, errors.Join(err, standby.Stop())
	}
	s.standby = standby
	return standby, nil
}

// Follow replaces the data of a local server that is not running with a copy of primary's, and starts it as
// primary's synchronous standby. It returns once primary's commits wait for it.
func (s *Server) Follow(ctx context.Context, primary *Server) error {
	if err := os.RemoveAll(filepath.Join(s.home.dir.Name(), "data")); err != nil {
		return err
	}
	password, _ := primary.admin.User.Password()
	backup := s.home.command(s.bin, "pg_basebackup", "--pgdata", s.home.seen+"/data", "--username", "postgres",
		"--host", primary.admin.Hostname(), "--port", primary.admin.Port(),
		"--write-recovery-conf", "--checkpoint", "fast", "--no-sync", "--no-manifest")
	backup.Env = append(backup.Env, "PGPASSWORD="+password)
	process, err := child.StartLogged(backup, s.LogFile(), syscall.SIGTERM)
	if err == nil {
		err = process.Wait()
	}
	if err != nil {
		return fmt.Errorf("pg_basebackup failed (%w):\n%s", err, child.Tail(s.LogFile()))
	}
	if err := s.Restart(ctx); err != nil {
		return err
	}
	if err := primary.waitForStandbys(ctx, "*"); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := run(ctx, primary.URL(), `DO $$ BEGIN
			ASSERT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync'), 'no standby is synchronous';
		END $$`)
		if err == nil || !backoff.Sleep(ctx, 20*time.Millisecond) {
			return err
		}
	}
}

// Promote makes a standby a primary, whose commits wait for no standby until one follows it.
func (s *Server) Promote(ctx context.Context) error {
	if err := s.waitForStandbys(ctx, ""); err != nil {
		return err
	}
	return run(ctx, s.URL(), `DO $$ BEGIN ASSERT pg_promote(), 'the promotion did not finish'; END $$`)
}

// waitForStandbys sets which standbys the server's commits wait for.
func (s *Server) waitForStandbys(ctx context.Context, names string) error {
	return run(ctx, s.URL(), "ALTER SYSTEM SET synchronous_standby_names = '"+names+"'", "SELECT pg_reload_conf()")
}
