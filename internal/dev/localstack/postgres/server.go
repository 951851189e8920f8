// Package postgres provides the PostgreSQL of a local stack: a server of its
// own on loopback or one that the user names, and databases with Lumen's roles.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/lumen/lumen/internal/dev/localstack/child"
)

// URLVariable names the environment variable that holds the superuser URL of a
// server to use in place of a local one.
const URLVariable = "LUMEN_DATABASE_URL"

const startTimeout = 2 * time.Minute

// Config describes a server.
type Config struct {
	// URL is an existing server's; the other fields are then unused.
	URL string
	// Dir keeps the data, the password and postgres.log.
	Dir string
	// Bin is the folder of initdb and postgres. Empty means the machine's, or
	// failing that Download's.
	Bin      string
	Download Download
	// Disposable skips initdb's flush to disk. Commits stay durable.
	Disposable bool
}

// Server is a PostgreSQL server.
type Server struct {
	admin *url.URL

	// The rest is set only for a server of our own.
	dir, bin string
	home     *home
	port     *child.Port
	standby  *Server
	mu       sync.Mutex
	process  *child.Process
}

// Start returns a server that accepts connections.
func Start(ctx context.Context, config Config) (*Server, error) {
	if config.URL != "" {
		return existing(ctx, config.URL)
	}
	s := &Server{bin: config.Bin}
	var err error
	if s.dir, err = filepath.Abs(config.Dir); err != nil {
		return nil, err
	}
	if s.bin == "" {
		var ok bool
		if s.bin, ok = Installed(); !ok {
			if s.bin, err = config.Download.Binaries(); err != nil {
				return nil, err
			}
		}
	}
	if s.home, err = openHome(filepath.Join(s.dir, "server")); err != nil {
		return nil, err
	}
	if err := s.open(ctx, config.Disposable); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

func existing(ctx context.Context, raw string) (*Server, error) {
	admin, err := url.Parse(raw)
	if err != nil || (admin.Scheme != "postgres" && admin.Scheme != "postgresql") {
		return nil, fmt.Errorf("%s must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE", URLVariable)
	}
	s := &Server{admin: admin}
	if err := s.ping(ctx); err != nil {
		return nil, fmt.Errorf("the server in %s does not answer; start it, or unset the variable to get a local one: %w", URLVariable, err)
	}
	return s, nil
}

func (s *Server) open(ctx context.Context, disposable bool) (err error) {
	if _, err := os.Stat(filepath.Join(s.home.dir.Name(), "data")); errors.Is(err, fs.ErrNotExist) {
		if err := s.initialise(disposable); err != nil {
			return err
		}
	}
	password, err := os.ReadFile(filepath.Join(s.home.dir.Name(), "password"))
	if err != nil {
		return err
	}
	if s.port, err = child.ReservePort(0); err != nil {
		return err
	}
	s.admin = &url.URL{Scheme: "postgres", User: url.UserPassword("postgres", string(password)), Host: s.port.Address(), Path: "/postgres", RawQuery: "sslmode=disable"}
	return s.Restart(ctx)
}

// initialise builds the cluster under another name, so that an interrupted
// first start leaves nothing that passes for data.
func (s *Server) initialise(disposable bool) error {
	unfinished := filepath.Join(s.home.dir.Name(), "unfinished")
	if err := errors.Join(os.RemoveAll(unfinished), s.home.writeSecret("password", rand.Text())); err != nil {
		return err
	}
	args := []string{"--pgdata", s.home.seen + "/unfinished", "--pwfile", s.home.seen + "/password",
		"--username", "postgres", "--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C"}
	if disposable {
		args = append(args, "--no-sync")
	}
	initdb, err := child.StartLogged(s.home.command(s.bin, "initdb", args...), s.LogFile(), syscall.SIGTERM)
	if err != nil {
		return err
	}
	if err := initdb.Wait(); err != nil {
		return fmt.Errorf("initdb failed (%w):\n%s", err, child.Tail(s.LogFile()))
	}
	return os.Rename(unfinished, filepath.Join(s.home.dir.Name(), "data"))
}

// Restart starts a server of our own that is not running, on the same port.
func (s *Server) Restart(ctx context.Context) error {
	process, err := child.StartLogged(s.home.command(s.bin, "postgres", "-D", s.home.seen+"/data", "-p", strconv.Itoa(s.port.Number),
		"-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=", "-c", "max_connections=500",
		// A failed statement's text can hold a role's password.
		"-c", "log_min_error_statement=panic"), s.LogFile(), syscall.SIGQUIT)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.process = process
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		select {
		case <-process.Done():
			return fmt.Errorf("PostgreSQL stopped as it started:\n%s", child.Tail(s.LogFile()))
		case <-ctx.Done():
			return fmt.Errorf("waiting for PostgreSQL (see %s): %w", s.LogFile(), ctx.Err())
		case <-time.After(20 * time.Millisecond):
			if s.ping(ctx) == nil {
				return nil
			}
		}
	}
}

func (s *Server) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return run(ctx, s.URL())
}

// URL returns the superuser's URL.
func (s *Server) URL() string { return s.admin.String() }

// Local reports whether the server is our own.
func (s *Server) Local() bool { return s.home != nil }

// Bin returns the folder of a local server's programs.
func (s *Server) Bin() string { return s.bin }

// LogFile returns the path of a local server's log.
func (s *Server) LogFile() string { return filepath.Join(s.dir, "postgres.log") }

// Process returns a local server's latest process, or nil.
func (s *Server) Process() *child.Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process
}

// Crash ends a local server at once, with no checkpoint and no flush, so that
// Restart has to recover from the write-ahead log.
func (s *Server) Crash() error { return s.Process().Stop(syscall.SIGQUIT, time.Minute) }

// Stop shuts a local server down. It leaves any other alone.
func (s *Server) Stop() (err error) {
	if !s.Local() {
		return nil
	}
	if p := s.Process(); p != nil && p.Running() {
		if err = p.Stop(syscall.SIGINT, time.Minute); err != nil {
			err = fmt.Errorf("stopping PostgreSQL: %w", err)
		}
	}
	if s.port != nil {
		s.port.Release()
	}
	s.home.dir.Close()
	return err
}
