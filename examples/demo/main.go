// Command demo walks the examples through Lumen with the real CLI. It prints
// each command and its answer, and exits with 1 if any is not what it should be.
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/lumen/lumen/internal/dev/localstack"
	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/dev/localstack/postgres"
)

func main() {
	bin := flag.String("bin", "bin", "the folder of lumen and the services")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx, *bin)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}

// failure ends the demo from any depth, so that the tour reads as a script.
type failure struct{ error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func must[T any](value T, err error) T {
	if err != nil {
		fail("%w", err)
	}
	return value
}

func run(ctx context.Context, bin string) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case failure:
			err = p
		default:
			panic(p)
		}
	}()
	d := &demo{
		ctx: ctx, lumen: must(filepath.Abs(filepath.Join(bin, "lumen"))), dir: must(os.MkdirTemp("", "lumen-demo-")),
		colour: term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "",
	}
	defer os.RemoveAll(d.dir)
	d.upstreams = startUpstreams()
	defer d.close()

	d.chapter("Start", `This runs Lumen's seven services and a PostgreSQL, as "lumen dev" does, with an MCP
server, two HTTP APIs and a stand-in for GitHub. All of it is on loopback. The prompt
of each command below shows whose certificate it uses.`)
	defer d.dropDatabase()
	defer d.startLumen()()
	d.tour()
	return nil
}

// startLumen returns once the stack is ready, with the function that stops it.
func (d *demo) startLumen() (stop func()) {
	web := d.web.Listener.Addr().String()
	d.write("billing.key", []byte(d.billingKey+"\n"))
	cmd := exec.Command(d.lumen, "dev", "--json", "--dir", filepath.Join(d.dir, "stack"), "--workspaces", "support",
		"--dev-route", deskHost+"="+web, "--dev-route", statusHost+"="+web, "--dev-route-ca", d.write("web-ca.pem", d.ca.CertPEM()),
		"--allow-host", statusHost,
		"--dev-route", billingHost+"="+web, "--connections-file", d.write("connections.yaml", []byte(connections)),
		"--github-base-url", d.github.URL(), "--github-ca-file", d.write("github-ca.pem", d.github.CA()),
		"--github-credential-file", d.write("github-credential.yaml", d.github.AppCredential()),
		"--github-allowlist-file", d.write("github-allowlist.yaml", []byte("repositories: [{name: "+repository+", workspaces: [support]}]")),
		// The tour shows the worker's own retry finding the comment.
		"--service-flag", "github:--reconcile-interval=0")
	cmd.Env = append(d.environment(), postgres.URLVariable+"="+os.Getenv(postgres.URLVariable))
	ready := must(cmd.StdoutPipe())
	var complaints strings.Builder
	cmd.Stderr = &complaints
	dev := must(child.Start(cmd, syscall.SIGTERM))
	stop = func() { _ = dev.Stop(syscall.SIGTERM, time.Minute) }
	defer context.AfterFunc(d.ctx, stop)()
	if !bufio.NewScanner(ready).Scan() {
		err := dev.Wait()
		fail("lumen dev did not start (%w):\n%s", err, complaints.String())
	}
	return stop
}

// dropDatabase tidies the user's own server; a local one goes with its folder.
func (d *demo) dropDatabase() {
	url := os.Getenv(postgres.URLVariable)
	secret, err := os.ReadFile(filepath.Join(d.dir, "stack", localstack.SecretFile))
	if url != "" && err == nil {
		ctx := context.Background()
		server := must(postgres.Start(ctx, postgres.Config{URL: url}))
		must(0, must(server.Database(ctx, postgres.Secret(secret))).Drop(ctx))
	}
}

func (d *demo) environment() []string {
	return append(child.Environ(), "LUMEN_CONFIG="+filepath.Join(d.dir, "contexts.yaml"))
}

func (d *demo) write(name string, data []byte) string {
	path := filepath.Join(d.dir, name)
	must(0, os.WriteFile(path, data, 0o600))
	return path
}
