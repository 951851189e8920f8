package marker

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

func TestPostedFormNeverChanges(t *testing.T) {
	m, err := New("0123456789abcdef")
	if got, want := m.Append("Thanks."), "Thanks.\n\n<!-- lumen:operation 0123456789abcdef -->"; err != nil || got != want {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

func TestValueMustBeLongAndStayInsideTheComment(t *testing.T) {
	for _, secret := range []string{"", "short", "0123456789abcdef --> text"} {
		if m, err := New(secret); err == nil {
			t.Errorf("%q became %s", secret, m)
		}
	}
}

func TestAcceptedBodyCannotCarryAnotherOperationsMarker(t *testing.T) {
	own, _ := New("aaaaaaaaaaaaaaaa")
	other, _ := New("bbbbbbbbbbbbbbbb")
	piece := rapid.SampledFrom([]string{"<!--", " ", "\n", "lumen:", "operation", "bbbbbbbbbbbbbbbb", "-->", "x", string(other)})
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		var body string
		for _, p := range rapid.SliceOf(piece).Draw(t, "pieces") {
			body += p
		}
		if posted := own.Append(body); !own.In(posted) || other.In(posted) && !Resembles(body) {
			t.Fatalf("posted %q", posted)
		}
	})
}
