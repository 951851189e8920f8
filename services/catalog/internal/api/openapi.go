package api

import (
	"cmp"
	"context"
	"runtime"

	"connectrpc.com/connect"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review/openapiproto"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/openapi"
)

// largeParse is the memory of a parse whose garbage is collected before the next begins.
const largeParse = 128 << 20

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
	if openapi.IngestMemory(text) > largeParse {
		// Otherwise the heap may grow to twice this parse before it is collected, with the next one on top.
		defer runtime.GC()
	}
	if digest.Bytes(text) != stated {
		return nil, fault.New(corev1.Reason_REASON_DIGEST_MISMATCH,
			"the document does not have the digest %s, so nothing was imported; check that it is the file that was reviewed", stated)
	}
	m, err := openapi.Ingest(text, openapi.Options{Profile: openapi.Profile(header.GetProfile()), ServerURL: header.GetServerUrl()})
	if err != nil {
		return nil, openapiproto.Fault(err)
	}
	draft, err := openAPIDraft(header, stated, m)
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
	var memory int64
	for err == nil && stream.Receive() {
		part, ok := stream.Msg().GetPart().(*catalogv1.ImportOpenAPIRequest_DocumentChunk)
		if !ok {
			return nil, fault.Invalid("a message after the header is not a chunk; send the header once, then document_chunk")
		}
		memory += openapi.IngestMemory(part.DocumentChunk)
		err = upload.add(part.DocumentChunk)
	}
	if err := cmp.Or(err, stream.Err()); err != nil {
		return nil, err
	}
	if err := job.awaitTurn(ctx, memory); err != nil {
		return nil, err
	}
	return upload.bytes()
}
