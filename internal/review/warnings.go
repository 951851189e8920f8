package review

import (
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/call/toolrule"
	"github.com/lumen/lumen/internal/review/advice"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Warnings returns what a reviewer should know before enabling a tool. They
// quote its definition, so they are untrusted.
func Warnings(summary *corev1.ToolSummary, definition *corev1.ToolDefinition) []string {
	verified, err := tool.Verified(definition, summary.GetDefinitionDigest())
	if err != nil {
		return []string{err.Error()}
	}
	warnings := toolrule.Unenforced(verified)
	if places := advice.CredentialParameters(definition); len(places) > 0 {
		warnings = append(warnings, advice.CredentialWarning(places))
	}
	return warnings
}
