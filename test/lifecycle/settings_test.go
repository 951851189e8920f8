package lifecycle_test

import (
	"strings"
	"testing"

	"github.com/lumen/lumen/test/harness"
)

func TestABadSettingStopsAServiceAndIsNamed(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Options{Services: []harness.Service{
		harness.Catalog, harness.Policy, harness.APIs, harness.Gateway, harness.Console,
	}})
	for service, settings := range map[harness.Service][]string{
		harness.Catalog: {"--max-uploads=-1", "--drain-timeout=-1s", "--access-file=", "--otlp-endpoint=127.0.0.1:1", "--database-url=", "--database-pool-size=1"},
		harness.Policy:  {"--catalog=", "--approval-ttl=0", "--retention=-1h", "--commit-lanes=0", "--github-host=https://github.example.com"},
		harness.APIs:    {"--policy=", "--call-timeout=0", "--memory-budget-mib=-1"},
		harness.Gateway: {"--policy=", "--wait=2h", "--mcp-cert=alone.pem"},
		harness.Console: {"--policy=", "--url=", "--session-key-file=", "--requests-per-second=-1"},
	} {
		p := s.Process(service, 0)
		p.Stop(t)
		for _, setting := range settings {
			logged := len(p.Log())
			check(t, p.Replica.Start(setting))
			harness.Eventually(t, string(service)+" to refuse "+setting, func() bool { return !p.Running() })
			if flag, _, _ := strings.Cut(setting, "="); !strings.Contains(p.Log()[logged:], ": "+flag+" ") {
				t.Errorf("%s %s said %q", service, setting, p.Log()[logged:])
			}
		}
	}
}
