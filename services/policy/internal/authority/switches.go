package authority

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/paging"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// switchesIn returns the switches in force that can bear on a workspace, sorted as rule.Stopped takes them.
func switchesIn(ctx context.Context, q pg.Querier, workspace string) ([]rule.Switch, error) {
	set, err := pg.All(ctx, q, pgx.RowToStructByPos[rule.Switch],
		"SELECT kind, target FROM switches WHERE kind <> 'WORKSPACE' OR target = $1", workspace)
	slices.SortFunc(set, rule.Switch.Compare)
	return set, err
}

func refuseSuspended(ctx context.Context, q pg.Querier, workspace string) error {
	set, err := pg.All(ctx, q, pgx.RowToStructByPos[rule.Switch],
		"SELECT kind, target FROM switches WHERE kind = 'WORKSPACE' AND target = $1", workspace)
	if err != nil || len(set) == 0 {
		return err
	}
	return set[0].Refusal()
}

func switchEvent(sw rule.Switch, action audit.Action, note string) audit.Event {
	e := audit.Event{Action: action, Detail: map[string]string{
		"kind": strings.ToLower(string(sw.Kind)), "target": sw.Target, "note": note,
	}}
	switch sw.Kind {
	case rule.WorkspaceSwitch:
		e.Workspace = sw.Target
	case rule.ToolSwitch:
		e.ToolID = sw.Target
	}
	return e
}

// SwitchEffect counts what a switch stopped.
type SwitchEffect struct{ Tools, RefusedCalls, CancelledCalls int64 }

// changeSwitch runs decide with the lock of every workspace that a switch can
// cover, so that each Begin commits either before it or in sight of it.
func (s *Store) changeSwitch(ctx context.Context, actor string, sw rule.Switch, decide func(*tx) error) error {
	if sw.Kind != rule.WorkspaceSwitch {
		return s.changeAll(ctx, actor, decide)
	}
	return s.ledger.ChangeFirst(ctx, actor, sw.Target, func(t *ledger.Tx) error { return decide(&tx{t, s}) })
}

// Suspend stops a target's calls, and refuses new ones until it is resumed.
func (s *Store) Suspend(ctx context.Context, actor string, sw rule.Switch, note string) (SwitchEffect, error) {
	return s.setSwitch(ctx, actor, sw, audit.SwitchSuspended, note)
}

// Revoke withdraws a version for good. The switch alone stops it everywhere, so
// its tools are disabled afterwards, with one workspace locked at a time.
func (s *Store) Revoke(ctx context.Context, actor, versionDigest, note string) (SwitchEffect, error) {
	out, err := s.setSwitch(ctx, actor, rule.Switch{Kind: rule.VersionSwitch, Target: versionDigest}, audit.SwitchRevoked, note)
	if err != nil {
		return out, err
	}
	workspaces, err := pg.All(ctx, s.db.Pool, pgx.RowTo[string],
		"SELECT workspace FROM installations WHERE version_digest = $1 ORDER BY 1", versionDigest)
	for _, workspace := range workspaces {
		err = errors.Join(err, s.change(ctx, actor, workspace, func(t *tx) error {
			tools := new(pg.Filter).And("t.workspace = ? AND t.version_digest = ?", workspace, versionDigest)
			_, err := t.disableEverywhere(ctx, tools, "revoke", note)
			return err
		}))
	}
	return out, err
}

func (s *Store) setSwitch(ctx context.Context, actor string, sw rule.Switch, action audit.Action, note string) (out SwitchEffect, err error) {
	err = s.changeSwitch(ctx, actor, sw, func(t *tx) error {
		added, err := t.Exec(ctx, "INSERT INTO switches VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
			sw.Target, sw.Kind, note, actor, t.Now)
		if err != nil {
			return err
		}
		count := "SELECT count(*) FROM tools WHERE enabled AND " + ledger.SwitchColumn[sw.Kind] + " = $1"
		err = t.QueryRow(ctx, count, sw.Target).Scan(&out.Tools)
		if err != nil || added.RowsAffected() == 0 {
			return err
		}
		t.Audit(switchEvent(sw, action, note))
		out.RefusedCalls, out.CancelledCalls, err = t.StopSwitched(ctx, sw)
		return err
	})
	return out, err
}

// Resume lifts a suspension.
func (s *Store) Resume(ctx context.Context, actor string, sw rule.Switch, note string) error {
	// Whatever is still to be refused is best done before every workspace is locked.
	if err := s.ledger.SweepSwitches(ctx); err != nil {
		return err
	}
	return s.changeSwitch(ctx, actor, sw, func(t *tx) error {
		removed, err := t.Exec(ctx, "DELETE FROM switches WHERE target = $1 AND kind = $2 AND kind <> 'VERSION'", sw.Target, sw.Kind)
		if err != nil {
			return err
		}
		if removed.RowsAffected() == 0 {
			return fault.NotFound("%s %q is not suspended; lumen switches shows what is", strings.ToLower(string(sw.Kind)), sw.Target)
		}
		t.Audit(switchEvent(sw, audit.SwitchResumed, note))
		return t.EndSwitch(ctx, sw)
	})
}

// SwitchInForce is a switch, and who set it.
type SwitchInForce struct {
	rule.Switch
	Note, SetBy string
	SetAt       time.Time
}

// ListSwitches returns a page of switches, and the next page's token.
func (s *Store) ListSwitches(ctx context.Context, scope access.Scope, page paging.Page) ([]SwitchInForce, string, error) {
	f := new(pg.Filter).And("(kind, target) > (?, ?)", page.After[0], page.After[1])
	if !scope.All {
		f.And("(kind <> 'WORKSPACE' OR target = ANY(?))", scope.Workspaces)
	}
	rows, err := pg.All(ctx, s.db.Pool, pgx.RowToStructByPos[SwitchInForce],
		"SELECT kind, target, note, set_by, set_at FROM switches"+f.Page("kind, target", page.Limit()), f.Args...)
	rows, next := paging.Cut(page, rows, func(sw SwitchInForce) []string { return []string{string(sw.Kind), sw.Target} })
	return rows, next, err
}

// RecordDiscovery audits an operator's discovery, and returns those of its
// hosts that are suspended.
func (s *Store) RecordDiscovery(ctx context.Context, operator, archiveDigest string, hosts []string) ([]string, error) {
	suspended, err := pg.All(ctx, s.db.Pool, pgx.RowTo[string],
		"SELECT target FROM switches WHERE kind = 'HOST' AND target = ANY($1) ORDER BY target", hosts)
	if err != nil {
		return nil, err
	}
	return suspended, s.log.Record(ctx, audit.Event{Actor: operator, Action: audit.DiscoveryStarted, Detail: map[string]string{
		"archive_digest": archiveDigest, "hosts": strings.Join(hosts, " "), "suspended_hosts": strings.Join(suspended, " "),
	}})
}
