// Command consoledemo runs Lumen with a made-up company's extensions, agents and
// history, all on loopback, and prints a way into the console for each role.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/platform/printable"
)

func main() {
	bin := flag.String("bin", "bin", "the folder of lumen and its services")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *bin)
	interrupted := ctx.Err() != nil
	if stop(); err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "The demo failed:", err)
		os.Exit(1)
	}
}

// demo keeps the first error, and does nothing after it, so that the story reads as a script.
type demo struct {
	ctx        context.Context
	lumen, dir string
	*upstreams
	err error
}

func (d *demo) check(err error) {
	if d.err == nil {
		d.err = err
	}
}

func run(ctx context.Context, bin string) (err error) {
	d := &demo{ctx: ctx}
	if d.lumen, err = filepath.Abs(filepath.Join(bin, "lumen")); err != nil {
		return err
	}
	if d.dir, err = os.MkdirTemp("", "lumen-console-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(d.dir)
	if d.upstreams, err = startUpstreams(); err != nil {
		return err
	}
	defer d.close()

	fmt.Println("Starting Lumen, and giving it a past…")
	dev, err := d.startLumen()
	if err != nil {
		return err
	}
	defer dev.Stop(syscall.SIGTERM, time.Minute) //nolint:errcheck // Its folder goes next.
	d.installExtensions()
	d.runAgents()

	again := make(chan struct{})
	go func() {
		for keyboard := bufio.NewScanner(os.Stdin); keyboard.Scan(); {
			again <- struct{}{}
		}
	}()
	for d.printLinks(); d.err == nil; d.printLinks() {
		select {
		case <-again:
		case <-ctx.Done():
			return nil
		case <-dev.Done():
			return fmt.Errorf("lumen dev has stopped: %w", dev.Wait())
		}
	}
	return d.err
}

// startLumen returns once `lumen dev` is ready.
func (d *demo) startLumen() (*child.Process, error) {
	args := []string{
		"dev", "--json", "--dir", filepath.Join(d.dir, "stack"), "--workspaces", "support,payments",
		"--dev-route-ca", d.write("web-ca.pem", d.ca.CertPEM()), "--allow-host", billingHost,
		"--connections-file", d.write("connections.yaml", file("connections.yaml")),
		"--github-base-url", d.github.URL(), "--github-ca-file", d.write("github-ca.pem", d.github.CA()),
		"--github-credential-file", d.write("github-credential.yaml", d.github.AppCredential()),
		"--github-allowlist-file",
		d.write("github-allowlist.yaml", []byte("repositories: [{name: "+repository+", workspaces: [support]}]")),
		// These leave the calls, and the lost comment, for a person to deal with.
		"--service-flag", "policy:--pending-ttl=4h", "--service-flag", "github:--reconcile-interval=0",
	}
	d.write("billing.token", []byte("not-a-real-token"))
	for _, host := range hosts {
		args = append(args, "--dev-route", host+"="+d.web.Listener.Addr().String())
	}
	cmd := exec.Command(d.lumen, args...)
	var complaint strings.Builder
	cmd.Env, cmd.Stderr = d.environment(), &complaint
	ready, err := cmd.StdoutPipe()
	if d.check(err); d.err != nil {
		return nil, d.err
	}
	dev, err := child.Start(cmd, syscall.SIGTERM)
	if err == nil && !bufio.NewScanner(ready).Scan() {
		err = dev.Wait()
		err = fmt.Errorf("lumen dev did not start: %w\n%s", err, complaint.String())
	}
	return dev, err
}

func (d *demo) contextsFile() string { return filepath.Join(d.dir, "contexts.yaml") }

func (d *demo) environment() []string {
	return append(child.Environ(), "LUMEN_CONFIG="+d.contextsFile())
}

func (d *demo) write(name string, data []byte) string {
	path := filepath.Join(d.dir, name)
	d.check(os.WriteFile(path, data, 0o600))
	return path
}

// answer is what the demo needs of the CLI's JSON.
type answer struct {
	URL     string `json:"url"`
	Version string `json:"version_digest"`
	Receipt struct {
		Version string `json:"version_digest"`
	} `json:"receipt"`
}

// cli runs the CLI in a role.
func (d *demo) cli(role string, args ...string) (a answer) {
	if d.err != nil {
		return a
	}
	cmd := exec.CommandContext(d.ctx, d.lumen, append([]string{"--context", "dev-" + role, "--json"}, args...)...)
	var complaint strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = d.dir, d.environment(), &complaint
	out, err := cmd.Output()
	if err != nil {
		d.check(fmt.Errorf("lumen %s: %w\n%s%s", strings.Join(args, " "), err, out, complaint.String()))
	}
	d.check(json.Unmarshal(out, &a))
	return a
}

func (d *demo) printLinks() {
	var lines string
	for _, role := range [][2]string{
		{"reviewer", "decides calls and reviews extensions"}, {"operator", "suspends and resumes"}, {"auditor", "reads everything"},
	} {
		lines += fmt.Sprintf("The %s %s:\n  %s\n", role[0], role[1], d.cli(role[0], "console", "open").URL)
	}
	if d.err == nil {
		fmt.Printf("\n%s\nEach link works once, within a minute. Enter prints new ones, and so does, in another terminal:\n"+
			"  LUMEN_CONFIG=%s %s --context dev-reviewer console open\nCtrl-C stops the demo and removes all of it.\n",
			lines, printable.ShellWord(d.contextsFile()), printable.ShellWord(d.lumen))
	}
}
