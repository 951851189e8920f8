package egress

import (
	"testing"

	"github.com/lumen/lumen/internal/dispatch"
	"github.com/lumen/lumen/internal/fault"
	"github.com/lumen/lumen/internal/tool"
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
