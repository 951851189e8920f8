package tool

import "testing"

func TestStorableTextIsWholeCharactersWithoutNUL(t *testing.T) {
	for text, want := range map[string]string{"abc": "abc", "abcde": "abcd", "abcé": "abc", "a\x00\xffb": "ab"} {
		if got := Storable(text, 4); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}
