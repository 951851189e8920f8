// Package examples holds a plugin and OpenAPI documents to try Lumen with.
package examples

import "embed"

// Files holds the plugin's folder, tickets, and the documents.
//
//go:embed tickets *.openapi.yaml
var Files embed.FS
