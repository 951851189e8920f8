// Package doctorcmd holds the command that diagnoses a deployment.
package doctorcmd

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/platform/access"
)

type options struct {
	accessFile string
	offline    bool
}

// Commands returns the package's top-level commands.
func Commands(a *app.App) []*cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check certificates, the access file and each replica, and say what to mend",
		Long: `Check this context's certificate and trust bundle, then every replica of each
service: that it answers, is who it should be, accepts this identity, is ready
(its database, its schema, the services it needs) and has the same access file
as the others. It names broken connections, dead webhook receivers, an unsealed
audit log, and replicas too old for the access file. The exit code is 1 if a
check fails; warnings leave it 0.`,
		Example: `  lumen doctor
  lumen doctor --access-file access.yaml             # is this the file in force?
  lumen doctor --access-file access.yaml --offline   # is it valid?`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.offline && o.accessFile == "" {
				return app.Usagef("--offline checks only an access file; name one with --access-file")
			}
			return show(a, examine(cmd.Context(), a, o))
		},
	}
	cmd.Flags().StringVar(&o.accessFile, "access-file", "", "also check this access `file`, and that it is the one in force")
	cmd.Flags().BoolVar(&o.offline, "offline", false, "check only --access-file: use no context and no network")
	return []*cobra.Command{cmd}
}

func examine(ctx context.Context, a *app.App, o options) []finding {
	var findings []finding
	var file *access.File
	if o.accessFile != "" {
		file, findings = checkAccessFile(o.accessFile)
	}
	if o.offline {
		return findings
	}
	chosen, err := a.Context()
	if err != nil {
		return append(findings, fail("context", "%v", err))
	}
	source, own := checkIdentity(chosen.Files(), time.Now())
	findings = append(findings, own...)
	if source == nil {
		return findings
	}
	replicas := visitAll(ctx, source, chosen)
	for _, r := range replicas {
		findings = append(findings, r.findings...)
	}
	return append(findings, compare(replicas, file)...)
}

func show(a *app.App, findings []finding) error {
	failures := 0
	for _, f := range findings {
		if f.Status == failed {
			failures++
		}
	}
	report := struct {
		OK     bool      `json:"ok"`
		Checks []finding `json:"checks"`
	}{failures == 0, findings}
	err := a.Print(report, func() {
		tones := map[status]app.Tone{passed: app.Good, warned: app.Notice, failed: app.Bad}
		for _, f := range findings {
			a.Printf("%s  %s: %s\n", a.Paint(tones[f.Status], fmt.Sprintf("%-4s", f.Status)), a.Paint(app.Strong, f.Subject), f.Detail)
		}
	})
	if err == nil && failures > 0 {
		err = app.Exit(app.ExitFailed, fmt.Errorf("%d of %d checks failed; each says what to mend", failures, len(findings)))
	}
	return err
}
