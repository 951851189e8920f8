// Package examples holds a plugin and an OpenAPI document to try Lumen with.
package examples

import "embed"

// Files holds the plugin's folder, tickets, and status.openapi.yaml.
//
//go:embed tickets status.openapi.yaml
var Files embed.FS
