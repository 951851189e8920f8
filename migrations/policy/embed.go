// Package policy holds the migrations of the policy service's schema.
package policy

import "embed"

// Files are the migrations, in golang-migrate's format.
//
//go:embed *.sql
var Files embed.FS
