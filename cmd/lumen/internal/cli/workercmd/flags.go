package workercmd

import (
	"context"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/call/mcpserver"
	"github.com/lumen/lumen/pkg/worker"
)

func bindOptions(fs *pflag.FlagSet, options *worker.Options) {
	fs.Int64Var(&options.Budget, "budget", 100, "how many calls the attempt may send")
	fs.DurationVar(&options.Timeout, "timeout", time.Hour, "how long until the attempt's deadline")
	fs.StringVar(&options.OnBehalfOf, "on-behalf-of", "", "whom the attempt serves, for reviewers and auditors")
	fs.StringVar(&options.Task, "task", "", "what the attempt is for, for reviewers and auditors")
	fs.BoolVar(&options.Planning, "planning", false, "freeze no tool but github.read_issue")
}

func checkOptions(options worker.Options) error {
	if options.Budget <= 0 || options.Timeout <= 0 {
		return app.Usagef("--budget and --timeout must be above zero")
	}
	return nil
}

// attemptFlags are shared by the commands that start an attempt on this machine.
type attemptFlags struct {
	options     worker.Options
	resume      string
	skills      string
	layoutNames []string
	layouts     []worker.SkillsLayout
}

func (f *attemptFlags) bind(fs *pflag.FlagSet) {
	bindOptions(fs, &f.options)
	fs.StringVar(&f.resume, "resume", "", "start the attempt with this `ID` again, with what is left of its budget and time")
	fs.StringVar(&f.skills, "skills", "", "write the installed skills to .lumen/skills in this `folder`")
	fs.StringSliceVar(&f.layoutNames, "skills-layout", nil, "also show the skills where this `agent` looks: claude, codex or agents")
}

// check refuses what would otherwise be ignored, or fail after the start.
func (f *attemptFlags) check(fs *pflag.FlagSet) (err error) {
	for _, name := range []string{"budget", "timeout", "on-behalf-of", "task", "planning"} {
		if f.resume != "" && fs.Changed(name) {
			return app.Usagef("a resumed attempt keeps what it was composed with; leave out --%s or --resume", name)
		}
	}
	if info, err := os.Stat(f.skills); f.skills != "" && (err != nil || !info.IsDir()) {
		return app.Usagef("--skills %s is not a folder; name the one that the agent works in", f.skills)
	}
	if f.layouts, err = worker.ParseSkillsLayouts(f.layoutNames); err != nil {
		return err
	}
	if len(f.layouts) > 0 && f.skills == "" {
		return app.Usagef("--skills-layout needs --skills, the folder that the agent works in")
	}
	return checkOptions(f.options)
}

func (f *attemptFlags) materialize(ctx context.Context, attempt *worker.Attempt) error {
	if f.skills == "" {
		return nil
	}
	return attempt.MaterializeFor(ctx, f.skills, f.layouts...)
}

// servingFlags say how an MCP client is served, by the bridge or by the gateway.
type servingFlags struct{ mcpserver.Options }

func (f *servingFlags) bind(fs *pflag.FlagSet, defaults mcpserver.Options) {
	fs.BoolVar(&f.Search, "search", false, "list three small tools that find, describe and call the others")
	fs.BoolVar(&f.ShortNames, "short-names", defaults.ShortNames, "list tool names of at most 48 characters, for clients that add a prefix")
	fs.DurationVar(&f.Wait, "wait", defaults.Wait, "answer a call within this time, as pending if need be; 0 waits for the outcome")
}

func (f *servingFlags) check() error {
	if f.Wait < 0 || f.Wait > time.Hour {
		return app.Usagef("--wait is %s; give from 0 to 1h, and less than the client's own time-out", f.Wait)
	}
	return nil
}
