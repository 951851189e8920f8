package egress

import (
	"testing"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
)

func TestEgressRefusesAToolThatPolicyShouldNotHaveGivenIt(t *testing.T) {
	for want, definition := range map[string]*tool.Definition{
		"CREDENTIALS_UNSUPPORTED": {Kind: tool.OpenAPI, NeedsCredential: true},
		"INVALID_REQUEST":         {Kind: tool.GitHub},
	} {
		if _, err := (adapters{}).Prepare(&dispatch.Call{Definition: definition}); fault.Name(fault.ReasonOf(err)) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
