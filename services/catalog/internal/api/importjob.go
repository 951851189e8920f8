package api

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/review/pluginproto"
	"github.com/lumen/lumen/pkg/agentplugin"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/services/catalog/internal/store"
)

// memoryPatience is how long a finished upload waits for the memory to parse it.
const memoryPatience = 5 * time.Second

// uploads counts the imports in progress.
type uploads struct {
	limit int

	mu          sync.Mutex
	all         int
	byWorkspace map[string]int
}

// enter lets the imports for one workspace have half of the places. Those for every workspace may have all.
func (u *uploads) enter(workspace string) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case u.all >= u.limit:
		return budget.Busy(time.Second, "the catalog has as many imports in progress as its --max-uploads allows")
	case workspace != "" && 2*u.byWorkspace[workspace] >= u.limit:
		return budget.Busy(time.Second, "imports for %s hold half of the catalog's --max-uploads", workspace)
	}
	u.all++
	u.byWorkspace[workspace]++
	return nil
}

func (u *uploads) leave(workspace string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.all--
	if u.byWorkspace[workspace]--; u.byWorkspace[workspace] == 0 {
		delete(u.byWorkspace, workspace)
	}
}

// importJob is one import of any kind, from its header to its receipt.
type importJob struct {
	h       *Handler
	by      store.Import
	working bool
}

// startImport checks a source, and takes a place until release. It never waits: an
// unread upload would stall the other streams of its connection.
func (h *Handler) startImport(ctx context.Context, source *catalogv1.Source) (*importJob, error) {
	if err := sourceOf(source).Validate(); err != nil {
		return nil, pluginproto.Fault(err)
	}
	caller := access.CallerOf(ctx)
	if _, err := caller.Scope(source.GetWorkspace()); err != nil {
		return nil, err
	}
	if workspace := source.GetWorkspace(); workspace != "" {
		if err := budget.Of(ctx).MoveTo(workspace); err != nil {
			return nil, err
		}
	}
	if err := h.uploads.enter(source.GetWorkspace()); err != nil {
		return nil, err
	}
	return &importJob{h: h, by: store.Import{By: caller.ID, Workspace: source.GetWorkspace()}}, nil
}

func sourceOf(source *catalogv1.Source) agentplugin.Source {
	return agentplugin.Source{Name: source.GetName(), Revision: source.GetRevision()}
}

// awaitTurn waits for the memory that parsing the upload will need, and then for a turn. The upload is on disk and
// holds no memory meanwhile, whereas after BUSY it would be sent again.
func (j *importJob) awaitTurn(ctx context.Context, memory int64) error {
	account := budget.Of(ctx)
	account.Refund(math.MaxInt64)
	pause, giveUp := backoff.Backoff{First: 50 * time.Millisecond, Max: time.Second}, time.Now().Add(memoryPatience)
	for busy := account.Charge(memory); busy != nil; busy = account.Charge(memory) {
		if time.Now().After(giveUp) || !pause.Wait(ctx) {
			return busy
		}
	}
	err := j.h.working.Acquire(ctx, 1)
	j.working = err == nil
	return err
}

func (j *importJob) release() {
	if j.working {
		j.h.working.Release(1)
	}
	j.h.uploads.leave(j.by.Workspace)
}

// record fills in the summary's counts and hosts, and stores the version.
func (j *importJob) record(ctx context.Context, d store.Draft) (*catalogv1.Receipt, error) {
	v, summary := d.Version, d.Version.GetSummary()
	summary.SkillCount, summary.ToolCount, summary.Hosts = int32(len(v.GetSkills())), int32(len(v.GetTools())), hosts(v)
	created, err := j.h.store.Save(ctx, d, j.by)
	if err != nil {
		return nil, err
	}
	j.h.log.InfoContext(ctx, "imported", "extension", summary.GetExtension(), "version_digest", summary.GetVersionDigest(),
		"workspace", j.by.Workspace, "caller", j.by.By, "created", created)
	receipt := &catalogv1.Receipt{
		Extension: summary.GetExtension(), VersionDigest: summary.GetVersionDigest(),
		ArchiveDigest: v.GetArchiveDigest(), DiscoveryDigest: v.GetDiscoveryDigest(),
		Status: summary.GetStatus(), Layout: summary.GetLayout(), Created: created,
		SkillCount: summary.GetSkillCount(), ServerCount: int32(len(v.GetServers())), ToolCount: summary.GetToolCount(),
		FindingCounts: map[string]int32{},
	}
	for _, f := range v.GetFindings() {
		receipt.FindingCounts[f.GetCode()]++
	}
	return receipt, nil
}

func hosts(v *catalogv1.Version) []string {
	var all []string
	for _, s := range v.GetServers() {
		all = append(all, s.GetHost())
	}
	for _, t := range v.GetTools() {
		all = append(all, t.GetHost())
	}
	slices.Sort(all)
	return slices.Compact(all)
}
