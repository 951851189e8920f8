package authority

import (
	"context"
	"maps"
	"slices"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/services/policy/internal/audit"
)

// RecordAccess audits each identity, person or group whose access differs from what was last
// recorded, so that replicas which load the same file audit it once.
func (s *Store) RecordAccess(ctx context.Context, file *access.File) error {
	now := file.Described()
	// No workspace has the empty name, so this lock stops only other replicas.
	return s.change(ctx, audit.TheClock, "", func(t *tx) error {
		var before map[string]string
		if err := t.QueryRow(ctx, "SELECT grants FROM recorded_access").Scan(&before); err != nil {
			return err
		}
		identities := maps.Clone(now)
		maps.Copy(identities, before)
		for _, id := range slices.Sorted(maps.Keys(identities)) {
			if before[id] != now[id] {
				t.Audit(audit.Event{Action: audit.AccessChanged, Detail: map[string]string{
					"identity": id, "before": before[id], "after": now[id], "access_digest": file.Digest(),
				}})
			}
		}
		_, err := t.Exec(ctx, "UPDATE recorded_access SET grants = $1", now)
		return err
	})
}
