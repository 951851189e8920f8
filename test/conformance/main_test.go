//go:build conformance

// Package conformance_test runs Lumen against MCP programs that others wrote,
// all on loopback. Run it with make conformance, which installs them.
package conformance_test

import (
	"testing"

	"github.com/lumen/lumen/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
