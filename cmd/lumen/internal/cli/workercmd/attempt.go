package workercmd

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/pkg/worker"
)

// capabilityFile is where `attempt start` leaves the capability for `call`.
func capabilityFile(id string) (string, error) {
	return stateFile("attempts", url.PathEscape(id)+".capability")
}

type startedAttempt struct {
	ID       string       `json:"attempt_id"`
	Budget   int64        `json:"budget"`
	Used     int64        `json:"calls_used"`
	Deadline time.Time    `json:"deadline"`
	Skills   string       `json:"skills_folder"`
	Tools    []frozenTool `json:"tools"`
}

type frozenTool struct {
	ID    string `json:"id"`
	Kind  string `json:"kind"`
	Title string `json:"title"`
}

func startCommand(a *app.App) *cobra.Command {
	var flags attemptFlags
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Freeze the workspace's enabled tools in an attempt, and start it",
		Long: `Freeze the workspace's enabled tools in an attempt, and start it.

The attempt's capability is never printed. It is kept for "lumen call" in a file
of mode 0600 beside the contexts file, until "lumen attempt end".`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.check(cmd.Flags()); err != nil {
				return err
			}
			return asWorker(a, terminalRetry, func(client *worker.Client) error {
				started, err := start(cmd.Context(), client, flags)
				if err != nil {
					return err
				}
				return a.Print(started, func() { showStarted(a, started) })
			})
		},
	}
	flags.bind(cmd.Flags())
	return cmd
}

func start(ctx context.Context, client *worker.Client, flags attemptFlags) (started startedAttempt, err error) {
	id := flags.resume
	if id == "" {
		if id, err = client.Compose(ctx, flags.options); err != nil {
			return started, err
		}
	}
	attempt, err := client.Resume(ctx, id)
	if err != nil {
		return started, err
	}
	if err := flags.materialize(ctx, attempt); err != nil {
		return started, err
	}
	if flags.skills != "" {
		started.Skills = filepath.Join(flags.skills, ".lumen", "skills")
	}
	file, err := capabilityFile(id)
	if err == nil {
		err = attempt.Share(file)
	}
	if err != nil {
		return started, err
	}
	status, err := attempt.Status(ctx)
	started.ID, started.Budget, started.Used, started.Deadline = id, status.Budget, status.CallsUsed, status.Deadline
	for _, t := range attempt.Tools() {
		started.Tools = append(started.Tools, frozenTool{ID: t.ID, Kind: t.Kind, Title: t.Title})
	}
	return started, err
}

func showStarted(a *app.App, started startedAttempt) {
	a.Printf("Started attempt %s.\n", a.Paint(app.Strong, started.ID))
	a.Fields("Calls left", strconv.FormatInt(started.Budget-started.Used, 10),
		"Deadline", started.Deadline.Format(time.RFC3339), "Skills", started.Skills)
	if len(started.Tools) == 0 {
		a.Printf("\nIt has no tools. A tool that is enabled later needs a new attempt.\n")
		a.NextForOthers("a reviewer sees what can be enabled", "tool", "list")
	} else {
		a.Heading("Tools")
		rows := make([][]string, len(started.Tools))
		for i, t := range started.Tools {
			rows[i] = []string{t.ID, t.Kind, t.Title}
		}
		a.Table([]string{"TOOL", "KIND", "TITLE"}, rows)
		a.Next("call a tool", a.InScope("call", started.Tools[0].ID, "--attempt", started.ID, "--arguments", "{}")...)
	}
	a.Next("when the work is done", a.InScope("attempt", "end", started.ID)...)
}

func endCommand(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "end ID",
		Short: "End an attempt; calls in flight may finish",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id := args[0]
			return asWorker(a, terminalRetry, func(client *worker.Client) error {
				if err := client.End(cmd.Context(), id); err != nil {
					return err
				}
				file, err := capabilityFile(id)
				if err == nil {
					err = os.Remove(file)
				}
				if err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
				return a.Print(map[string]string{"attempt_id": id}, func() {
					a.Printf("Attempt %s has ended.\n", id)
					a.Next("see its record", a.InScope("attempt", "show", id)...)
				})
			})
		},
	}
}
