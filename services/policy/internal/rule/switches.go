package rule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// SwitchKind is what a switch covers. Its text is the API's name for it.
type SwitchKind string

// The kinds of switch.
const (
	ToolSwitch       SwitchKind = "TOOL"
	HostSwitch       SwitchKind = "HOST"
	WorkspaceSwitch  SwitchKind = "WORKSPACE"
	VersionSwitch    SwitchKind = "VERSION"
	ConnectionSwitch SwitchKind = "CONNECTION"
)

// Switch is a suspension or a revocation.
type Switch struct {
	Kind   SwitchKind
	Target string
}

// SwitchesOver lists the switches that would stop a tool in a workspace.
func SwitchesOver(workspace string, p Pin) []Switch {
	all := []Switch{
		{VersionSwitch, p.VersionDigest}, {WorkspaceSwitch, workspace}, {HostSwitch, p.Host}, {ToolSwitch, p.ToolID},
	}
	if p.Connection != "" {
		all = append(all, Switch{ConnectionSwitch, p.Connection})
	}
	return all
}

// Compare orders switches by kind, and then by target.
func (s Switch) Compare(other Switch) int {
	return cmp.Or(cmp.Compare(s.Kind, other.Kind), cmp.Compare(s.Target, other.Target))
}

// Stopped returns the refusal of the first of some switches that is in force,
// or nil. Those in force are sorted by Compare.
func Stopped(inForce []Switch, switches ...Switch) error {
	for _, s := range switches {
		if _, set := slices.BinarySearchFunc(inForce, s, Switch.Compare); set {
			return s.Refusal()
		}
	}
	return nil
}

// Refusal is what those whom the switch stops are told. The operator's note is
// left out, since an agent may read this.
func (s Switch) Refusal() *fault.Error {
	if s.Kind == VersionSwitch {
		return fault.New(corev1.Reason_REASON_VERSION_REVOKED,
			"an operator revoked version %s for good; install another version", s.Target)
	}
	return fault.New(corev1.Reason_REASON_SUSPENDED, "an operator suspended %s %s; lumen switches says who and why",
		strings.ToLower(string(s.Kind)), s.Target)
}
