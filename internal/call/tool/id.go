package tool

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// MaxIDBytes bounds a tool's ID.
const MaxIDBytes = 1024

// MCPID returns the ID of a server's tool. The server's name is escaped, so
// that no two servers and tools share an ID.
func MCPID(extension, server, name string) string {
	return extension + "/" + strings.ReplaceAll(url.PathEscape(server), ":", "%3A") + "/" + name
}

// OpenAPIID returns the ID of an OpenAPI operation's tool.
func OpenAPIID(extension, operationID string) string { return extension + "/openapi:" + operationID }

// Extension returns the extension that a tool's ID names.
func Extension(id string) string {
	if id == ReadIssue || id == CreateIssueComment {
		return GitHubExtension
	}
	extension, _, _ := strings.Cut(id, "/")
	return extension
}

// KindOfID returns the kind of definition that a tool's ID names.
func KindOfID(id string) Kind {
	switch extension := Extension(id); {
	case extension == GitHubExtension:
		return GitHub
	case strings.HasPrefix(id, OpenAPIID(extension, "")):
		return OpenAPI
	}
	return MCP
}

// Name returns the name by which its server, its API or the connector knows the tool with an ID.
func Name(id string) string {
	switch extension := Extension(id); KindOfID(id) {
	case GitHub:
		return strings.TrimPrefix(id, extension+".")
	case OpenAPI:
		return strings.TrimPrefix(id, OpenAPIID(extension, ""))
	}
	parts := strings.SplitN(id, "/", 3)
	return parts[len(parts)-1]
}

// An extension's name is also a folder's name in a sandbox.
var extensionName = regexp.MustCompile(`^[a-z0-9]([a-z0-9._-]{0,62}[a-z0-9])?$`)

// CheckSourceName says whether an operator may import under this name.
func CheckSourceName(name string) error {
	switch {
	case !extensionName.MatchString(name):
		return fmt.Errorf(`source name %.80q is not valid: use 1 to 64 of a-z, 0-9, ".", "_" and "-", with a letter or digit at each end`, name)
	case Extension(name) == GitHubExtension:
		return fmt.Errorf("source name %q is reserved for the built-in GitHub connector: choose another, such as github-mcp", name)
	}
	return nil
}
