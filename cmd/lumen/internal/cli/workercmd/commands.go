// Package workercmd holds the commands that act as a worker.
package workercmd

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/worker"
)

// Commands returns the package's top-level commands.
func Commands(a *app.App) []*cobra.Command {
	attempt := &cobra.Command{Use: "attempt", Short: "Start, end and inspect runs of an agent"}
	attempt.AddCommand(startCommand(a), endCommand(a))
	return []*cobra.Command{attempt, callCommand(a), mcpCommand(a), sessionCommand(a)}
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
		Egress: worker.Service(chosen.Egress), GitHub: worker.Service(chosen.GitHub), APIs: worker.Service(chosen.APIs),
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
