package paging

import (
	"encoding/base64"
	"flag"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

type request struct {
	size  int32
	token string
}

func (r request) GetPageSize() int32   { return r.size }
func (r request) GetPageToken() string { return r.token }

func token(key string) string { return base64.RawURLEncoding.EncodeToString([]byte(key)) }

func TestThePageSizeHasADefaultAndACeiling(t *testing.T) {
	for asked, want := range map[int32]int{0: 100, 1: 1, 500: 500, 1 << 30: 500} {
		if p, err := Parse(request{size: asked}, 2); err != nil || p.Size != want || !slices.Equal(p.After, []string{"", ""}) {
			t.Errorf("size %d gave %v, %v", asked, p, err)
		}
	}
}

var invalid = []request{{size: -1}, {token: "not base64"}, {token: token("one part")}, {token: token("a\n\x00")}, {token: token("a\n\xff")}}

func TestANegativeSizeOrAForeignTokenIsRefused(t *testing.T) {
	for _, req := range invalid {
		if p, err := Parse(req, 2); fault.ReasonOf(err) != corev1.Reason_REASON_INVALID_REQUEST {
			t.Errorf("%v gave %v, %v", req, p, err)
		}
	}
}

func TestPagesGiveEveryRowOnceAndEndWithoutAnEmptyOne(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	row := rapid.Custom(func(t *rapid.T) []string {
		return []string{rapid.StringMatching(`[ab]{1,2}`).Draw(t, "workspace"), rapid.StringMatching(`[aé/\n]{0,3}`).Draw(t, "name")}
	})
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfDistinct(row, func(r []string) [2]string { return [2]string(r) }).Draw(t, "rows")
		slices.SortFunc(rows, slices.Compare)
		var got [][]string
		for req := (request{size: rapid.Int32Range(1, 5).Draw(t, "size")}); ; {
			p, err := Parse(req, 2)
			if err != nil {
				t.Fatal(err)
			}
			after := slices.DeleteFunc(slices.Clone(rows), func(r []string) bool { return slices.Compare(r, p.After) <= 0 })
			page, next := Cut(p, after[:min(len(after), p.Limit())], func(r []string) []string { return r })
			if len(page) > int(req.size) || len(page) == 0 && req.token != "" || len(got) > len(rows) {
				t.Fatalf("after %q came %q", got, page)
			}
			if got, req.token = append(got, page...), next; next == "" {
				break
			}
		}
		if !slices.EqualFunc(got, rows, slices.Equal) {
			t.Fatalf("got %q", got)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, req := range append(invalid, request{7, token("alpha\nnotes")}) {
		f.Add(req.size, req.token)
	}
	f.Fuzz(func(t *testing.T, size int32, token string) {
		p, err := Parse(request{size, token}, 2)
		key := strings.Join(p.After, " ")
		if err == nil && (p.Size < 1 || p.Size > maxSize || len(p.After) != 2 || !utf8.ValidString(key) || strings.Contains(key, "\x00")) {
			t.Errorf("the database cannot be asked for %#v", p)
		}
	})
}
