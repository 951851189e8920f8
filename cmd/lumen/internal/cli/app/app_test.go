package app

import (
	"bytes"
	"fmt"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/internal/platform/printable"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

func TestAQuotedWordReachesAShellUnchanged(t *testing.T) {
	words := []string{"", "plain/id:1", "a b", "it's", "$(echo x)`echo y`", "*", "~", "#", "!!", "{a,b}", `\`, "a\nb';echo z", "\x1b[2J\u202e\xff7"}
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, printable.ShellWord(word))
	}
	line := strings.Join(quoted, " ")
	out, err := exec.Command("bash", "-c", `printf '%s\0' `+line).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(out) != want || printable.Line(line) != line {
		t.Fatalf("%s gave %q, %v", line, out, err)
	}
}

func TestJSONHasEveryProtoFieldAndHidesNothing(t *testing.T) {
	var out bytes.Buffer
	err := New(nil, &out, nil).PrintJSONLine(map[string]any{"files": []*corev1.SkillFile{{Path: "a\u202e", Size: 9007199254740993}}, "none": (*corev1.Skill)(nil)})
	if want := `{"files":[{"path":"a\u202e","digest":"","size":"9007199254740993"}],"none":null}` + "\n"; err != nil || out.String() != want {
		t.Fatalf("got %s, %v", &out, err)
	}
}

func TestCollectReadsEveryPageAndSaysWhenItStopsEarly(t *testing.T) {
	pages := map[string]*policyv1.ListDriftResponse{
		"":  {Drifts: make([]*policyv1.Drift, 2), NextPageToken: "2"},
		"2": {Drifts: make([]*policyv1.Drift, 2)},
	}
	for limit, want := range []string{"4 false", "1 true", "2 true", "3 true", "4 false", "4 false"} {
		all, more, err := Collect(limit, func(token string) (*policyv1.ListDriftResponse, error) { return pages[token], nil }, (*policyv1.ListDriftResponse).GetDrifts)
		if got := fmt.Sprint(len(all), more); err != nil || got != want {
			t.Errorf("limit %d: got %s, %v; want %s", limit, got, err, want)
		}
	}
}

func FuzzContextsFileSurvivesARoundTrip(f *testing.F) {
	f.Add([]byte("\ufeffcurrent: a\r\ncontexts:\r\n  a: {cert: c, key: k, bundle: b, policy: {address: 'h:1'}}\r\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		config, err := parseConfig(text)
		if err != nil {
			return
		}
		if text, err = yaml.Dump(config); err != nil {
			t.Fatal(err)
		}
		if again, err := parseConfig(text); err != nil || !reflect.DeepEqual(config, again) {
			t.Fatalf("%q reads as %+v, %v", text, again, err)
		}
	})
}
