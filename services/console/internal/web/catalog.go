package web

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

type catalogPage struct {
	*request
	Versions []*catalogv1.VersionSummary
	Next     string
}

func listVersions(r *request) error {
	found, err := r.catalog.ListVersions(r.ctx, &catalogv1.ListVersionsRequest{
		Workspace: r.Query("workspace"), Extension: r.Query("extension"), PageSize: pageSize, PageToken: r.Query("page"),
	})
	if err != nil {
		return err
	}
	return r.render("catalog", catalogPage{r, found.GetVersions(), found.GetNextPageToken()})
}

type versionPage struct {
	*request
	Version  *catalogv1.Version
	Findings []review.FindingGroup
}

func (r *request) version() (*catalogv1.Version, error) {
	reply, err := r.catalog.GetVersion(r.ctx, &catalogv1.GetVersionRequest{VersionDigest: r.http.PathValue("version")})
	return reply.GetVersion(), err
}

func (r *request) source() review.Source {
	return review.Source{Catalog: r.catalog, Version: r.http.PathValue("version")}
}

func showVersion(r *request) error {
	v, err := r.version()
	if err != nil {
		return err
	}
	return r.render("version", versionPage{r, v, review.GroupFindings(v.GetFindings())})
}

type toolPage struct {
	*request
	Version    *catalogv1.VersionSummary
	Tool       *corev1.ToolSummary
	Definition *corev1.ToolDefinition
	Advice     []string
}

func showTool(r *request) error {
	v, err := r.version()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(v.GetTools(), func(t *corev1.ToolSummary) bool { return t.GetId() == r.Query("id") })
	if i < 0 {
		return fault.NotFound("this version has no such tool")
	}
	summary := v.GetTools()[i]
	definition, err := r.source().Tool(r.ctx, summary.GetId(), summary.GetDefinitionDigest())
	if err != nil {
		return err
	}
	return r.render("tool", toolPage{r, v.GetSummary(), summary, definition, review.Warnings(summary, definition)})
}

type filePage struct {
	*request
	Version *catalogv1.VersionSummary
	File    *corev1.SkillFile
	Content string
}

func showFile(r *request) error {
	v, err := r.version()
	if err != nil {
		return err
	}
	for _, skill := range v.GetSkills() {
		for _, file := range skill.GetFiles() {
			if skill.GetName()+"/"+file.GetPath() != r.Query("path") {
				continue
			}
			contents, err := r.source().Files(r.ctx, []string{file.GetDigest()})
			if err != nil {
				return err
			}
			// A file that was saved with CRLF would have a mark on every line.
			content := strings.ReplaceAll(contents[file.GetDigest()], "\r\n", "\n")
			return r.render("file", filePage{r, v.GetSummary(), file, content})
		}
	}
	return fault.NotFound("this version keeps no such file")
}

// connections returns a workspace's connections, or none if apis does not answer.
func (r *request) connections(workspace string) []*apisv1.Connection {
	if r.apis == nil {
		return nil
	}
	ctx, cancel := r.aside()
	defer cancel()
	reply, _ := r.apis.ListConnections(ctx, &apisv1.ListConnectionsRequest{Workspace: workspace})
	return reply.GetConnections()
}

// pageOf returns the items of the page that the address names, and the next page's name if there is one.
func pageOf[T any](r *request, all []T, size int) (items []T, next string) {
	first, _ := strconv.Atoi(r.Query("page"))
	first = min(max(first, 0), len(all))
	if first+size < len(all) {
		return all[first : first+size], strconv.Itoa(first + size)
	}
	return all[first:], ""
}
