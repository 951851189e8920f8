package reviewcmd

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/printable"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
)

const versionHelp = `VERSION is a version digest, the start of one, or an extension's name, which stands
for its newest import.`

func listVersions(ctx context.Context, a *app.App, workspace, extension string, limit int) ([]*catalogv1.VersionSummary, bool, error) {
	return app.Collect(limit, func(token string) (*catalogv1.ListVersionsResponse, error) {
		return a.Catalog().ListVersions(ctx, &catalogv1.ListVersionsRequest{Workspace: workspace, Extension: extension, PageSize: app.PageSize, PageToken: token})
	}, (*catalogv1.ListVersionsResponse).GetVersions)
}

// FindVersion returns the whole digest that a person means. Only commands that
// read use it: one that grants takes the whole digest that was reviewed.
func FindVersion(ctx context.Context, a *app.App, workspace, name string) (string, error) {
	if sum, err := digest.Parse(name); err == nil {
		return sum.String(), nil
	}
	if name == tool.GitHubExtension {
		return "", app.Usagef("github is built in, so it is not in the catalog; see it with `lumen preview github`")
	}
	byDigest := strings.HasPrefix(name, "sha256:")
	if !byDigest && tool.CheckSourceName(name) != nil {
		return "", app.Usagef("%q is neither a digest, which starts with sha256:, nor an extension's name; `lumen catalog list` shows both", name)
	}
	extension, limit := name, 1
	if byDigest {
		extension, limit = "", 0
	}
	versions, _, err := listVersions(ctx, a, workspace, extension, limit)
	if err != nil {
		return "", err
	}
	var found []string
	for _, v := range versions {
		if !byDigest || strings.HasPrefix(v.GetVersionDigest(), strings.ToLower(name)) {
			found = append(found, v.GetVersionDigest())
		}
	}
	switch len(found) {
	case 0:
		return "", fault.NotFound("the catalog has no version %s that you may see; `lumen catalog list` shows those it has", name)
	case 1:
		return found[0], nil
	}
	return "", app.Usagef("%d versions start with %s; give more of the digest", len(found), name)
}

func getVersion(ctx context.Context, a *app.App, name string) (*catalogv1.Version, error) {
	sum, err := FindVersion(ctx, a, a.Scope(), name)
	if err != nil {
		return nil, err
	}
	reply, err := a.Catalog().GetVersion(ctx, &catalogv1.GetVersionRequest{Workspace: a.Scope(), VersionDigest: sum})
	return reply.GetVersion(), err
}

func catalogList(a *app.App) *cobra.Command {
	var extension string
	var limit int
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List versions, newest first",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			versions, more, err := listVersions(cmd.Context(), a, a.Scope(), extension, limit)
			if err != nil {
				return err
			}
			err = app.Listing[*catalogv1.VersionSummary]{
				Key: "versions", Items: versions, Truncated: more,
				None:    "No versions. An operator adds one with `lumen import-agent-plugin` or `lumen import-openapi`.",
				Headers: []string{"EXTENSION", "VERSION", "REVISION", "STATUS", "SKILLS", "TOOLS", "IMPORTED", "HOSTS"},
				Row: func(v *catalogv1.VersionSummary) []string {
					return []string{v.GetExtension(), render.Short(v.GetVersionDigest()), v.GetSourceRevision(), render.Enum(v.GetStatus()),
						render.Number(v.GetSkillCount()), render.Number(v.GetToolCount()), render.Time(v.GetImportTime()), strings.Join(v.GetHosts(), ",")}
				},
			}.Print(a)
			if len(versions) > 0 {
				a.Next("inspect a version", a.InScope("catalog", "show", versions[0].GetVersionDigest())...)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&extension, "extension", "", "only this extension")
	app.LimitFlag(cmd, &limit, 100)
	return cmd
}

func catalogCat(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "cat VERSION FILE|TOOL",
		Short: "Print a kept file, or a tool's definition",
		Long: `Prints a kept file, named by its digest or as SKILL/PATH, or a tool's definition,
named by its digest or its ID. On a terminal, hidden characters are shown as
escapes. Into a pipe or a file, a kept file's exact bytes are written.

` + versionHelp,
		Example: "  lumen catalog cat docs search/SKILL.md\n  lumen catalog cat docs docs/main/search",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			version, err := getVersion(cmd.Context(), a, args[0])
			if err != nil {
				return err
			}
			found, err := findText(version, args[1])
			if err != nil {
				return err
			}
			source := render.Source{App: a, Workspace: a.Scope(), Version: version.GetSummary().GetVersionDigest()}
			if found.toolID != "" {
				definition, err := source.Tool(cmd.Context(), found.toolID, found.digest)
				if err != nil {
					return err
				}
				return a.Print(&catalogv1.GetToolResponse{Definition: definition}, func() {
					fmt.Fprint(a.Out, printable.Block(render.Definition(definition)))
				})
			}
			files, err := source.Files(cmd.Context(), []string{found.digest})
			if err != nil {
				return err
			}
			content := files[found.digest]
			if a.JSON {
				return a.PrintJSON(&catalogv1.ReadFilesResponse{Digest: found.digest, Content: []byte(content)})
			}
			if a.OnTerminal() {
				content = printable.Block(content)
			}
			_, err = io.WriteString(a.Out, content)
			return err
		},
	}
}

// text is a kept file or, with an ID, a tool's definition.
type text struct{ digest, toolID string }

func findText(version *catalogv1.Version, name string) (text, error) {
	found := map[string]text{}
	offer := func(itsName string, t text) {
		if name == itsName || strings.HasPrefix(name, "sha256:") && strings.HasPrefix(t.digest, strings.ToLower(name)) {
			found[t.digest] = t
		}
	}
	for _, skill := range version.GetSkills() {
		for _, file := range skill.GetFiles() {
			offer(skill.GetName()+"/"+file.GetPath(), text{digest: file.GetDigest()})
		}
	}
	for _, t := range version.GetTools() {
		offer(t.GetId(), text{t.GetDefinitionDigest(), t.GetId()})
	}
	if len(found) > 1 {
		return text{}, app.Usagef("%s fits %d files and tools; give the whole digest", name, len(found))
	}
	for _, t := range found {
		return t, nil
	}
	return text{}, fault.NotFound("the version has no file or tool %s; `lumen catalog show %s` lists them", name, version.GetSummary().GetVersionDigest())
}
