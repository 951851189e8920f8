package harness

import (
	"context"
	"slices"
	"testing"

	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
)

const chunkBytes = 1 << 20

// Import imports a package as the operator.
func (s *Stack) Import(t testing.TB, p Plugin) *catalogv1.Receipt {
	t.Helper()
	ctx, cancel := stepContext(t)
	defer cancel()
	header := &catalogv1.AgentPluginHeader{Source: &catalogv1.Source{Name: p.Name, Workspace: p.Workspace}}
	receipt, err := s.Operator().ImportArchive(ctx, header, p.Archive(), p.Report())
	check(t, err)
	return receipt
}

// ImportArchive uploads any archive, and a report unless it is nil. It fills in
// the digests that the header leaves empty.
func (c *Client) ImportArchive(ctx context.Context, header *catalogv1.AgentPluginHeader, archive, report []byte) (*catalogv1.Receipt, error) {
	if header.ArchiveDigest == "" {
		header.ArchiveDigest = digest.Bytes(archive).String()
	}
	if header.DiscoveryDigest == "" && report != nil {
		header.DiscoveryDigest = digest.Bytes(report).String()
	}
	stream, err := c.Catalog.ImportAgentPlugin(ctx)
	if err != nil {
		return nil, err
	}
	parts := []*catalogv1.ImportAgentPluginRequest{{Part: &catalogv1.ImportAgentPluginRequest_Header{Header: header}}}
	for chunk := range slices.Chunk(report, chunkBytes) {
		parts = append(parts, &catalogv1.ImportAgentPluginRequest{Part: &catalogv1.ImportAgentPluginRequest_DiscoveryChunk{DiscoveryChunk: chunk}})
	}
	for chunk := range slices.Chunk(archive, chunkBytes) {
		parts = append(parts, &catalogv1.ImportAgentPluginRequest{Part: &catalogv1.ImportAgentPluginRequest_ArchiveChunk{ArchiveChunk: chunk}})
	}
	send(stream.Send, parts)
	response, err := stream.CloseAndRecv()
	return response.GetReceipt(), err
}

// ImportOpenAPI uploads a document. It fills in the header's digest if that is empty.
func (c *Client) ImportOpenAPI(ctx context.Context, header *catalogv1.OpenAPIHeader, document []byte) (*catalogv1.Receipt, error) {
	if header.DocumentDigest == "" {
		header.DocumentDigest = digest.Bytes(document).String()
	}
	stream, err := c.Catalog.ImportOpenAPI(ctx)
	if err != nil {
		return nil, err
	}
	parts := []*catalogv1.ImportOpenAPIRequest{{Part: &catalogv1.ImportOpenAPIRequest_Header{Header: header}}}
	for chunk := range slices.Chunk(document, chunkBytes) {
		parts = append(parts, &catalogv1.ImportOpenAPIRequest{Part: &catalogv1.ImportOpenAPIRequest_DocumentChunk{DocumentChunk: chunk}})
	}
	send(stream.Send, parts)
	response, err := stream.CloseAndRecv()
	return response.GetReceipt(), err
}

// send stops at the first failure, whose cause comes with the response.
func send[T any](to func(T) error, parts []T) {
	for _, part := range parts {
		if to(part) != nil {
			return
		}
	}
}
