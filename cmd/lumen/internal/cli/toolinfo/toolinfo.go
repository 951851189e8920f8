// Package toolinfo works out what a reviewer should know of tools before
// enabling them: what Lumen cannot check or keep safe, and how large they are.
package toolinfo

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/call/toolrule"
	"github.com/lumen/lumen/internal/review"
	"github.com/lumen/lumen/internal/review/advice"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const parallelReads = 8

// Info is what a tool's definition shows.
type Info struct {
	Bytes      int64
	unenforced []string
	// route is the definition less its schema, which can be large.
	route *corev1.ToolDefinition
}

// Size returns a definition's size, as policy counts it.
func Size(definition *corev1.ToolDefinition) int64 { return int64(proto.Size(definition)) }

// Of returns what a definition shows.
func Of(definition *corev1.ToolDefinition) Info {
	return Info{
		Bytes:      Size(definition),
		unenforced: toolrule.Unenforced(tool.DefinitionOf(definition)),
		route:      &corev1.ToolDefinition{Endpoint: definition.GetEndpoint(), BindingJson: definition.GetBindingJson()},
	}
}

// Warnings returns what to know before the tool is enabled on some terms.
func (i Info) Warnings(id string, terms tool.Terms, connections Connections) (warnings []Warning) {
	for _, sentence := range i.unenforced {
		warnings = append(warnings, Warning{id, "not enforced: " + sentence})
	}
	for _, sentence := range i.CredentialWarnings(terms, connections) {
		warnings = append(warnings, Warning{id, sentence})
	}
	return warnings
}

// CredentialWarnings returns those of the warnings that are about the tool's credential.
func (i Info) CredentialWarnings(terms tool.Terms, connections Connections) []string {
	if terms.Connection == "" {
		if places := advice.CredentialParameters(i.route); len(places) > 0 {
			return []string{advice.CredentialWarning(places)}
		}
		return nil
	}
	listed, err := connections()
	if err != nil {
		return []string{"connection " + terms.Connection + " could not be checked: " + app.Describe(err).Message}
	}
	return advice.BindingWarnings(i.route, terms.Connection, listed)
}

// Reader reads each definition once, however many workspaces have it. It is safe for concurrent use.
type Reader struct {
	mu       sync.Mutex
	byDigest map[string]func() (Info, error)
}

// Read returns what the definitions of some tools of a version show, in the same order.
func (r *Reader) Read(ctx context.Context, source review.Source, tools []*corev1.ToolSummary) ([]Info, error) {
	infos := make([]Info, len(tools))
	var group errgroup.Group
	group.SetLimit(parallelReads)
	for i, t := range tools {
		group.Go(func() (err error) {
			infos[i], err = r.reading(ctx, source, t)()
			return err
		})
	}
	return infos, group.Wait()
}

func (r *Reader) reading(ctx context.Context, source review.Source, t *corev1.ToolSummary) func() (Info, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byDigest == nil {
		r.byDigest = map[string]func() (Info, error){}
	}
	if r.byDigest[t.GetDefinitionDigest()] == nil {
		r.byDigest[t.GetDefinitionDigest()] = sync.OnceValues(func() (Info, error) {
			definition, err := source.Installed(ctx, t)
			if err != nil {
				return Info{}, err
			}
			return Of(definition), nil
		})
	}
	return r.byDigest[t.GetDefinitionDigest()]
}

// Warning is one sentence about one tool. It may quote untrusted text.
type Warning struct {
	ToolID string `json:"tool_id"`
	Text   string `json:"text"`
}

// PrintWarnings prints each sentence once, with the tools that it is about.
func PrintWarnings(a *app.App, warnings []Warning) {
	if len(warnings) == 0 {
		return
	}
	a.Heading("Before you enable")
	var texts []string
	tools, seen := map[string][]string{}, map[Warning]bool{}
	for _, w := range warnings {
		if tools[w.Text] == nil {
			texts = append(texts, w.Text)
		}
		if !seen[w] {
			seen[w], tools[w.Text] = true, append(tools[w.Text], w.ToolID)
		}
	}
	for _, text := range texts {
		a.Printf("  %s\n", a.Paint(app.Notice, text))
		for _, id := range tools[text] {
			a.Printf("    in %s\n", id)
		}
	}
}
