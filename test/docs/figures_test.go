package docs_test

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// figure is a link from a quantity to the constant that sets it, such as
// [1 MiB](../internal/call/tool/arguments.go "MaxArgumentBytes").
var figure = regexp.MustCompile(`\[([\d,]+) ?([^]]*)\]\((\S+\.go) "(\w+)"\)`)

func TestEachLinkedFigureIsItsConstant(t *testing.T) {
	scales := map[string]int64{
		"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30,
		"second": int64(time.Second), "minute": int64(time.Minute), "hour": int64(time.Hour), "day": int64(24 * time.Hour),
	}
	checked := 0
	for _, page := range glob(t, docs+"/*.md") {
		for _, link := range figure.FindAllStringSubmatch(read(t, page), -1) {
			stated, err := strconv.ParseInt(strings.ReplaceAll(link[1], ",", ""), 10, 64)
			check(t, err)
			if scale, ok := scales[strings.TrimSuffix(link[2], "s")]; ok {
				stated *= scale
			}
			if actual := constantIn(t, filepath.Join(docs, link[3]), link[4]); actual != stated {
				t.Errorf("%s has %s, and the constant is %d", page, link[0], actual)
			}
			checked++
		}
	}
	if checked == 0 {
		t.Error("no page links a figure")
	}
}

// constantIn evaluates a constant that is made of numbers and units of time.
func constantIn(t *testing.T, path, name string) int64 {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	check(t, err)
	units := strings.NewReplacer("time.Second", "1e9", "time.Minute", "60e9", "time.Hour", "3600e9")
	for node := range ast.Preorder(file) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || len(spec.Values) != 1 || spec.Names[0].Name != name {
			continue
		}
		result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, units.Replace(types.ExprString(spec.Values[0])))
		if err != nil {
			t.Fatalf("%s in %s is not made of numbers alone: %v", name, path, err)
		}
		value, _ := constant.Int64Val(constant.ToInt(result.Value))
		return value
	}
	t.Fatalf("%s has no constant %s", path, name)
	return 0
}
