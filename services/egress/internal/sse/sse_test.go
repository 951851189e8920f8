package sse

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

// readAll returns each event as name|data, and how the stream ended.
func readAll(r io.Reader, limit int) (events []string, at Position, err error) {
	reader := NewReader(r, limit, Position{})
	for {
		event, err := reader.Next()
		if err != nil {
			return events, reader.Position, err
		}
		events = append(events, event.Name+"|"+string(event.Data))
	}
}

var streams = map[string]struct {
	text   string
	events []string
	at     Position
}{
	"LF":                     {text: "event: a\ndata: 1\n\ndata:2\n\n", events: []string{"a|1", "|2"}},
	"CRLF":                   {text: "data: 1\r\ndata: 2\r\n\r\n", events: []string{"|1\n2"}},
	"CR":                     {text: "data: 1\rdata: 2\r\r", events: []string{"|1\n2"}},
	"one BOM":                {text: "\ufeffdata: 1\n\n\ufeffdata: 2\n\n", events: []string{"|1", "|"}},
	"comments":               {text: ": hello\n\n:\n\ndata: 1\n: there\nother: x\n\n", events: []string{"|1"}},
	"one space":              {text: "data:  a: b\ndata\n\n", events: []string{"| a: b\n"}},
	"priming":                {"id: 7\nretry: 1500\ndata:\n\ndata: 1\n\n", []string{"|", "|1"}, Position{"7", 1500 * time.Millisecond}},
	"bad id and retry":       {"id: 7\n\nid: 8\x00\nretry: -1\nretry: 1s\n\n", []string{"|", "|"}, Position{LastID: "7"}},
	"unfinished":             {"id: 1\ndata: 1\n\nid: 2\ndata: 2\n", []string{"|1"}, Position{LastID: "1"}},
	"a line of over 64 KiB":  {text: "data: " + strings.Repeat("x", 70_000) + "\n\n", events: []string{"|" + strings.Repeat("x", 70_000)}},
	"blank lines after a CR": {text: "data: 1\r\n\n\r\rdata: 2\n\r\n", events: []string{"|1", "|2"}},
}

func TestAStreamReadsTheSameHoweverItArrives(t *testing.T) {
	for name, c := range streams {
		for _, r := range []io.Reader{strings.NewReader(c.text), iotest.OneByteReader(strings.NewReader(c.text)), iotest.DataErrReader(strings.NewReader(c.text))} {
			events, at, err := readAll(r, 1<<20)
			if !slices.Equal(events, c.events) || at != c.at || !errors.Is(err, io.EOF) {
				t.Errorf("%s: got %.40q at %v, then %v", name, events, at, err)
			}
		}
	}
}

func TestAnEventThatEndsInCRDoesNotWaitForMore(t *testing.T) {
	more := iotest.ErrReader(errors.New("read past the event"))
	if event, err := NewReader(io.MultiReader(strings.NewReader("data: 1\r\r"), more), 100, Position{}).Next(); err != nil || string(event.Data) != "1" {
		t.Errorf("got %q, %v", event.Data, err)
	}
}

func TestLinesAndEventsStopAtTheLimit(t *testing.T) {
	for text, want := range map[string]error{
		"data: " + strings.Repeat("x", 100) + "\r\n\r\n": io.EOF,
		"data: " + strings.Repeat("x", 101) + "\n\n":     ErrTooLarge,
		strings.Repeat("data: 123456789\n", 11):          ErrTooLarge,
		": " + strings.Repeat("x", 200):                  ErrTooLarge,
	} {
		if _, _, err := readAll(strings.NewReader(text), 100); !errors.Is(err, want) {
			t.Errorf("%.20q: got %v, want %v", text, err, want)
		}
	}
}

// whole is a second reading of the format, on all of the text at once.
func whole(text string) (events []string) {
	lines := regexp.MustCompile("\r\n|\r|\n").Split(strings.TrimPrefix(text, "\ufeff"), -1)
	var name string
	var data []string
	var open bool
	for _, line := range lines[:len(lines)-1] {
		field, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		open = open || field != ""
		switch {
		case line == "" && open:
			events = append(events, name+"|"+strings.Join(data, "\n"))
			name, data, open = "", nil, false
		case field == "event":
			name = value
		case field == "data":
			data = append(data, value)
		}
	}
	return events
}

func FuzzReader(f *testing.F) {
	for _, c := range streams {
		f.Add(c.text[:min(len(c.text), 200)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		want := whole(text)
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if got, _, err := readAll(r, len(text)+1); !slices.Equal(got, want) || !errors.Is(err, io.EOF) {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
		}
		if got, _, _ := readAll(strings.NewReader(text), 8); len(got) > len(want) || !slices.Equal(got, want[:len(got)]) {
			t.Fatalf("under a small limit got %q, which does not start %q", got, want)
		}
	})
}
