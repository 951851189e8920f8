// Package workercmd holds the commands that act as a worker.
package workercmd

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/worker"
)

// Commands returns the package's top-level commands.
func Commands(a *app.App) []*cobra.Command {
	attempt := &cobra.Command{Use: "attempt", Short: "Start, end and inspect runs of an agent"}
	attempt.AddCommand(startCommand(a), endCommand(a))
	return []*cobra.Command{attempt, callCommand(a), mcpCommand(a)}
}

// A person at a terminal would rather hear of an outage than wait it out.
const terminalRetry = 5 * time.Second

// asWorker runs with a client of the chosen context, and turns the SDK's errors
// into the CLI's.
func asWorker(a *app.App, retryFor time.Duration, run func(*worker.Client) error) error {
	chosen, err := a.Context()
	if err != nil {
		return err
	}
	workspace, err := a.Workspace()
	if err != nil {
		return err
	}
	if chosen.Policy.Address == "" {
		return app.Usagef("context %q has no address for the policy service; add one with `lumen context set`", chosen.Name)
	}
	cache, err := stateFile("skills")
	if err != nil {
		return err
	}
	client, err := worker.New(worker.Config{
		Cert: chosen.Cert, Key: chosen.Key, Bundle: chosen.Bundle, Workspace: workspace,
		Policy: worker.Service(chosen.Policy), Catalog: worker.Service(chosen.Catalog),
		Egress: worker.Service(chosen.Egress), GitHub: worker.Service(chosen.GitHub),
		SkillCache: cache, RetryFor: retryFor,
	})
	if err != nil {
		return fmt.Errorf("context %q: %w", chosen.Name, err)
	}
	defer client.Close()
	return explain(run(client))
}

func explain(err error) error {
	e, ok := errors.AsType[*worker.Error](err)
	if !ok {
		return err
	}
	failure := fault.New(e.Reason, "%s", e.Message)
	switch {
	case e.Outcome == worker.ErrPending, e.Outcome == worker.ErrAmbiguous:
		return app.Exit(app.ExitPending, failure)
	case e.Outcome == worker.ErrFailed:
		return app.Exit(app.ExitFailed, failure)
	case e.Operation != nil:
		return app.Exit(app.ExitRefused, failure)
	}
	return failure
}

// stateFile names a file beside the contexts file, where the keys are too.
func stateFile(names ...string) (string, error) {
	config, err := app.ConfigPath()
	return filepath.Join(filepath.Dir(config), filepath.Join(names...)), err
}

// attemptFlags are shared by the commands that start an attempt.
type attemptFlags struct {
	options worker.Options
	resume  string
	skills  string
}

func (f *attemptFlags) bind(fs *pflag.FlagSet) {
	fs.Int64Var(&f.options.Budget, "budget", 100, "how many calls the attempt may send")
	fs.DurationVar(&f.options.Timeout, "timeout", time.Hour, "how long until the attempt's deadline")
	fs.StringVar(&f.options.OnBehalfOf, "on-behalf-of", "", "whom the attempt serves, for reviewers and auditors")
	fs.StringVar(&f.options.Task, "task", "", "what the attempt is for, for reviewers and auditors")
	fs.BoolVar(&f.options.Planning, "planning", false, "freeze no tool but github.read_issue")
	fs.StringVar(&f.resume, "resume", "", "start the attempt with this `ID` again, with what is left of its budget and time")
	fs.StringVar(&f.skills, "skills", "", "write the installed skills to .lumen/skills in this `folder`")
}

// check refuses what would otherwise be ignored, or fail after the start.
func (f *attemptFlags) check(fs *pflag.FlagSet) error {
	if f.options.Budget <= 0 || f.options.Timeout <= 0 {
		return app.Usagef("--budget and --timeout must be above zero")
	}
	for _, name := range []string{"budget", "timeout", "on-behalf-of", "task", "planning"} {
		if f.resume != "" && fs.Changed(name) {
			return app.Usagef("a resumed attempt keeps what it was composed with; leave out --%s or --resume", name)
		}
	}
	if info, err := os.Stat(f.skills); f.skills != "" && (err != nil || !info.IsDir()) {
		return app.Usagef("--skills %s is not a folder; name the one that the agent works in", f.skills)
	}
	return nil
}
