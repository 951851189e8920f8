package fleetcmd

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/fleet"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/reviewcmd"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/review"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// adder holds the flags of fleet add.
type adder struct {
	workspaces, patterns []string
	terms                tool.Terms
	maxCalls             int64
	ttl                  string

	standing []fleet.Standing
	// used has the patterns that have picked a tool.
	used map[string]bool
}

// addedEntry is one entry in the JSON of fleet add.
type addedEntry struct {
	Extension  string   `json:"extension"`
	Version    string   `json:"version"`
	Workspaces []string `json:"workspaces"`
	Tools      []string `json:"tools"`
	Dropped    []string `json:"dropped_tools"`
	offered    int
}

func add(a *app.App) *cobra.Command {
	d := adder{used: map[string]bool{}}
	cmd := &cobra.Command{
		Use:   "add FLEET_FILE VERSION... --workspaces NAMES",
		Short: "Add versions, and the tools that you pick, to a fleet file",
		Long: `Writes an entry for each version into a fleet file, which it makes if need be. Each
picked tool is spelt out with its host, so the file holds no pattern and says exactly
what a reviewer applies. Nothing else changes until the file is planned and applied.

An entry for the same extension and workspaces moves to the version and keeps its
tools, so run the command again to add tools on other terms, or to upgrade.

VERSION is a version digest, the start of one, an extension's name for its newest
import, or "github".`,
		Example: `  lumen fleet add fleet.yaml docs notes --workspaces payments,support --tool '*'
  lumen fleet add fleet.yaml billing -w payments --tool 'get*' --read-only --connection billing`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := d.check(a); err != nil {
				return err
			}
			entries, err := d.edit(cmd.Context(), a, args[0], args[1:])
			if err != nil {
				return err
			}
			return a.Print(struct {
				File    string       `json:"fleet_file"`
				Entries []addedEntry `json:"entries"`
			}{args[0], entries}, func() { printAdded(a, args[0], entries) })
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&d.workspaces, "workspaces", nil, "the workspaces that get the versions, separated by commas")
	flags.StringArrayVar(&d.patterns, "tool", nil, "a tool's ID or `name`, in which * stands for any text; repeatable")
	flags.BoolVar(&d.terms.ReadOnly, "read-only", false, "mark the picked tools read-only")
	flags.DurationVar(&d.terms.Timeout, "timeout", 0, "how long a call of a picked tool may take")
	flags.StringVar(&d.terms.Connection, "connection", "", "bind the picked tools to the connection of this `name`")
	flags.Int64Var(&d.maxCalls, "max-calls", 0, "give each picked tool a standing approval for this many calls")
	flags.StringVar(&d.ttl, "ttl", "", "how long that standing approval lasts, such as 30d")
	return cmd
}

func (d *adder) check(a *app.App) error {
	for i, name := range d.workspaces {
		d.workspaces[i] = strings.TrimSpace(name)
	}
	if a.Scope() != "" {
		d.workspaces = append(d.workspaces, a.Scope())
	}
	slices.Sort(d.workspaces)
	switch d.workspaces = slices.Compact(d.workspaces); {
	case len(d.workspaces) == 0 || slices.ContainsFunc(d.workspaces, func(name string) bool { return !access.IsName(name) }):
		return app.Usagef("--workspaces takes the names of one or more workspaces, such as payments,support")
	case len(d.patterns) == 0 && (d.terms != tool.Terms{} || d.ttl != ""):
		return app.Usagef("terms and standing approvals apply to the tools that are picked; pick some with --tool")
	case d.maxCalls == 0 && d.ttl == "":
		return nil
	}
	ttl, err := review.ParseDuration(d.ttl)
	if err != nil || d.maxCalls < 1 {
		return app.Usagef("a standing approval takes both --max-calls, from 1, and --ttl, such as 8h or 30d")
	}
	d.standing = []fleet.Standing{{MaxCalls: d.maxCalls, TTL: ttl}}
	return nil
}

// edit writes the file with every version added, or leaves it as it is.
func (d *adder) edit(ctx context.Context, a *app.App, path string, versions []string) (entries []addedEntry, err error) {
	text, err := app.ReadFile(path, fleet.MaxFileBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, app.Usagef("%v", err)
	}
	for _, name := range versions {
		addition, err := d.addition(ctx, a, name)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(entries, func(e addedEntry) bool { return e.Extension == addition.Extension }) {
			return nil, app.Usagef("two of the versions are of %s, and a workspace has one; keep one", addition.Extension)
		}
		added, err := fleet.Add(text, addition)
		if byHand, ok := errors.AsType[*fleet.NotEditableError](err); ok && !a.JSON {
			_, _ = a.Out.Write([]byte(byHand.Entry.Text())) // the App reports lost output
			return nil, app.Usagef("%s: %v; put in the entry above yourself", path, err)
		} else if err != nil {
			return nil, app.Usagef("%s: %v", path, err)
		}
		text = added.Text
		e := addedEntry{addition.Extension, addition.Version, added.Entry.Workspaces, nil, added.Dropped, len(addition.Hosts)}
		for _, t := range added.Entry.Tools {
			e.Tools = append(e.Tools, t.ID)
		}
		entries = append(entries, e)
	}
	if i := slices.IndexFunc(d.patterns, func(pattern string) bool { return !d.used[pattern] }); i >= 0 {
		return nil, app.Usagef("--tool %s picks no tool; `lumen catalog show VERSION` lists a version's tools", d.patterns[i])
	}
	return entries, replaceFile(path, text)
}

