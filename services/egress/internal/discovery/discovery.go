// Package discovery lists the tools of MCP servers for an operator to review.
// It calls none of them.
package discovery

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lumen/lumen/internal/call/toolrule"
	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	egressv1 "github.com/lumen/lumen/pkg/gen/lumen/egress/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/egress/internal/mcp"
)

const (
	maxServers   = 128
	maxNameBytes = 1024
	atOnce       = 16
	// sharedBytes is divided evenly, so that the answer fits in one message and
	// no server can crowd out another.
	sharedBytes = 48 << 20
	// maxRefused bounds the refusals that are spelled out for one server.
	maxRefused = 200
)

// Service is safe for concurrent use.
type Service struct {
	Network *upstream.Network
	Client  *mcp.Client
	Policy  policyv1.DispatchServiceClient
	Log     *slog.Logger
	// Timeout is the time that each server gets.
	Timeout time.Duration
}

// Discover lists each server. A server's failure is part of the answer.
func (s *Service) Discover(ctx context.Context, operator string, req *egressv1.DiscoverToolsRequest) (*egressv1.DiscoverToolsResponse, error) {
	archive, err := check(req)
	if err != nil {
		return nil, err
	}
	found := make([]*egressv1.DiscoveredServer, len(req.GetServers()))
	endpoints := make([]*upstream.Endpoint, len(found))
	var hosts []string
	for i, server := range req.GetServers() {
		found[i] = &egressv1.DiscoveredServer{Name: server.GetName()}
		if endpoints[i], err = s.Network.Endpoint(server.GetUrl()); err != nil {
			s.fail(found[i], err)
		} else if host := endpoints[i].Host(); !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	recorded, err := s.Policy.RecordDiscovery(ctx, &policyv1.RecordDiscoveryRequest{Operator: operator, ArchiveDigest: archive.String(), Hosts: hosts})
	if err != nil {
		return nil, fault.From(err)
	}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, endpoint := range endpoints {
		switch {
		case endpoint == nil:
		case slices.Contains(recorded.GetSuspendedHosts(), endpoint.Host()):
			s.fail(found[i], fault.New(corev1.Reason_REASON_SUSPENDED, "host %s is suspended and was left alone; lumen switches says why", endpoint.Host()))
		default:
			group.Go(func() error {
				if err := s.list(ctx, endpoint, min(mcp.MaxListingBytes, sharedBytes/len(found)), found[i]); err != nil {
					s.fail(found[i], err)
				}
				return ctx.Err()
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, fault.From(err)
	}
	return &egressv1.DiscoverToolsResponse{Servers: found}, nil
}

func check(req *egressv1.DiscoverToolsRequest) (digest.Digest, error) {
	archive, err := digest.Parse(req.GetArchiveDigest())
	if err != nil {
		return archive, fault.Invalid("archive_digest: %v", err)
	}
	if n := len(req.GetServers()); n > maxServers {
		return archive, fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED, "the request names %d servers; name at most %d", n, maxServers)
	}
	for i, server := range req.GetServers() {
		if n := len(server.GetName()); n == 0 || n > maxNameBytes {
			return archive, fault.Invalid("server %d needs a name of 1 to %d bytes", i+1, maxNameBytes)
		}
	}
	return archive, nil
}

func (s *Service) fail(found *egressv1.DiscoveredServer, err error) {
	why := fault.From(err)
	found.Reason, found.Message = why.Reason, why.Message
	s.Log.Info("a server could not be listed", "server", found.GetName(), "reason", fault.Name(why.Reason), "error", why.Unwrap())
}

func (s *Service) list(ctx context.Context, endpoint *upstream.Endpoint, maxBytes int, found *egressv1.DiscoveredServer) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, fault.New(corev1.Reason_REASON_UPSTREAM_TIMEOUT,
		"%s did not list its tools within %s (--handshake-timeout); try again later", endpoint.Host(), s.Timeout))
	defer cancel()
	session, err := s.Client.Open(ctx, endpoint)
	if err != nil {
		return err
	}
	defer session.Close()
	found.ProtocolVersion = session.Revision()
	listed, err := session.Tools(ctx, maxBytes)
	if err != nil {
		return err
	}
	var tools []*egressv1.DiscoveredTool
	var refused []*egressv1.RefusedTool
	for _, t := range listed {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if problem := whyRefused(t, len(tools)); problem == "" {
			tools = append(tools, &egressv1.DiscoveredTool{
				Name: t.Name, Title: t.Title, Description: t.Description, InputSchemaJson: string(t.InputSchema), ReadOnlyHint: t.ReadOnlyHint,
			})
		} else if len(refused) < maxRefused {
			refused = append(refused, &egressv1.RefusedTool{Name: fmt.Sprintf("%.*s", toolrule.MaxNameBytes, t.Name), Message: fmt.Sprintf("%.400s", problem)})
		}
	}
	if more := len(listed) - len(tools) - len(refused); more > 0 {
		refused = append(refused, &egressv1.RefusedTool{Name: "…", Message: fmt.Sprintf("%d more tools are refused", more)})
	}
	found.Tools, found.RefusedTools = tools, refused
	return nil
}

// whyRefused says why a tool cannot be imported or called, or returns "".
func whyRefused(t mcp.Tool, accepted int) string {
	if t.Unusable != "" {
		return t.Unusable
	}
	if accepted == toolrule.MaxTools {
		return fmt.Sprintf("a report holds at most %d tools", toolrule.MaxTools)
	}
	if err := toolrule.Check(t.Name, t.Title, t.Description, t.InputSchema); err != nil {
		return err.Error()
	}
	return ""
}
