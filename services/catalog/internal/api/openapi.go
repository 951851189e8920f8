package api

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"connectrpc.com/connect"

	"github.com/lumen/lumen/internal/call/address"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review/openapiproto"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/openapi"
	"github.com/lumen/lumen/services/catalog/internal/store"
)

type openAPIStream = connect.ClientStream[catalogv1.ImportOpenAPIRequest]

// ImportOpenAPI stores the version that a document amounts to.
func (h *Handler) ImportOpenAPI(ctx context.Context, stream *openAPIStream) (*catalogv1.ImportOpenAPIResponse, error) {
	if !stream.Receive() || stream.Msg().GetHeader() == nil {
		return nil, cmp.Or(stream.Err(), error(fault.Invalid("the upload does not start with a header; send it as the first message")))
	}
	header := stream.Msg().GetHeader()
	stated, err := parseDigest("document_digest", header.GetDocumentDigest())
	if err != nil {
		return nil, err
	}
	job, err := h.startImport(ctx, header.GetSource())
	if err != nil {
		return nil, err
	}
	defer job.release()
	text, err := receiveDocument(ctx, stream, job)
	if err != nil {
		return nil, err
	}
	if digest.Bytes(text) != stated {
		return nil, fault.New(corev1.Reason_REASON_DIGEST_MISMATCH,
			"the document does not have the digest %s, so nothing was imported; check that it is the file that was reviewed", stated)
	}
	m, err := openapi.Ingest(text, openapi.Options{Profile: openapi.Profile(header.GetProfile()), ServerURL: header.GetServerUrl()})
	if err != nil {
		return nil, openapiproto.Fault(err)
	}
	draft, err := openAPIDraft(header.GetSource(), stated, m)
	if err != nil {
		return nil, err
	}
	receipt, err := job.record(ctx, draft)
	if err != nil {
		return nil, err
	}
	return &catalogv1.ImportOpenAPIResponse{Receipt: receipt}, nil
}

// receiveDocument holds the upload on disk until it is its turn to be parsed.
func receiveDocument(ctx context.Context, stream *openAPIStream, job *importJob) ([]byte, error) {
	upload, err := newSpool(openapi.MaxDocumentBytes,
		fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED, "the document is larger than %d MiB; split it, or remove its examples", openapi.MaxDocumentBytes>>20))
	if err != nil {
		return nil, err
	}
	defer upload.close()
	for err == nil && stream.Receive() {
		part, ok := stream.Msg().GetPart().(*catalogv1.ImportOpenAPIRequest_DocumentChunk)
		if !ok {
			return nil, fault.Invalid("a message after the header is not a chunk; send the header once, then document_chunk")
		}
		err = upload.add(part.DocumentChunk)
	}
	if err := cmp.Or(err, stream.Err()); err != nil {
		return nil, err
	}
	if err := job.awaitTurn(ctx); err != nil {
		return nil, err
	}
	return upload.bytes()
}

// openAPIState keeps the manifest that was read last, since a document's tools
// tend to be enabled together. Its lock also keeps one decoding at a time.
type openAPIState struct {
	mu       sync.Mutex
	blob     digest.Digest
	manifest *openapi.Manifest
}

func newOpenAPIState() openAPIState { return openAPIState{} }

func (h *Handler) openAPIManifest(ctx context.Context, v store.Visible) (*openapi.Manifest, error) {
	last := &h.openAPI
	last.mu.Lock()
	defer last.mu.Unlock()
	if last.manifest != nil && last.blob == v.Manifest {
		return last.manifest, nil
	}
	encoded, err := h.store.Manifest(ctx, v)
	if err != nil {
		return nil, err
	}
	last.blob = v.Manifest
	last.manifest, err = openapi.Decode(encoded)
	return last.manifest, err
}

// openAPITool builds a tool's definition from the version's manifest.
func (h *Handler) openAPITool(ctx context.Context, v store.Visible, toolID string) (*tool.Definition, error) {
	m, err := h.openAPIManifest(ctx, v)
	if err != nil {
		return nil, err
	}
	id, ours := strings.CutPrefix(toolID, tool.OpenAPIID(v.Extension, ""))
	definition, err := openapiproto.Definition(m, id)
	if err == nil {
		_, err = address.CheckURL(definition.Endpoint)
	}
	if !ours || err != nil {
		return nil, fault.NotFound("the version has no tool %.200q; lumen catalog show lists them", toolID)
	}
	return definition, nil
}
