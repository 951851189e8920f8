package review

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/printable"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	parallelReads = 8
	filesPerRead  = 10_000
)

// Source reads the text of one version from the catalog, and checks it against
// the digest that it was asked for by.
type Source struct {
	Catalog   catalogv1.CatalogServiceClient
	Workspace string
	Version   string
}

// Files returns kept files by their digests.
func (s Source) Files(ctx context.Context, digests []string) (map[string]string, error) {
	files := map[string]string{}
	for chunk := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(digests))), filesPerRead) {
		stream, err := s.Catalog.ReadFiles(ctx, &catalogv1.ReadFilesRequest{Workspace: s.Workspace, VersionDigest: s.Version, FileDigests: chunk})
		if err != nil {
			return nil, err
		}
		for {
			file, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				return nil, err
			}
			files[digest.Bytes(file.GetContent()).String()] = string(file.GetContent())
		}
	}
	for _, sum := range digests {
		if _, ok := files[sum]; !ok {
			return nil, fmt.Errorf("the catalog sent no bytes that have the digest %s; do not install this version, and tell an operator", sum)
		}
	}
	return files, nil
}

// Tool returns a tool's definition.
func (s Source) Tool(ctx context.Context, id, definitionDigest string) (*corev1.ToolDefinition, error) {
	reply, err := s.Catalog.GetTool(ctx, &catalogv1.GetToolRequest{Workspace: s.Workspace, VersionDigest: s.Version, ToolId: id})
	if err != nil {
		return nil, err
	}
	if _, err := tool.Verified(reply.GetDefinition(), definitionDigest); err != nil {
		return nil, fmt.Errorf("tool %s: %w; do not enable it, and tell an operator", id, err)
	}
	return reply.GetDefinition(), nil
}

// Installed returns the definition of an installed tool. A built-in one is not in the catalog.
func (s Source) Installed(ctx context.Context, t *corev1.ToolSummary) (*corev1.ToolDefinition, error) {
	if t.GetKind() == corev1.ToolKind_TOOL_KIND_GITHUB {
		if builtIn, ok := tool.GitHubTools(t.GetHost())[t.GetId()]; ok {
			return builtIn.Proto(), nil
		}
	}
	return s.Tool(ctx, t.GetId(), t.GetDefinitionDigest())
}

// CalledTool returns the reviewed definition that a call is bound to.
func CalledTool(ctx context.Context, catalog catalogv1.CatalogServiceClient, op *corev1.Operation) (*corev1.ToolDefinition, error) {
	summary := &corev1.ToolSummary{Id: op.GetToolId(), Kind: op.GetKind(), Host: op.GetHost(), DefinitionDigest: op.GetDefinitionDigest()}
	return Source{catalog, op.GetWorkspace(), op.GetVersionDigest()}.Installed(ctx, summary)
}

// texts returns one side of each change, by digest.
func (s Source) texts(
	ctx context.Context, changes []*policyv1.CapabilityChange, side func(*policyv1.CapabilityChange) string,
) (map[string]string, error) {
	var files []string
	var tools []*policyv1.CapabilityChange
	for _, c := range changes {
		switch {
		case side(c) == "":
		case c.GetKind() == policyv1.CapabilityKind_CAPABILITY_KIND_FILE:
			files = append(files, side(c))
		default:
			tools = append(tools, c)
		}
	}
	texts, err := s.Files(ctx, files)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, c := range tools {
		group.Go(func() error {
			definition, err := s.Tool(ctx, c.GetName(), side(c))
			mu.Lock()
			defer mu.Unlock()
			texts[side(c)] = Definition(definition)
			return err
		})
	}
	return texts, group.Wait()
}

// Definition returns a tool's definition as lines that read and diff well. Its
// own text is indented, so it cannot pass for a label.
func Definition(d *corev1.ToolDefinition) string {
	var b strings.Builder
	field := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&b, "%s: %s\n", label, printable.Line(value))
		}
	}
	block := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&b, "%s:\n  %s\n", label, strings.ReplaceAll(text, "\n", "\n  "))
		}
	}
	field("endpoint", d.GetEndpoint())
	field("name", d.GetName())
	field("title", d.GetTitle())
	if d.GetNeedsCredential() {
		field("needs a credential", "yes")
	}
	block("description", d.GetDescription())
	block("input schema", JSONText(d.GetInputSchemaJson()))
	block("binding", JSONText(d.GetBindingJson()))
	return b.String()
}
