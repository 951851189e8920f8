package ledger

import (
	"context"
	"errors"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// maxRefusedAtOnce bounds the time that one transaction spends on a switch's unsent calls.
const maxRefusedAtOnce = 200

const unsent = "state IN ('AWAITING_APPROVAL', 'APPROVED')"

// SwitchColumn is the column, of both tools and operations, that a kind of switch matches.
var SwitchColumn = map[rule.SwitchKind]string{
	rule.ToolSwitch: "tool_id", rule.HostSwitch: "host", rule.WorkspaceSwitch: "workspace",
	rule.VersionSwitch: "version_digest", rule.ConnectionSwitch: "connection",
}

func stoppedBy(sw rule.Switch) rule.Stopping {
	return rule.Stopping{Unsent: rule.Move{To: rule.Refused, Why: sw.Refusal()}, InFlight: true}
}

// StopSwitched stops the calls that a new switch covers, and counts those that
// are unsent and those in flight. The switch alone keeps an unsent call from
// Begin, so when there are very many, Sweep records the refusal of the rest.
func (t *Tx) StopSwitched(ctx context.Context, sw rule.Switch) (refused, cancelled int64, err error) {
	covered := SwitchColumn[sw.Kind] + " = ?"
	f := new(pg.Filter).And(covered, sw.Target).And(unsent)
	var first []string
	err = t.QueryRow(ctx, "SELECT count(*), (array_agg(id))[:"+strconv.Itoa(maxRefusedAtOnce)+"] FROM operations"+f.Where(), f.Args...).
		Scan(&refused, &first)
	if err != nil {
		return 0, 0, err
	}
	now := new(pg.Filter).And(covered, sw.Target).And("(NOT "+unsent+" OR id = ANY(?))", first)
	_, cancelled, err = t.Stop(ctx, now, stoppedBy(sw))
	return refused, cancelled, err
}

// EndSwitch refuses what SweepSwitches has left of a switch that is being lifted, so that lifting it revives nothing.
func (t *Tx) EndSwitch(ctx context.Context, sw rule.Switch) error {
	_, _, err := t.Stop(ctx, new(pg.Filter).And(SwitchColumn[sw.Kind]+" = ?", sw.Target).And(unsent), stoppedBy(sw))
	return err
}

// SweepSwitches refuses the unsent calls that switches cover, a few at a time, in the name of who set each.
func (l *Ledger) SweepSwitches(ctx context.Context) error {
	type leftover struct {
		Kind                     rule.SwitchKind
		Target, SetBy, Workspace string
	}
	found, err := pg.All(ctx, l.db.Pool, pgx.RowToStructByPos[leftover], `SELECT DISTINCT s.kind, s.target, s.set_by, o.workspace
		FROM operations o, LATERAL (VALUES ('VERSION', o.version_digest), ('WORKSPACE', o.workspace), ('HOST', o.host),
			('TOOL', o.tool_id), ('CONNECTION', o.connection)) covering(kind, target)
		JOIN switches s USING (kind, target) WHERE EXISTS (SELECT FROM switches) AND `+unsent)
	for _, left := range found {
		err = errors.Join(err, l.refuseSwitched(ctx, rule.Switch{Kind: left.Kind, Target: left.Target}, left.SetBy, left.Workspace))
	}
	return err
}

func (l *Ledger) refuseSwitched(ctx context.Context, sw rule.Switch, actor, workspace string) error {
	some := "id IN (SELECT id FROM operations WHERE workspace = ? AND " + SwitchColumn[sw.Kind] + " = ? AND " + unsent + " LIMIT ?)"
	for {
		var refused int64
		err := l.changeIfFree(ctx, actor, workspace, func(t *Tx) (err error) {
			f := new(pg.Filter).And(some, workspace, sw.Target, maxRefusedAtOnce).
				And("EXISTS (SELECT FROM switches WHERE kind = ? AND target = ?)", sw.Kind, sw.Target)
			refused, _, err = t.Stop(ctx, f, stoppedBy(sw))
			return err
		})
		if err != nil || refused < maxRefusedAtOnce {
			return err
		}
	}
}
