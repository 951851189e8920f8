package egress_test

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/test/harness"
)

func TestAToolWithItsOwnTimeMayBeSilentPastTheUsualLimits(t *testing.T) {
	const limit = 500 * time.Millisecond
	p := newPuppet(t, "slow.example.com", "", "", onCall(func(x *exchange) {
		select {
		case <-time.After(4 * limit):
			x.behave()
		case <-x.r.Context().Done():
		}
	}))
	s := harness.Start(t, harness.Options{
		Upstreams: []*harness.Upstream{p.Upstream},
		Flags:     map[harness.Service][]string{harness.Egress: {"--call-timeout=" + limit.String(), "--idle-timeout=" + (3 * limit).String()}},
	})
	plugin := p.plugin("slow")
	toolID := plugin.ToolID("act")
	s.Provide(t, "alpha", plugin)
	s.Disable(t, "alpha", toolID)
	request, err := harness.EnableRequest(s.Installation(t, "alpha", "slow"), toolID)
	if err != nil {
		t.Fatal(err)
	}
	request.Timeout = durationpb.New(time.Minute)
	harness.Ask(t, s.Reviewer("alpha").Installations.EnableTool, request)
	harness.WantState(t, s.StartAttempt(t, "alpha").CallApproved(t, toolID, `{}`), succeeded)
}
