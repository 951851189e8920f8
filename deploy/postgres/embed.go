// Package postgres holds the SQL that prepares a database for Lumen.
package postgres

import _ "embed" // for go:embed

// Roles is roles.sql. An administrator runs it in the database, as one
// statement batch, before the first migration.
//
//go:embed roles.sql
var Roles string
