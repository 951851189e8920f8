package toolinfo

import (
	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// PrintUnchanged says so if an upgrade keeps the very content that is installed, and what accepting it does all the same.
func PrintUnchanged(a *app.App, diff *policyv1.CapabilityDiff) {
	if diff.GetFromVersionDigest() != "" && len(diff.GetChanges()) == 0 {
		a.Printf("  %s\n  %s\n",
			a.Paint(app.Notice, "The kept content is unchanged; the versions differ only in how they were packed or named."),
			a.Paint(app.Notice, "Accepting this one still resets the tools: each is disabled, and its approvals end."))
	}
}
