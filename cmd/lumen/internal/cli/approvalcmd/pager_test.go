package approvalcmd

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestThePagerShowsEveryCharacterOnAScreenThatChangesItsSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("ab界")), 1, 200, -1), 1, 60).Draw(t, "lines")
		pages := newPager(call("one", awaiting), strings.Join(lines, "\n")+"\n")
		var seen string
		for !pages.atEnd() {
			s := screen{rapid.IntRange(30, 120).Draw(t, "width"), rapid.IntRange(5, 40).Draw(t, "height")}
			rows, footer := pages.turn(forward, s)
			if used := len(s.wrap(strings.Join(rows, "\n")+"\n"+footer)) + 1; len(rows) == 0 || used > s.height {
				t.Fatalf("a page of %d rows takes %d of a screen of %d", len(rows), used, s.height)
			}
			seen += strings.Join(rows, "")
		}
		if want := strings.Join(lines, ""); seen != want {
			t.Fatalf("shown %q, want %q", seen, want)
		}
	})
}
