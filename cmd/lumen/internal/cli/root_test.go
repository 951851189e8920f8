package cli

import (
	"strings"
	"syscall"
	"testing"
)

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestACommandWhoseOutputIsLostFails(t *testing.T) {
	var stderr strings.Builder
	code := Run(t.Context(), []string{"check-openapi", "--document", "../../../../examples/status.openapi.yaml"}, nil, fullDisk{}, &stderr)
	if code != 1 || !strings.Contains(stderr.String(), "output was lost: no space left") {
		t.Errorf("exit code %d, with %q", code, stderr.String())
	}
}
