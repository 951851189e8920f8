package postgres

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Role is one of the roles that Lumen's migrations expect.
type Role string

// The roles, which the server knows as lumen_<role>.
const (
	Owner   Role = "owner"
	Catalog Role = "catalog"
	Policy  Role = "policy"
)

func roles() []Role { return []Role{Owner, Catalog, Policy} }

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

// Every name and password in these statements is a constant or hex digits.
func (d *Database) create(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, d.server.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	var setup strings.Builder
	setup.WriteString("SELECT pg_advisory_xact_lock(hashtext('lumen roles'));")
	for _, role := range roles() {
		for _, statement := range []string{
			fmt.Sprintf("CREATE ROLE lumen_%s NOLOGIN", role),
			fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s' IN ROLE lumen_%s", d.login(role), d.password(role), role),
		} {
			fmt.Fprintf(&setup, "DO $$ BEGIN %s; EXCEPTION WHEN duplicate_object THEN END $$;", statement)
		}
		fmt.Fprintf(&setup, "ALTER ROLE %s SET role = lumen_%s;", d.login(role), role)
	}
	if _, err := conn.Exec(ctx, setup.String()); err != nil {
		return err
	}

	var exists bool
	if err := conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)", d.Name).Scan(&exists); err != nil {
		return err
	}
	if !exists {
		if _, err := conn.Exec(ctx, "CREATE DATABASE "+d.Name+" OWNER lumen_owner TEMPLATE template0 ENCODING 'UTF8'"); err != nil {
			return err
		}
	}
	_, err = conn.Exec(ctx, fmt.Sprintf("REVOKE ALL ON DATABASE %[1]s FROM PUBLIC; GRANT CONNECT ON DATABASE %[1]s TO lumen_catalog, lumen_policy", d.Name))
	return err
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
	u.RawQuery = query.Encode()
	return &u
}

// Drop removes the database and its logins.
func (d *Database) Drop(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, d.server.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "DROP DATABASE IF EXISTS "+d.Name+" WITH (FORCE)"); err != nil {
		return err
	}
	_, err = conn.Exec(ctx, fmt.Sprintf("DROP ROLE IF EXISTS %s, %s, %s", d.login(Owner), d.login(Catalog), d.login(Policy)))
	return err
}
