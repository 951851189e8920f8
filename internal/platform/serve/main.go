package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/platform/buildinfo"
)

// Program is a service's command line.
type Program struct {
	// Name is the binary's, such as "lumen-policy".
	Name string
	// Summary is an optional line for --help.
	Summary string
	Bind    func(*pflag.FlagSet)
	// Run's context ends at the first SIGTERM or SIGINT.
	Run         func(context.Context) error
	Subcommands []Subcommand
}

// Subcommand is a job that a service's binary does in place of serving.
type Subcommand = Program

// Exit codes.
const (
	exitFailure = 1
	exitUsage   = 2
)

// Main runs p and exits. A second signal ends the process at once.
func Main(p Program) {
	// The ballast is never touched, so it is not resident. The collector counts it as live, and so lets that much more
	// garbage gather: a service's own heap is so small that it would otherwise be collected every few dozen calls.
	ballast := make([]byte, 16<<20)
	log.SetOutput(withoutAnswers{os.Stderr})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	code := p.execute(ctx, os.Args[1:], os.Getenv, os.Stdout, os.Stderr)
	runtime.KeepAlive(ballast)
	os.Exit(code)
}

func (p Program) execute(ctx context.Context, args []string, getenv func(string) string, stdout, stderr io.Writer) int {
	for _, sub := range p.Subcommands {
		if len(args) > 0 && args[0] == sub.Name {
			sub.Name = p.Name + " " + sub.Name
			return sub.execute(ctx, args[1:], getenv, stdout, stderr)
		}
	}
	flags := pflag.NewFlagSet(p.Name, pflag.ContinueOnError)
	flags.Usage = func() {}
	p.Bind(flags)
	version := flags.Bool("version", false, "print the release and exit")

	err := flags.Parse(args)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		p.usage(stdout, flags)
		return 0
	case *version:
		fmt.Fprintln(stdout, p.Name, buildinfo.Version())
		return 0
	case err == nil && flags.NArg() > 0:
		err = errors.New("it takes no arguments, and a command goes before its flags")
	case err == nil:
		err = fromEnvironment(flags, getenv)
	}
	if err != nil {
		fmt.Fprintf(stderr, "%s: %v; see %s --help\n", p.Name, err, p.Name)
		return exitUsage
	}
	if err := p.Run(ctx); err != nil {
		fmt.Fprintf(stderr, "%s: %v\n", p.Name, err)
		return exitFailure
	}
	return 0
}

// Variable names the environment variable that stands in for a flag.
func Variable(flag string) string {
	return "LUMEN_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// fromEnvironment gives each flag that was not set its LUMEN_ variable.
func fromEnvironment(flags *pflag.FlagSet, getenv func(string) string) error {
	var errs []error
	flags.VisitAll(func(f *pflag.Flag) {
		name := Variable(f.Name)
		value := getenv(name)
		if f.Changed || f.Name == "version" || value == "" {
			return
		}
		values := []string{value}
		if f.Value.Type() == "stringArray" {
			values = strings.Split(value, ",")
		}
		for _, v := range values {
			if err := flags.Set(f.Name, v); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return errors.Join(errs...)
}

func (p Program) usage(w io.Writer, flags *pflag.FlagSet) {
	if p.Summary != "" {
		fmt.Fprintf(w, "%s\n\n", p.Summary)
	}
	fmt.Fprintf(w, "Usage:\n  %s [flags]\n", p.Name)
	for _, sub := range p.Subcommands {
		fmt.Fprintf(w, "  %s %s [flags]   %s\n", p.Name, sub.Name, sub.Summary)
	}
	fmt.Fprintf(w, "\nFlags:\n%s\nA flag that is not given is read from the environment: --some-flag from LUMEN_SOME_FLAG.\n", flags.FlagUsages())
}
