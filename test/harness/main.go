package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/platform/pki"
)

// shared is what the tests of one package have in common. TestMain has no way
// to hand it to them but a variable.
var shared struct {
	dir      string
	webCA    *pki.CA
	postgres func() (*postgres.Server, error)

	mu    sync.Mutex
	built map[string]bool
}

// Main runs a package's tests, and stops their PostgreSQL afterwards.
func Main(m *testing.M) {
	shared.dir = must(os.MkdirTemp("", "lumen-test-"))
	defer os.RemoveAll(shared.dir)
	shared.webCA = must(pki.NewCA("web.invalid", pki.ValidFor(24*time.Hour)))
	shared.built = map[string]bool{}

	var server *postgres.Server
	shared.postgres = sync.OnceValues(func() (_ *postgres.Server, err error) {
		server, err = postgres.Start(context.Background(), postgres.Config{URL: os.Getenv(postgres.URLVariable), Dir: shared.dir, Disposable: true})
		return server, err
	})
	m.Run()
	if server != nil {
		if err := server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}
}

// Postgres returns the package's server.
func Postgres(t testing.TB) *postgres.Server {
	t.Helper()
	if shared.postgres == nil {
		t.Fatal("this package's TestMain must call harness.Main")
	}
	server, err := shared.postgres()
	check(t, err)
	return server
}

// PostgresTool runs a program such as pg_dump and returns its output. It skips the test if the server came without it.
func PostgresTool(t testing.TB, name string, args ...string) string {
	t.Helper()
	program, err := exec.LookPath(filepath.Join(Postgres(t).Bin(), name))
	if err != nil {
		t.Skipf("this PostgreSQL came without %s: %v", name, err)
	}
	out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
	return string(out)
}

// NewDatabase returns an empty database with Lumen's roles, and no stack.
func NewDatabase(t testing.TB) *postgres.Database {
	t.Helper()
	server := Postgres(t)
	db, err := server.Database(t.Context(), postgres.NewSecret())
	check(t, err)
	t.Cleanup(func() { drop(t, server, db) })
	return db
}

// drop spares a local server the checkpoint: its whole folder goes at the end.
func drop(t testing.TB, server *postgres.Server, db *postgres.Database) {
	if !server.Local() {
		if err := db.Drop(context.Background()); err != nil {
			t.Errorf("dropping %s: %v", db.Name, err)
		}
	}
}

// Root returns the repository's folder.
func Root() string { return root }

var root = func() string {
	work := must(exec.Command("go", "env", "GOWORK").Output())
	return filepath.Dir(strings.TrimSpace(string(work)))
}()

// Build builds programs of cmd/, such as "lumen", and returns their folder. It
// is kept between runs, so go build links only what has changed.
func Build(t testing.TB, programs ...string) string {
	t.Helper()
	dir := filepath.Join(Root(), "bin", "test")
	shared.mu.Lock()
	defer shared.mu.Unlock()
	var packages []string
	for _, program := range programs {
		if !shared.built[program] {
			packages = append(packages, "./cmd/"+program)
		}
	}
	if len(packages) == 0 {
		return dir
	}

	// Test packages run side by side, each in its own process.
	check(t, os.MkdirAll(dir, 0o755))
	lock, err := os.Open(dir)
	check(t, err)
	defer lock.Close()
	check(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))

	build := exec.Command("go", append([]string{"build", "-buildvcs=false", "-ldflags=-w", "-o", dir + "/"}, packages...)...)
	build.Dir = Root()
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", build, err, out)
	}
	for _, program := range programs {
		shared.built[program] = true
	}
	return dir
}

// must is for what only a broken machine can make fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