// replaceFile keeps the mode of a file that exists, and a link to it.
func replaceFile(path string, text []byte) error {
	info, err := os.Stat(path)
	if err != nil {
		return app.WriteFile(path, text, 0o644)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return app.WriteFile(path, text, info.Mode().Perm())
}

func (d *adder) addition(ctx context.Context, a *app.App, name string) (fleet.Addition, error) {
	install, tools, err := lookUp(ctx, a, d.workspaces[0], name)
	add := fleet.Addition{Entry: fleet.Entry{Install: install, Workspaces: d.workspaces}, Hosts: map[string]string{}}
	if err != nil {
		return add, err
	}
	picks := d.picker()
	for _, t := range tools {
		id := t.GetId()
		if add.Hosts[id] = t.GetHost(); !picks(id) {
			continue
		}
		kind := tool.KindOf(t.GetKind())
		switch err := d.terms.Check(kind, id); {
		case err != nil:
			return add, err
		case t.GetNeedsCredential() && d.terms.Connection == "":
			return add, tool.NeedsConnection(id, "needs a credential")
		case d.standing != nil && !tool.TraitsOf(kind, id, false).TakesStanding():
			return add, app.Usagef("%s takes no standing approval; add it without --max-calls and --ttl", id)
		}
		add.Tools = append(add.Tools, fleet.Tool{ID: id, Host: t.GetHost(), Terms: d.terms, Standing: d.standing})
	}
	return add, nil
}

// picker returns a test of whether a pattern fits a tool's whole ID, or its name alone.
func (d *adder) picker() func(id string) bool {
	compiled := make([]*regexp.Regexp, len(d.patterns))
	for i, pattern := range d.patterns {
		quoted := regexp.QuoteMeta(strings.ToValidUTF8(pattern, "\ufffd"))
		compiled[i] = regexp.MustCompile(`(?s)^` + strings.ReplaceAll(quoted, `\*`, `.*`) + `$`)
	}
	return func(id string) (picked bool) {
		for i, pattern := range d.patterns {
			// Only a pattern that names the extension goes by the ID, or get* would pick all of an extension "getter".
			whole := strings.Contains(pattern, "/") || strings.HasPrefix(pattern, tool.GitHubExtension+".")
			if compiled[i].MatchString(tool.Name(id)) || whole && compiled[i].MatchString(id) {
				picked, d.used[pattern] = true, true
			}
		}
		return picked
	}
}

// lookUp returns the version that a person means, as a workspace sees it, and its tools.
func lookUp(ctx context.Context, a *app.App, workspace, name string) (fleet.Install, []*corev1.ToolSummary, error) {
	if name == tool.GitHubExtension {
		preview, err := a.Preview(ctx, workspace, name)
		return fleet.Install{Extension: name, Version: name}, preview.GetTools(), err
	}
	sum, err := reviewcmd.FindVersion(ctx, a, workspace, name)
	if err != nil {
		return fleet.Install{}, nil, err
	}
	reply, err := a.Catalog().GetVersion(ctx, &catalogv1.GetVersionRequest{Workspace: workspace, VersionDigest: sum})
	summary := reply.GetVersion().GetSummary()
	if summary.GetStatus() != catalogv1.VersionStatus_VERSION_STATUS_REVIEWABLE {
		err = cmp.Or(err, app.Usagef("%s is quarantined, so it cannot be installed; `lumen catalog show` says why", name))
	}
	return fleet.Install{Extension: summary.GetExtension(), Version: sum}, reply.GetVersion().GetTools(), err
}

func printAdded(a *app.App, path string, entries []addedEntry) {
	a.Printf("Wrote %s, for %s.\n\n", path, strings.Join(entries[0].Workspaces, ", "))
	var rows [][]string
	for _, e := range entries {
		rows = append(rows, []string{e.Extension, render.Short(e.Version), render.Number(len(e.Tools)) + " of " + render.Number(e.offered)})
		for _, id := range e.Dropped {
			a.Warnf("warning: %s is out of the file, as this version lacks it or has it at another host", id)
		}
	}
	a.Table([]string{"EXTENSION", "VERSION", "TOOLS"}, rows)
	a.Next("see what it would change", "plan", path)
}
