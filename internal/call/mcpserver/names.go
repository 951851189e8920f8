package mcpserver

import (
	"crypto/sha256"
	"encoding/base32"
	"regexp"
	"strings"

	"github.com/lumen/lumen/internal/call/tool"
)

const (
	maxNameBytes = 64
	hashLetters  = 16
	// MaxShortNameBytes leaves room for the prefix that a client adds, such as mcp__lumen__, within a model API's 64.
	MaxShortNameBytes = 48
	shortHashLetters  = 12
)

var (
	// A word has no "__" and no "_" at an end, so words joined by "__" split one way.
	word    = regexp.MustCompile(`^[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*$`)
	nonWord = regexp.MustCompile(`[^A-Za-z0-9-]+`)
)

// toolName returns what MCP clients call a tool. It depends on the ID alone, so
// no other tool's coming or going changes it. An ID that cannot be spelled
// exactly ends in "___" and its hash, which no exact spelling holds.
func toolName(id string) string {
	parts := idParts(id)
	name := strings.Join(parts, "__")
	exact := len(parts) > 0 && len(name) <= maxNameBytes
	for _, part := range parts {
		exact = exact && word.MatchString(part)
	}
	if exact {
		return name
	}
	return hashedName(id, maxNameBytes, hashLetters)
}

// shortName is toolName wherever that is short enough.
func shortName(id string) string {
	if name := toolName(id); len(name) <= MaxShortNameBytes {
		return name
	}
	return hashedName(id, MaxShortNameBytes, shortHashLetters)
}

func hashedName(id string, limit, letters int) string {
	// The end of an ID is the tool's own name, which says the most.
	slug := nonWord.ReplaceAllString(id, "_")
	slug = strings.Trim(slug[max(0, len(slug)-(limit-len("___")-letters)):], "_")
	sum := sha256.Sum256([]byte(id))
	return slug + "___" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:letters])
}

// idParts splits an ID of a known form, and returns nil for any other.
func idParts(id string) []string {
	if id == tool.ReadIssue || id == tool.CreateIssueComment {
		return strings.Split(id, ".")
	}
	parts := strings.Split(id, "/")
	switch {
	case parts[0] == tool.GitHubExtension:
	case len(parts) == 3:
		return parts
	case len(parts) == 2 && strings.HasPrefix(parts[1], "openapi:"):
		return []string{parts[0], strings.TrimPrefix(parts[1], "openapi:")}
	}
	return nil
}
