package postgres

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	deploy "github.com/lumen/lumen/deploy/postgres"
)

// Role is one of the roles that Lumen's migrations expect.
type Role string

// The roles, which the server knows as lumen_<role>.
const (
	Owner   Role = "owner"
	Catalog Role = "catalog"
	Policy  Role = "policy"
)

// Secret stands for one database: its name and its passwords derive from it.
type Secret string

// NewSecret returns the secret of a new database.
func NewSecret() Secret { return Secret(rand.Text()) }

func (s Secret) derive(purpose string) string {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte(purpose))
	return hex.EncodeToString(mac.Sum(nil))
}

// Database is one stack's database. Roles belong to a whole server, so it has
// logins of its own that are members of them, and changes no other's password.
type Database struct {
	Name   string
	server *Server
	secret Secret
}

// Database returns the secret's database, and creates it if need be.
func (s *Server) Database(ctx context.Context, secret Secret) (*Database, error) {
	d := &Database{Name: "lumen_" + secret.derive("name")[:12], server: s, secret: secret}
	if err := d.create(ctx); err != nil {
		return nil, fmt.Errorf("creating database %s and its roles, which takes a superuser: %w", d.Name, err)
	}
	return d, nil
}

// create prepares the database as a deployment does. Every name and password in
// its statements is a constant or hex digits.
func (d *Database) create(ctx context.Context) error {
	err := run(ctx, d.server.URL(), "CREATE DATABASE "+d.Name+" TEMPLATE template0 ENCODING 'UTF8'")
	if refusal, ok := errors.AsType[*pgconn.PgError](err); err != nil && (!ok || refusal.Code != pgerrcode.DuplicateDatabase) {
		return err
	}
	var logins strings.Builder
	for _, role := range []Role{Owner, Catalog, Policy} {
		fmt.Fprintf(&logins, `
			DO $$ BEGIN CREATE ROLE %[1]s LOGIN PASSWORD '%[2]s' IN ROLE lumen_%[3]s; EXCEPTION WHEN duplicate_object THEN END $$;
			ALTER ROLE %[1]s SET role = lumen_%[3]s;`, d.login(role), d.password(role), role)
	}
	return run(ctx, d.SuperuserURL(), deploy.Roles, logins.String())
}

func run(ctx context.Context, url string, statements ...string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (d *Database) login(role Role) string    { return d.Name + "_" + string(role) }
func (d *Database) password(role Role) string { return d.secret.derive(string(role))[:32] }

// URL returns the URL with which a role logs in.
func (d *Database) URL(role Role) string {
	u := d.at()
	u.User = url.UserPassword(d.login(role), d.password(role))
	// These would override the role, and give a service the superuser's rights.
	query := u.Query()
	query.Del("user")
	query.Del("password")
	// A service must find the primary without being told to.
	query.Del("target_session_attrs")
	u.RawQuery = query.Encode()
	return u.String()
}

// SuperuserURL returns the superuser's URL for this database.
func (d *Database) SuperuserURL() string { return d.at().String() }

func (d *Database) at() *url.URL {
	u := *d.server.admin
	u.Path = "/" + d.Name
	query := u.Query()
	query.Del("dbname")
	if standby := d.server.standby; standby != nil {
		u.Host += "," + standby.admin.Host
		query.Set("target_session_attrs", "read-write")
	}
	u.RawQuery = query.Encode()
	return &u
}

// Drop removes the database and its logins.
func (d *Database) Drop(ctx context.Context) error {
	return run(ctx, d.server.URL(), "DROP DATABASE IF EXISTS "+d.Name+" WITH (FORCE)",
		fmt.Sprintf("DROP ROLE IF EXISTS %s, %s, %s", d.login(Owner), d.login(Catalog), d.login(Policy)))
}
