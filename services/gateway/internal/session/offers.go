package session

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/lumen/lumen/internal/call/caller"
	"github.com/lumen/lumen/internal/call/mcpserver"
	"github.com/lumen/lumen/internal/platform/cache"
	"github.com/lumen/lumen/pkg/worker"
)

const (
	// offerBytes holds the largest manifest that policy lets a workspace have.
	offerBytes = 192 << 20
	// A manifest's tools never change, but its skills can be revoked, and a connection can fill other parameters.
	offerTime = time.Minute
	// partialOfferTime is for an offer whose hidden parameters could not be learnt.
	partialOfferTime = 5 * time.Second
	maxLoads         = 2
	loadTimeout      = 30 * time.Second
)

// offers keeps the tools, the search index and the skills of each manifest, for all its sessions.
type offers struct {
	services caller.Services
	log      *slog.Logger
	cached   *cache.Cache[string, *offer]
	loading  singleflight.Group
	loads    chan struct{}
}

type offer struct {
	mcpserver.Offer
	frozen []worker.Tool
	// stale is when it must be read again, or zero if nothing in it can change.
	stale time.Time
}

func newOffers(services caller.Services, log *slog.Logger) *offers {
	return &offers{services: services, log: log, cached: cache.New[string, *offer](offerBytes), loads: make(chan struct{}, maxLoads)}
}

func (s *session) Tools(ctx context.Context) (*mcpserver.Tools, error) {
	if known, ok := s.registry.offers.cached.Get(s.manifestDigest); ok {
		return known.Tools, nil
	}
	fresh, err := s.Offer(ctx)
	return fresh.Tools, err
}

func (s *session) Offer(ctx context.Context) (mcpserver.Offer, error) {
	all := s.registry.offers
	known, ok := all.cached.Get(s.manifestDigest)
	if ok && (known.stale.IsZero() || time.Now().Before(known.stale)) {
		return known.Offer, nil
	}
	for {
		var asked bool
		loaded, err, _ := all.loading.Do(s.manifestDigest, func() (any, error) {
			asked = true
			return all.load(context.WithoutCancel(ctx), s, known)
		})
		// Another session's dead token says nothing of this one.
		if asked || !errors.Is(err, mcpserver.ErrUnauthorized) {
			fresh, _ := loaded.(mcpserver.Offer)
			return fresh, err
		}
	}
}

func (all *offers) load(ctx context.Context, s *session, earlier *offer) (mcpserver.Offer, error) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	select {
	case all.loads <- struct{}{}:
		defer func() { <-all.loads }()
	case <-ctx.Done():
		return mcpserver.Offer{}, ctx.Err()
	}
	found, err := s.get(ctx, true)
	if err != nil {
		return mcpserver.Offer{}, err
	}
	o, manifest, workspace, registry := &offer{}, found.GetManifest(), s.workspace, s.registry
	hideErr := all.services.HideFilledParameters(ctx, workspace, manifest)
	o.frozen = worker.ToolsOf(manifest)
	if hideErr != nil {
		all.log.WarnContext(ctx, "cannot learn which parameters connections fill", "workspace", workspace, "error", hideErr)
		o.stale = time.Now().Add(partialOfferTime)
	} else if len(manifest.GetExtensions()) > 0 || slices.ContainsFunc(o.frozen, func(t worker.Tool) bool { return t.Connection != "" }) {
		o.stale = time.Now().Add(offerTime)
	}
	if earlier != nil && (hideErr != nil || slices.Equal(earlier.frozen, o.frozen)) {
		o.frozen, o.Tools = earlier.frozen, earlier.Tools
	} else if o.Tools, err = mcpserver.NewTools(o.frozen); err != nil {
		return mcpserver.Offer{}, err
	}
	o.Skills = mcpserver.NewSkills(manifest.GetExtensions(),
		func(ctx context.Context, version string, digests []string, each func(string, []byte)) error {
			return registry.retry(ctx, patience, func() error { return all.services.ReadFiles(ctx, workspace, version, digests, each) })
		})
	// The heaviest is kept alone, since reading it at each request would cost more.
	all.cached.Add(s.manifestDigest, o, min(o.Tools.Weight()+o.Skills.Weight(), offerBytes-sessionBytes))
	return o.Offer, nil
}
