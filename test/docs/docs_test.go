// Package docs_test keeps the pages under docs/ true to the code.
package docs_test

import (
	"os"
	"path/filepath"
	"testing"
)

const (
	root = "../.."
	docs = root + "/docs"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	check(t, err)
	return paths
}
