package document

import (
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

func nodes(n *yaml.Node) int {
	count := 1
	for _, child := range n.Content {
		count += nodes(child)
	}
	return count
}

func FuzzMarksBoundTheNodes(f *testing.F) {
	for _, seed := range []string{"{a, b, c}", "[a: b, c: d, ? e]", "- - - a:\n-\n- ? b", "a:\nb:\nc: &x [1]\nd: *x", `{"a":[1,{"b":2}]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var root yaml.Node
		// The document, its root and a last "-" have no mark.
		if yaml.Load(text, &root) == nil && nodes(&root) > marks(text)+3 {
			t.Fatalf("%q has %d nodes and %d marks", text, nodes(&root), marks(text))
		}
	})
}

func TestAnAliasSharesItsAnchorsValueAndCountsInFull(t *testing.T) {
	tree, err := Read([]byte("a: &x {k: [1]}\nb: *x\nc: {<<: *x, j: 2}\n&n d: *n"))
	if err != nil {
		t.Fatal(err)
	}
	plain, _ := Read([]byte("a: {k: [1]}\nb: {k: [1]}\nc: {k: [1], j: 2}\nd: d"))
	members := tree.(map[string]any)
	if !reflect.DeepEqual(tree, plain) || reflect.ValueOf(members["a"]).Pointer() != reflect.ValueOf(members["b"]).Pointer() {
		t.Errorf("got %v, want %v with a and b shared", tree, plain)
	}
	nest := func(depth int, inside string) string {
		return strings.Repeat("[", depth) + inside + strings.Repeat("]", depth)
	}
	for text, deep := range map[string]bool{
		"a: &x [*x]": true,
		"a: &x " + nest(100, "1") + "\nb: " + nest(28, "*x"):                   true,
		"a: &x " + nest(100, "1") + "\nb: " + nest(27, "*x"):                   false,
		"a: " + nest(100, "1") + "\nb: &x [1]\nc: " + nest(100, "*x"):          false,
		"a: &x " + nest(99, "1") + "\nb: &y [*x]\nc: " + nest(28, "*y") + "\n": true,
	} {
		if _, err := Read([]byte(text)); (err != nil) != deep || deep && !strings.Contains(err.Error(), "nested") {
			t.Errorf("%.30q…: got %v", text, err)
		}
	}
}
