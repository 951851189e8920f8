package review

import (
	"fmt"
	"slices"
	"testing"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

func TestADriftIsSetOutOnlyIfItsReportLeavesNoDoubt(t *testing.T) {
	for report, want := range map[string][]Difference{
		`the input schema changed: "/a" was removed; "/b" was added as 1`: {{"/a", "present", "removed"}, {"/b", "absent", "1"}},
		`the description changed from "a" to "b"…; the input schema accepts the same, and so on: "/default" was 1 and is 2`: {
			{"description", "a", "b…"}, {"/default", "1", "2"},
		},
		`the input schema changed: "/a" was "x and is y" and is "z"`: nil,
		`the description changed from "a" to "b"; and more`:          nil,
	} {
		if got := Differences(&policyv1.Drift{Detail: report}); !slices.Equal(got, want) {
			t.Errorf("%s gives %q", report, got)
		}
	}
}

func FuzzNoDescriptionPassesForAnotherDifference(f *testing.F) {
	f.Add("Reads.", `x"; the input schema changed: "/a" was removed`)
	f.Fuzz(func(t *testing.T, before, after string) {
		Differences(&policyv1.Drift{Detail: after})
		got := Differences(&policyv1.Drift{Detail: fmt.Sprintf("the description changed from %q to %q", before, after)})
		if !slices.Equal(got, []Difference{{"description", before, after}}) {
			t.Errorf("got %q", got)
		}
	})
}
