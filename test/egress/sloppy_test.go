package egress_test

import (
	"testing"

	"github.com/lumen/lumen/test/egress/sloppy"
)

func TestSloppyServersAreListedAndCalled(t *testing.T) { sloppy.Try(t, sloppy.Servers()) }
