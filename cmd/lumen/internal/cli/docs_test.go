package cli

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/fleet"
)

func page(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../../../docs", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func commands() *cobra.Command {
	root := newRoot(app.New(nil, io.Discard, io.Discard))
	root.InitDefaultCompletionCmd()
	return root
}

func TestTheManualListsEveryCommand(t *testing.T) {
	manual := page(t, "cli.md")
	walk(commands(), func(cmd *cobra.Command) {
		name := strings.TrimPrefix(cmd.CommandPath(), "lumen ")
		if !cmd.HasSubCommands() && !strings.HasPrefix(name, "completion") && !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/cli.md leaves out `%s`", name)
		}
	})
}

func TestTheManualNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	root := commands()
	mention := regexp.MustCompile("(?m)(?:^ *|`)lumen ([a-z][^`|\n]*)")
	flag := regexp.MustCompile(` --([a-z][a-z0-9-]*)`)
	for _, name := range []string{"cli.md", "approvals.md", "fleet.md", "runbook.md", "bridge.md", "worker.md"} {
		mentions := mention.FindAllStringSubmatch(page(t, name), -1)
		if len(mentions) == 0 {
			t.Errorf("%s names no command", name)
		}
		for _, m := range mentions {
			cmd, rest, err := root.Find(strings.Fields(m[1]))
			// A command such as audit runs by itself, with flags, and also has subcommands.
			runsAlone := err == nil && cmd.HasAvailableLocalFlags() && (len(rest) == 0 || strings.HasPrefix(rest[0], "-"))
			if err != nil || cmd.HasSubCommands() && !runsAlone {
				t.Errorf("%s: there is no command `lumen %s`", name, m[1])
				continue
			}
			for _, f := range flag.FindAllStringSubmatch(m[1], -1) {
				if cmd.Flag(f[1]) == nil {
					t.Errorf("%s: `%s` has no flag --%s", name, cmd.CommandPath(), f[1])
				}
			}
		}
	}
}

func TestTheManualsFleetFileIsValid(t *testing.T) {
	_, rest, _ := strings.Cut(page(t, "fleet.md"), "```yaml\n")
	sample, _, _ := strings.Cut(rest, "```")
	if file, err := fleet.Parse([]byte(sample)); err != nil || len(file["support"]) != 2 {
		t.Fatalf("it reads as %+v, %v", file, err)
	}
}
