package rule

import (
	"slices"
	"testing"
)

func TestEveryKindOfSwitchCoversATool(t *testing.T) {
	want := []Switch{{VersionSwitch, "v1"}, {WorkspaceSwitch, "alpha"}, {HostSwitch, "mcp.example.com"}, {ToolSwitch, echo}}
	if got := SwitchesOver("alpha", echoPin()); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestEveryKindOfSwitchCoversAnInstall(t *testing.T) {
	v := notes("v1", "tool.example.com")
	v.Servers[0].Host = "2001:db8:0::1"
	want := []Switch{{VersionSwitch, "v1"}, {WorkspaceSwitch, "alpha"}, {HostSwitch, "2001:db8::1"}, {HostSwitch, "tool.example.com"}, {ToolSwitch, echo}}
	if got := v.switchesOver("alpha"); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
