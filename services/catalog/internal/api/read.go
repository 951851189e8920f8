package api

import (
	"context"
	"math"
	"strconv"
	"strings"

	"connectrpc.com/connect"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/paging"
	"github.com/lumen/lumen/internal/review/openapiproto"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/catalog/internal/store"
)

const maxFilesRead = 20_000

// ListVersions returns one page of what the caller may see.
func (h *Handler) ListVersions(ctx context.Context, req *catalogv1.ListVersionsRequest) (*catalogv1.ListVersionsResponse, error) {
	scope, err := access.CallerOf(ctx).Scope(req.GetWorkspace())
	if err != nil {
		return nil, err
	}
	page, err := paging.Parse(req, 1)
	if err != nil {
		return nil, err
	}
	below := int64(math.MaxInt64)
	if page.After[0] != "" {
		if below, err = strconv.ParseInt(page.After[0], 10, 64); err != nil {
			return nil, fault.Invalid("page_token is not one that this listing gave; start again without it")
		}
	}
	if strings.ContainsRune(req.GetExtension(), 0) {
		return nil, fault.Invalid("extension holds a NUL; give a source name")
	}
	rows, err := h.store.List(ctx, scope, req.GetExtension(), below, page.Limit())
	if err != nil {
		return nil, err
	}
	response := &catalogv1.ListVersionsResponse{}
	rows, response.NextPageToken = paging.Cut(page, rows, func(l store.Listed) []string { return []string{strconv.FormatInt(l.Position, 10)} })
	for _, row := range rows {
		response.Versions = append(response.Versions, row.Summary)
	}
	return response, nil
}

// GetVersion returns a version that the caller may see.
func (h *Handler) GetVersion(ctx context.Context, req *catalogv1.GetVersionRequest) (*catalogv1.GetVersionResponse, error) {
	visible, err := h.find(ctx, req)
	if err != nil {
		return nil, err
	}
	version, err := h.store.Version(ctx, visible)
	if err != nil {
		return nil, err
	}
	if visible.Layout == "openapi" && !access.CallerOf(ctx).Role.IsService() {
		m, err := h.manifests.of(ctx, visible)
		if err != nil {
			return nil, err
		}
		version.Findings = openapiproto.Advise(version.GetFindings(), m)
	}
	return &catalogv1.GetVersionResponse{Version: version}, nil
}

// GetTool returns a definition from a version that the caller may see.
func (h *Handler) GetTool(ctx context.Context, req *catalogv1.GetToolRequest) (*catalogv1.GetToolResponse, error) {
	id := req.GetToolId()
	if id == "" || len(id) > tool.MaxIDBytes || strings.ContainsRune(id, 0) {
		return nil, fault.Invalid("tool_id is not a tool's ID; lumen catalog show lists them")
	}
	visible, err := h.find(ctx, req)
	if err != nil {
		return nil, err
	}
	lookUp := h.store.Definition
	if visible.Layout == "openapi" {
		lookUp = h.openAPITool
	}
	definition, err := lookUp(ctx, visible, id)
	if err != nil {
		return nil, err
	}
	return &catalogv1.GetToolResponse{Definition: definition.Proto()}, nil
}

// ReadFiles sends files of a version that the caller may see.
func (h *Handler) ReadFiles(ctx context.Context, req *catalogv1.ReadFilesRequest, stream *connect.ServerStream[catalogv1.ReadFilesResponse]) error {
	if len(req.GetFileDigests()) > maxFilesRead {
		return fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED, "file_digests has more than the limit of %d items; ask in several requests", maxFilesRead)
	}
	visible, err := h.find(ctx, req)
	if err != nil {
		return err
	}
	wanted := make([]digest.Digest, len(req.GetFileDigests()))
	for i, text := range req.GetFileDigests() {
		if wanted[i], err = parseDigest("an item of file_digests", text); err != nil {
			return err
		}
	}
	return h.store.ReadFiles(ctx, visible, wanted, func(sum digest.Digest, content []byte) error {
		return stream.Send(&catalogv1.ReadFilesResponse{Digest: sum.String(), Content: content})
	})
}

// versionRequest is any request that names a version.
type versionRequest interface {
	GetWorkspace() string
	GetVersionDigest() string
}

func (h *Handler) find(ctx context.Context, req versionRequest) (store.Visible, error) {
	scope, err := access.CallerOf(ctx).Scope(req.GetWorkspace())
	if err != nil {
		return store.Visible{}, err
	}
	sum, err := parseDigest("version_digest", req.GetVersionDigest())
	if err != nil {
		return store.Visible{}, err
	}
	return h.store.Find(ctx, scope, sum)
}

func parseDigest(field, text string) (digest.Digest, error) {
	sum, err := digest.Parse(text)
	if err != nil {
		return digest.Digest{}, fault.Invalid("%s is not valid: %v", field, err)
	}
	return sum, nil
}
