// Package skillscmd is `lumen skills`, which runs in a sandbox that holds only a session's URL and token.
package skillscmd

import (
	"context"
	"fmt"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/platform/buildinfo"
	"github.com/lumen/lumen/pkg/digest"
	"github.com/lumen/lumen/pkg/worker"
)

// Limits on one pull.
const (
	maxFiles = 200_000
	maxBytes = 2 << 30
)

const (
	skillsExtension = "io.modelcontextprotocol/skills"
	listMethod      = "skills/list"
)

// Commands returns `lumen skills`.
func Commands(a *app.App) []*cobra.Command {
	var (
		g       gateway
		layouts []string
	)
	pull := &cobra.Command{
		Use:   "pull --url URL --token-file FILE DIR",
		Short: "Fetch a session's skills from the gateway into DIR/.lumen/skills",
		Long: `Fetch a session's skills from the gateway into DIR/.lumen/skills.

It needs no context and no certificate. Each file is checked against its frozen
digest, and the tree is replaced only when all have arrived.`,
		Example: "  lumen skills pull --url https://lumen.example.com/mcp --token-file token --skills-layout claude .",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return run(cmd.Context(), a, g, args[0], layouts)
		},
	}
	g.bind(pull)
	pull.Flags().StringSliceVar(&layouts, "skills-layout", nil, "also show the skills where this `agent` looks: claude, codex or agents")
	skills := &cobra.Command{Use: "skills", Short: "Get a session's skills, from within its sandbox"}
	skills.AddCommand(pull)
	return []*cobra.Command{skills}
}

// pulled is the JSON of skills pull.
type pulled struct {
	Directory string `json:"directory"`
	Skills    int    `json:"skills"`
	Files     int    `json:"files"`
	Bytes     int64  `json:"bytes"`
}

func run(ctx context.Context, a *app.App, g gateway, dir string, layoutNames []string) error {
	layouts, err := worker.ParseSkillsLayouts(layoutNames)
	if err != nil {
		return err
	}
	transport, err := g.transport()
	if err != nil {
		return err
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "lumen", Version: buildinfo.Version()}, nil)
	if err := mcp.AddSendingCustomMethod[*listParams, *listResult](client, listMethod); err != nil {
		return err
	}
	session, err := client.Connect(ctx, transport.mcp(), nil)
	if err != nil {
		return transport.explain(fmt.Errorf("%w; check that --url is the one that `lumen session open` printed", err))
	}
	defer session.Close()
	if offered := session.InitializeResult().Capabilities; offered == nil || offered.Extensions[skillsExtension] == nil {
		return app.Usagef("the server at --url offers no skills; give the URL that `lumen session open` printed")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	p := puller{session: session, pulled: pulled{Directory: filepath.Join(dir, ".lumen", "skills")}}
	if err := worker.WriteSkills(dir, p.files(ctx), layouts...); err != nil {
		return transport.explain(err)
	}
	return a.Print(p.pulled, func() { a.Printf("Pulled into %s. Skills: %d. Files: %d.\n", p.Directory, p.Skills, p.Files) })
}

type listParams struct {
	mcp.ParamsBase
	Cursor string `json:"cursor,omitempty"`
}

type listResult struct {
	mcp.ResultBase
	Skills     []listedSkill `json:"skills"`
	NextCursor string        `json:"nextCursor"`
}

type listedSkill struct {
	Resources []resource `json:"resources"`
}

type resource struct {
	URI    string `json:"uri"`
	Digest string `json:"digest"`
}

type puller struct {
	session *mcp.ClientSession
	pulled
}

// files reads every file of every skill, one at a time.
func (p *puller) files(ctx context.Context) iter.Seq2[worker.SkillFile, error] {
	return func(yield func(worker.SkillFile, error) bool) {
		resources, err := p.list(ctx)
		if err != nil {
			yield(worker.SkillFile{}, err)
		}
		for _, r := range resources {
			if !yield(p.read(ctx, r)) {
				return
			}
		}
	}
}

func (p *puller) list(ctx context.Context) ([]resource, error) {
	var resources []resource
	for params := (&listParams{}); ; {
		page, err := mcp.CallCustomMethod[*listParams, *listResult](ctx, p.session, listMethod, params)
		if err != nil {
			return nil, err
		}
		before := len(resources)
		for _, skill := range page.Skills {
			resources = append(resources, skill.Resources...)
		}
		switch p.Skills += len(page.Skills); {
		case len(resources) > maxFiles:
			return nil, fmt.Errorf("the session's skills have more than %d files; install fewer", maxFiles)
		case page.NextCursor == "":
			return resources, nil
		case len(resources) == before:
			return nil, fmt.Errorf("the server's %s goes on with an empty page; check that --url is a Lumen gateway", listMethod)
		}
		params = &listParams{Cursor: page.NextCursor}
	}
}

func (p *puller) read(ctx context.Context, r resource) (file worker.SkillFile, err error) {
	escaped, isSkill := strings.CutPrefix(r.URI, "skill://")
	if file.Path, err = url.PathUnescape(escaped); err == nil {
		file.Digest, err = digest.Parse(r.Digest)
	}
	if err != nil || !isSkill {
		return file, fmt.Errorf("the server lists %.200q, which is no skill's file with a digest", r.URI)
	}
	got, err := p.session.ReadResource(ctx, &mcp.ReadResourceParams{URI: r.URI})
	if err != nil {
		return file, err
	}
	if len(got.Contents) == 1 && got.Contents[0] != nil {
		file.Content = slices.Concat(got.Contents[0].Blob, []byte(got.Contents[0].Text))
	}
	if p.Files, p.Bytes = p.Files+1, p.Bytes+int64(len(file.Content)); p.Bytes > maxBytes {
		return file, fmt.Errorf("the session's skills take more than %d GiB; install fewer", maxBytes>>30)
	}
	return file, nil
}
