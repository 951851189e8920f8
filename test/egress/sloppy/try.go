package sloppy

import (
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/call/toolrule"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	egressv1 "github.com/lumen/lumen/pkg/gen/lumen/egress/v1"
	"github.com/lumen/lumen/test/harness"
)

// Try has Lumen discover, import and call every server, and fails the test unless each goes as the table says.
func Try(t *testing.T, servers []*Server) {
	upstream := harness.NewUpstream(t, "sloppy.example.com", Handler(servers))
	stack := harness.Start(t, harness.Options{Upstreams: []*harness.Upstream{upstream}})
	request := &egressv1.DiscoverToolsRequest{ArchiveDigest: digest.Bytes(nil).String()}
	for _, s := range servers {
		request.Servers = append(request.Servers, &egressv1.ServerAddress{Name: s.Name, Url: "https://" + upstream.Host + "/" + s.Name})
	}
	plugin, usable := harness.Plugin{Name: "sloppy"}, map[*Server]*egressv1.DiscoveredTool{}
	for i, found := range harness.Ask(t, stack.Operator().Egress.DiscoverTools, request).GetServers() {
		if listed := len(found.GetTools()) == 1; listed == servers[i].Broken {
			t.Errorf("%s: discovery gave %v", servers[i].Name, found)
		} else if listed {
			act := found.GetTools()[0]
			usable[servers[i]] = act
			plugin.Servers = append(plugin.Servers, harness.PluginServer{
				Name: found.GetName(), URL: request.GetServers()[i].GetUrl(),
				Tools: []harness.MCPTool{{Name: act.GetName(), Description: act.GetDescription(), Schema: act.GetInputSchemaJson()}},
			})
		}
	}
	stack.Provide(t, "alpha", plugin)
	attempt := stack.StartAttempt(t, "alpha")
	for s, act := range usable {
		t.Run(s.Name, func(t *testing.T) {
			id, before := "sloppy/"+s.Name+"/act", s.Calls()
			if s.Invalid != "" {
				_, err := attempt.TryCall(t.Context(), id, s.Invalid, s.Name)
				harness.WantReason(t, err, corev1.Reason_REASON_INVALID_ARGUMENTS)
			}
			op := attempt.CallApproved(t, id, s.Call())
			if harness.WantState(t, op, corev1.OperationState_OPERATION_STATE_SUCCEEDED); !strings.Contains(op.GetResult().GetJson(), Result) {
				t.Errorf("the result is %s", op.GetResult().GetJson())
			}
			if n := s.Calls() - before; n != 1 {
				t.Errorf("the server received %d calls", n)
			}
			advice := toolrule.Unenforced(&tool.Definition{Kind: tool.MCP, InputSchema: []byte(act.GetInputSchemaJson())})
			if (len(advice) > 0) != (s.Unenforced != "") || !strings.Contains(strings.Join(advice, " "), s.Unenforced) {
				t.Errorf("the reviewer is told %q", advice)
			}
		})
	}
}
