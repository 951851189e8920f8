package postgres_test

import (
	"archive/zip"
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, config postgres.Config) *postgres.Server {
	t.Helper()
	config.Disposable = true
	server, err := postgres.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Error(err)
		}
	})
	return server
}

func ask(t *testing.T, url, query string) (answer string, err error) {
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		return "", err
	}
	defer conn.Close(t.Context())
	err = conn.QueryRow(t.Context(), query).Scan(&answer)
	return answer, err
}

func want(t *testing.T, url, query, answer string) {
	t.Helper()
	if got, err := ask(t, url, query); err != nil || got != answer {
		t.Errorf("%s gave %q, %v; want %q", query, got, err, answer)
	}
}

func TestALocalServer(t *testing.T) {
	t.Parallel()
	private := t.TempDir()
	if err := os.Chmod(private, 0o700); err != nil {
		t.Fatal(err)
	}
	server := start(t, postgres.Config{Dir: filepath.Join(private, "a folder")})
	secret := postgres.NewSecret()
	db := must(server.Database(t.Context(), secret))

	t.Run("is durable and on loopback alone", func(t *testing.T) {
		for setting, value := range map[string]string{"fsync": "on", "synchronous_commit": "on", "listen_addresses": "127.0.0.1", "unix_socket_directories": ""} {
			want(t, server.URL(), "SHOW "+setting, value)
		}
	})
	t.Run("wants the password", func(t *testing.T) {
		u := must(url.Parse(server.URL()))
		u.User = url.UserPassword("postgres", "wrong")
		if _, err := ask(t, u.String(), "SELECT 'in'"); err == nil || !strings.Contains(err.Error(), "28P01") {
			t.Errorf("a wrong password gave %v", err)
		}
	})
	t.Run("gives each service its own role and no right to create", func(t *testing.T) {
		for role, creates := range map[postgres.Role]string{postgres.Owner: "true", postgres.Catalog: "false", postgres.Policy: "false"} {
			want(t, db.URL(role), "SELECT current_user || ' ' || has_database_privilege(current_database(), 'CREATE') || ' ' || current_setting('is_superuser')",
				"lumen_"+string(role)+" "+creates+" off")
		}
	})
	t.Run("keeps a commit through a crash", func(t *testing.T) {
		conn := must(pgx.Connect(t.Context(), db.SuperuserURL()))
		must(conn.Exec(t.Context(), "CREATE TABLE kept AS SELECT 'yes' AS word"))
		conn.Close(t.Context())
		if err := server.Crash(); err != nil {
			t.Fatal(err)
		}
		if err := server.Restart(t.Context()); err != nil {
			t.Fatal(err)
		}
		want(t, must(server.Database(t.Context(), secret)).SuperuserURL(), "SELECT word FROM kept", "yes")
		if log := must(os.ReadFile(server.LogFile())); !bytes.Contains(log, []byte("automatic recovery in progress")) {
			t.Errorf("the crash needed no recovery:\n%s", log)
		}
	})
	t.Run("can be shared by its URL", func(t *testing.T) {
		u := must(url.Parse(server.URL()))
		password, _ := u.User.Password()
		u.User, u.RawQuery = nil, "sslmode=disable&user=postgres&dbname=postgres&password="+password
		guest := must(postgres.Start(t.Context(), postgres.Config{URL: u.String()}))
		other := must(guest.Database(t.Context(), postgres.NewSecret()))
		want(t, other.URL(postgres.Policy), "SELECT current_user || ' ' || current_database()", "lumen_policy "+other.Name)
		if err := other.Drop(t.Context()); err != nil {
			t.Error(err)
		}
		if err := guest.Stop(); err != nil {
			t.Error(err)
		}
		want(t, db.URL(postgres.Policy), "SELECT count(*)::text FROM pg_roles WHERE rolname LIKE '"+other.Name+"%'", "0")
	})
}

func TestAMalformedURLIsRefusedWithoutEchoingIt(t *testing.T) {
	_, err := postgres.Start(t.Context(), postgres.Config{URL: "host=db password=hunter2"})
	if err == nil || !strings.Contains(err.Error(), "postgres://USER") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

// mirror serves the machine's binaries, packed as the Maven repository packs its own.
func mirror(t *testing.T) (address string, downloads *atomic.Int32) {
	bin, ok := postgres.Installed()
	if !ok || !strings.HasPrefix(bin, "/usr/lib/postgresql/") {
		t.Skip("the mirror is built from Debian's PostgreSQL, which is not installed")
	}
	pack := exec.Command("tar", "-chJf", "-", "-C", filepath.Dir(bin), "bin/initdb", "bin/postgres", "bin/pg_ctl", "lib/dict_snowball.so", "lib/plpgsql.so")
	pack.Env = append(os.Environ(), "XZ_OPT=-0")
	var jar bytes.Buffer
	w := zip.NewWriter(&jar)
	must(must(w.CreateHeader(&zip.FileHeader{Name: "postgres.txz"})).Write(must(pack.Output())))
	w.Close()

	downloads = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, ".jar") {
			http.NotFound(w, r)
			return
		}
		downloads.Add(1)
		_, _ = w.Write(jar.Bytes())
	}))
	t.Cleanup(server.Close)
	return server.URL, downloads
}

func TestDownloadedBinariesRunAndAreFetchedOnce(t *testing.T) {
	t.Parallel()
	address, downloads := mirror(t)
	// Under root, the server's account must be able to walk to the cache.
	cache := must(os.MkdirTemp("", "lumen-cache-"))
	t.Cleanup(func() { os.RemoveAll(cache) })
	if err := os.Chmod(cache, 0o755); err != nil {
		t.Fatal(err)
	}
	download := postgres.Download{Mirror: address, Cache: cache}
	bin := must(download.Binaries())
	if again := must(download.Binaries()); again != bin || !strings.HasPrefix(bin, cache) || downloads.Load() != 1 {
		t.Errorf("got %s, then %s, in %d downloads", bin, again, downloads.Load())
	}
	want(t, start(t, postgres.Config{Dir: t.TempDir(), Bin: bin}).URL(), "SELECT setting FROM pg_config WHERE name = 'BINDIR'", bin)
}

func TestAFailedDownloadNamesTheCureAndLeavesNothing(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	cache := t.TempDir()
	_, err := postgres.Download{Mirror: server.URL, Cache: cache}.Binaries()
	if err == nil || !strings.Contains(err.Error(), postgres.URLVariable) {
		t.Errorf("got %v", err)
	}
	if left := must(os.ReadDir(cache)); len(left) > 0 {
		t.Errorf("the cache holds %v", left)
	}
}
