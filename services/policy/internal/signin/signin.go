// Package signin issues and spends the links that let a certificate's holder
// into the console.
package signin

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/services/policy/internal/audit"
	"github.com/lumen/lumen/services/policy/internal/pg"
)

// linkLife is how long a link can be used.
const linkLife = time.Minute

const (
	linkIssued audit.Action = "sign_in_link.issued"
	linkSpent  audit.Action = "sign_in_link.spent"
)

// Links are the unspent links. The database holds only their hashes.
type Links struct {
	db  *pg.DB
	log *audit.Log
}

// New returns the links in db.
func New(db *pg.DB, log *audit.Log) Links { return Links{db, log} }

func hash(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// Issue returns a token for an identity, and when it expires.
func (l Links) Issue(ctx context.Context, identity string) (token string, expires time.Time, err error) {
	var secret [32]byte
	_, _ = rand.Read(secret[:]) // never fails
	token = base64.RawURLEncoding.EncodeToString(secret[:])
	t := l.log.In(pg.NewTx(l.db.Pool, pg.Lock()), identity)
	err = t.Run(ctx, nil, func() error {
		expires = t.Now.Add(linkLife)
		t.Audit(audit.Event{Action: linkIssued})
		_, err := t.Exec(ctx, `WITH expired AS (DELETE FROM sign_in_links WHERE expires_at < $4)
			INSERT INTO sign_in_links VALUES ($1, $2, $3)`, hash(token), identity, expires, t.Now)
		return err
	})
	return token, expires, err
}

// Spend returns whose token this is, to the first console that presents it in time.
func (l Links) Spend(ctx context.Context, console, token string) (identity string, err error) {
	t := l.log.In(pg.NewTx(l.db.Pool, pg.Lock()), console)
	err = t.Run(ctx, nil, func() error {
		err := t.QueryRow(ctx, "DELETE FROM sign_in_links WHERE token_hash = $1 AND expires_at > $2 RETURNING identity",
			hash(token), t.Now).Scan(&identity)
		if errors.Is(err, pgx.ErrNoRows) {
			return fault.NotFound("this link has been used, or is more than a minute old; run lumen console open for a new one")
		}
		t.Audit(audit.Event{Action: linkSpent, Actor: identity, Detail: map[string]string{"via": console}})
		return err
	})
	return identity, err
}
