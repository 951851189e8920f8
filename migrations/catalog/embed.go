// Package catalog holds the migrations of the catalog service's schema.
package catalog

import "embed"

// Files are the migrations, in golang-migrate's format.
//
//go:embed *.sql
var Files embed.FS
