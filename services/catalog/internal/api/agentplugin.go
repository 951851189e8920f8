package api

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review/pluginproto"
	"github.com/lumen/lumen/pkg/agentplugin"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/catalog/internal/store"
)

type pluginStream = connect.ClientStream[catalogv1.ImportAgentPluginRequest]

// ImportAgentPlugin stores the version that an upload amounts to.
func (h *Handler) ImportAgentPlugin(ctx context.Context, stream *pluginStream) (*catalogv1.ImportAgentPluginResponse, error) {
	receipt, err := h.importPlugin(ctx, stream)
	if err != nil {
		return nil, pluginproto.Fault(err)
	}
	return &catalogv1.ImportAgentPluginResponse{Receipt: receipt}, nil
}

func (h *Handler) importPlugin(ctx context.Context, stream *pluginStream) (*catalogv1.Receipt, error) {
	if !stream.Receive() || stream.Msg().GetHeader() == nil {
		return nil, cmp.Or(stream.Err(), error(fault.Invalid("the upload does not start with a header; send it as the first message")))
	}
	upload, err := newPluginUpload(stream.Msg().GetHeader())
	if err != nil {
		return nil, err
	}
	job, err := h.startImport(ctx, stream.Msg().GetHeader().GetSource())
	if err != nil {
		return nil, err
	}
	defer job.release()
	if upload.archive, err = newSpool(agentplugin.MaxArchiveBytes, agentplugin.ArchiveTooLarge()); err != nil {
		return nil, err
	}
	defer upload.archive.close()
	if upload.report, err = newSpool(agentplugin.MaxReportBytes, agentplugin.ReportTooLarge()); err != nil {
		return nil, err
	}
	defer upload.report.close()
	if err := upload.receive(stream); err != nil {
		return nil, err
	}
	if err := job.awaitTurn(ctx, upload.memory()); err != nil {
		return nil, err
	}
	version, err := upload.judge()
	if err != nil {
		return nil, err
	}
	draft, err := draftOf(version)
	if err != nil {
		return nil, err
	}
	return job.record(ctx, draft)
}

// pluginUpload is what a header promised, and what then came.
type pluginUpload struct {
	source          agentplugin.Source
	options         agentplugin.Options
	reportDigest    digest.Digest
	archive, report *spool
}

func newPluginUpload(header *catalogv1.AgentPluginHeader) (u *pluginUpload, err error) {
	u = &pluginUpload{
		source:  sourceOf(header.GetSource()),
		options: agentplugin.Options{PluginRoot: header.GetPluginRoot(), Layout: agentplugin.Layout(header.GetLayout())},
	}
	if u.options.ArchiveDigest, err = parseDigest("archive_digest", header.GetArchiveDigest()); err != nil {
		return nil, err
	}
	if header.GetDiscoveryDigest() != "" {
		if u.reportDigest, err = parseDigest("discovery_digest", header.GetDiscoveryDigest()); err != nil {
			return nil, err
		}
	}
	return u, u.options.Validate()
}

func (u *pluginUpload) receive(stream *pluginStream) (err error) {
	for err == nil && stream.Receive() {
		switch part := stream.Msg().GetPart().(type) {
		case *catalogv1.ImportAgentPluginRequest_ArchiveChunk:
			err = u.archive.add(part.ArchiveChunk)
		case *catalogv1.ImportAgentPluginRequest_DiscoveryChunk:
			if u.reportDigest.IsZero() {
				return fault.Invalid("a discovery report came without its digest; put discovery_digest in the header")
			}
			err = u.report.add(part.DiscoveryChunk)
		default:
			return fault.Invalid("a message after the header is not a chunk; send the header once, then archive_chunk and discovery_chunk")
		}
	}
	return cmp.Or(err, stream.Err())
}

// memory estimates what judging and storing the upload hold at once: the archive's
// directory and a few inflated files, and the report with its schemas.
func (u *pluginUpload) memory() int64 {
	const archiveCopies, mostOfArchive, reportCopies = 4, 32 << 20, 12
	return archiveCopies*min(u.archive.size, mostOfArchive) + reportCopies*u.report.size
}

func (u *pluginUpload) judge() (*agentplugin.Version, error) {
	p, err := agentplugin.Read(u.archive.file, u.archive.size, u.options)
	if err != nil {
		return nil, err
	}
	if u.reportDigest.IsZero() {
		return p.Version(u.source, nil)
	}
	report, err := u.report.bytes()
	if err != nil {
		return nil, err
	}
	return p.Version(u.source, &agentplugin.Discovery{Report: report, Digest: u.reportDigest})
}

func draftOf(v *agentplugin.Version) (store.Draft, error) {
	d := store.Draft{Version: pluginproto.Version(v), Files: map[digest.Digest]store.Content{}, Definitions: map[string]*tool.Definition{}}
	for _, s := range v.Skills {
		for _, f := range s.Files {
			d.Files[f.Digest] = f.Bytes
		}
	}
	endpoints := map[string]string{}
	for _, s := range v.Servers {
		endpoints[s.Name] = s.URL
	}
	for _, t := range v.Tools {
		id := tool.MCPID(v.Source.Name, t.Server, t.Name)
		d.Definitions[id] = &tool.Definition{
			Kind: tool.MCP, Endpoint: endpoints[t.Server], Name: t.Name, Title: t.Title, Description: t.Description, InputSchema: t.InputSchema,
		}
		summary, err := d.Definitions[id].Summary(id)
		if err != nil {
			return store.Draft{}, err
		}
		d.Version.Tools = append(d.Version.Tools, summary)
	}
	slices.SortFunc(d.Version.Tools, func(a, b *corev1.ToolSummary) int { return strings.Compare(a.GetId(), b.GetId()) })
	return d, nil
}
