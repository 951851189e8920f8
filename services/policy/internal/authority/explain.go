package authority

import (
	"context"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// Provenance is where a call's authority came from. Retention may have taken Enabled, and with it Install.
type Provenance struct {
	Install  *rule.InstallRecord
	Enabled  *audit.Entry
	Attempt  *rule.Attempt
	Standing *rule.StandingApproval
}

// Provenance tells of the time of the call: a later upgrade or disable does not change it.
func (s *Store) Provenance(ctx context.Context, o *rule.Operation) (p Provenance, err error) {
	if p.Attempt, err = ledger.AttemptByID(ctx, s.db.Pool, new(pg.Filter), o.AttemptID); err != nil {
		return p, err
	}
	if o.StandingID != "" {
		if p.Standing, err = s.StandingApproval(ctx, o.Workspace, o.StandingID); err != nil {
			return p, err
		}
	}
	if p.Enabled, err = s.log.Enabling(ctx, o.Workspace, o.Pin.ToolID, o.Pin.PolicyVersion); err != nil || p.Enabled == nil {
		return p, err
	}
	p.Install, err = pg.First(ctx, s.db.Pool, scanRecord, `SELECT record FROM install_records
		WHERE workspace = $1 AND extension = $2 AND installation_version < $3::text::bigint ORDER BY installation_version DESC LIMIT 1`,
		o.Workspace, tool.Extension(o.Pin.ToolID), p.Enabled.Detail["installation_version"])
	return p, err
}
