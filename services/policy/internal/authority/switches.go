package authority

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/paging"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

const switchKindPrefix = "SWITCH_KIND_"

// SwitchKindOf returns the store's name for a kind of the API.
func SwitchKindOf(k policyv1.SwitchKind) rule.SwitchKind {
	return rule.SwitchKind(nameOf(k, switchKindPrefix))
}

// inForce returns those of some switches that are set.
func inForce(ctx context.Context, q pg.Querier, switches []rule.Switch) ([]rule.Switch, error) {
	return pg.All(ctx, q, pgx.RowToStructByPos[rule.Switch], `SELECT kind, target FROM switches
		WHERE (kind, target) IN (SELECT * FROM unnest($1::text[], $2::text[])) ORDER BY kind <> 'VERSION', target`,
		pg.Column(switches, func(s rule.Switch) string { return string(s.Kind) }), pg.Column(switches, func(s rule.Switch) string { return s.Target }))
}

func refuseSwitched(ctx context.Context, q pg.Querier, switches ...rule.Switch) error {
	set, err := inForce(ctx, q, switches)
	if err != nil || len(set) == 0 {
		return err
	}
	return set[0].Refusal()
}

// covered is the column, of both tools and operations, that a switch matches.
func covered(kind rule.SwitchKind) string {
	return map[rule.SwitchKind]string{
		rule.ToolSwitch: "tool_id", rule.HostSwitch: "host", rule.WorkspaceSwitch: "workspace", rule.VersionSwitch: "version_digest",
	}[kind]
}

func switchEvent(sw rule.Switch, action, note string) audit.Event {
	e := audit.Event{Action: action, Detail: map[string]string{"kind": strings.ToLower(string(sw.Kind)), "target": sw.Target, "note": note}}
	switch sw.Kind {
	case rule.WorkspaceSwitch:
		e.Workspace = sw.Target
	case rule.ToolSwitch:
		e.ToolID = sw.Target
	}
	return e
}

// SetSwitch suspends a target or revokes a version. It holds every workspace's
// lock, so each Begin commits either before it or in sight of it.
func (s *Store) SetSwitch(ctx context.Context, actor string, sw rule.Switch, note string) (*policyv1.SwitchEffect, error) {
	out := &policyv1.SwitchEffect{}
	return out, s.changeAll(ctx, actor, func(t *tx) error {
		added, err := t.Exec(ctx, "INSERT INTO switches VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING", sw.Target, sw.Kind, note, actor, t.Now)
		if err != nil {
			return err
		}
		if err := t.QueryRow(ctx, "SELECT count(*) FROM tools WHERE enabled AND "+covered(sw.Kind)+" = $1", sw.Target).Scan(&out.Tools); err != nil {
			return err
		}
		if added.RowsAffected() == 0 {
			return nil
		}
		action := "switch.suspended"
		if sw.Kind == rule.VersionSwitch {
			action = "switch.revoked"
		}
		t.Audit(switchEvent(sw, action, note))
		calls := new(pg.Filter).And("o."+covered(sw.Kind)+" = ?", sw.Target)
		out.RefusedCalls, out.CancelledCalls, err = t.Stop(ctx, calls, ledger.Stopping{Unsent: rule.Move{To: rule.Refused, Why: sw.Refusal()}, InFlight: true})
		if err != nil || sw.Kind != rule.VersionSwitch {
			return err
		}
		_, err = t.disableEverywhere(ctx, new(pg.Filter).And("t.version_digest = ?", sw.Target), "revoke", note)
		return err
	})
}

// disableEverywhere disables tools of any workspace, as a command on each of
// their installations, and counts them.
func (t *tx) disableEverywhere(ctx context.Context, f *pg.Filter, cause, note string) (int64, error) {
	_, err := t.Exec(ctx, `WITH raised AS (UPDATE installations SET installation_version = installation_version + 1
			WHERE (workspace, extension) IN (SELECT t.workspace, t.extension FROM tools t`+f.And("t.enabled").Where()+`) RETURNING workspace)
		UPDATE workspaces SET revision = revision + 1 WHERE name IN (SELECT workspace FROM raised)`, f.Args...)
	if err != nil {
		return 0, err
	}
	revoked, err := t.revokeTools(ctx, f, cause, note)
	return int64(len(revoked)), err
}

// Resume lifts a suspension.
func (s *Store) Resume(ctx context.Context, actor string, sw rule.Switch, note string) error {
	return s.changeAll(ctx, actor, func(t *tx) error {
		removed, err := t.Exec(ctx, "DELETE FROM switches WHERE target = $1 AND kind = $2 AND kind <> 'VERSION'", sw.Target, sw.Kind)
		if err == nil && removed.RowsAffected() == 0 {
			return fault.NotFound("%s %q is not suspended; lumen switches shows what is", strings.ToLower(string(sw.Kind)), sw.Target)
		}
		t.Audit(switchEvent(sw, "switch.resumed", note))
		return err
	})
}

// ListSwitches returns a page of switches.
func (s *Store) ListSwitches(ctx context.Context, scope access.Scope, req *policyv1.ListSwitchesRequest) (*policyv1.ListSwitchesResponse, error) {
	page, err := paging.Parse(req, 2)
	if err != nil {
		return nil, err
	}
	f := new(pg.Filter).And("(kind, target) > (?, ?)", page.After[0], page.After[1])
	if !scope.All {
		f.And("(kind <> 'WORKSPACE' OR target = ANY(?))", scope.Workspaces)
	}
	rows, err := pg.All(ctx, s.db.Pool, func(row pgx.CollectableRow) (*policyv1.Switch, error) {
		sw := &policyv1.Switch{}
		var kind string
		var at time.Time
		err := row.Scan(&kind, &sw.Target, &sw.Note, &sw.SetBy, &at)
		sw.Kind, sw.SetTime = policyv1.SwitchKind(policyv1.SwitchKind_value[switchKindPrefix+kind]), timestamp(at)
		return sw, err
	}, "SELECT kind, target, note, set_by, set_at FROM switches"+f.Page("kind, target", page.Limit()), f.Args...)
	out := &policyv1.ListSwitchesResponse{}
	out.Switches, out.NextPageToken = paging.Cut(page, rows, func(sw *policyv1.Switch) []string {
		return []string{string(SwitchKindOf(sw.GetKind())), sw.GetTarget()}
	})
	return out, err
}

// RecordDiscovery audits an operator's discovery, and returns those of its
// hosts that are suspended.
func (s *Store) RecordDiscovery(ctx context.Context, operator, archiveDigest string, hosts []string) ([]string, error) {
	set, err := inForce(ctx, s.db.Pool, pg.Column(hosts, func(host string) rule.Switch { return rule.Switch{Kind: rule.HostSwitch, Target: host} }))
	if err != nil {
		return nil, err
	}
	suspended := pg.Column(set, func(sw rule.Switch) string { return sw.Target })
	return suspended, s.log.Record(ctx, audit.Event{Actor: operator, Action: "discovery.started", Detail: map[string]string{
		"archive_digest": archiveDigest, "hosts": strings.Join(hosts, " "), "suspended_hosts": strings.Join(suspended, " "),
	}})
}
