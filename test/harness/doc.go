// Package harness gives a test Lumen's real processes, on a fresh database.
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestAnApprovedCallArrivesOnce(t *testing.T) {
//		server := harness.NewMCPServer(t, "mcp.example.com")
//		s := harness.Start(t, harness.Options{Upstreams: []*harness.Upstream{server.Upstream}})
//		plugin := server.Plugin("notes")
//		s.Provide(t, "alpha", plugin) // import, install, enable
//		attempt := s.StartAttempt(t, "alpha")
//		op := attempt.Call(t, plugin.ToolID("echo"), `{"text":"hi"}`, "key-1")
//		s.Approve(t, op)
//		op = attempt.Call(t, plugin.ToolID("echo"), `{"text":"hi"}`, "key-1")
//		harness.WantState(t, op, corev1.OperationState_OPERATION_STATE_SUCCEEDED)
//		// len(server.Calls()) == 1
//	}
//
// A step that takes a testing.TB fails the test if it does not succeed. To test
// a refusal, use a Client's own RPCs and WantReason. A stack costs several
// processes, so tests that can share one should, each in its own workspace.
//
// Nothing leaves the machine: egress always has a development route, and so
// resolves no other name, and github always talks to a stand-in.
//
// The go command cannot tell that a test depends on the services' source: run
// these tests with -count=1.
package harness
