package inbox

import (
	"context"
	"time"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// changesKept is how long a change stays for watchers to find.
const changesKept = 10 * time.Minute

// Watcher follows the inbox of some workspaces.
type Watcher struct {
	db    *pg.DB
	scope access.Scope
	// snapshot is what the database had committed at the last look.
	snapshot string
	looked   time.Time
}

// Watch returns a Watcher that has not yet looked.
func (i Inbox) Watch(scope access.Scope) *Watcher { return &Watcher{db: i.db, scope: scope} }

// Next returns the calls that have started waiting, changed or stopped waiting
// since the last look, oldest first. At the first look, and after so long that
// changes may have been forgotten, it returns all that wait, and says so.
func (w *Watcher) Next(ctx context.Context) (ids []string, all bool, err error) {
	// The wall clock also runs while a machine sleeps.
	now := time.Now().Round(0)
	f := pg.Within("workspace", w.scope)
	selection := "SELECT id FROM inbox"
	if all = now.Sub(w.looked) > changesKept/2; !all {
		selection = "SELECT DISTINCT operation_id FROM inbox_changes"
		// The upper bound leaves out rows that were restored from another server.
		f.And(`written_by >= pg_snapshot_xmin(?::text::pg_snapshot) AND NOT pg_visible_in_snapshot(written_by, ?::text::pg_snapshot)
			AND written_by < pg_snapshot_xmax(pg_current_snapshot())`, w.snapshot, w.snapshot)
	}
	err = w.db.Pool.QueryRow(ctx, "SELECT pg_current_snapshot()::text, ARRAY("+selection+f.Where()+"ORDER BY 1)", f.Args...).
		Scan(&w.snapshot, &ids)
	if err == nil {
		w.looked = now
	}
	return ids, all, err
}

func (i Inbox) forgetChanges(ctx context.Context) error {
	_, err := i.db.Pool.Exec(ctx, "DELETE FROM inbox_changes WHERE at < now() - $1::interval", changesKept)
	return err
}
