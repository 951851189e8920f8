package reload_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/platform/reload"
)

func number(data []byte) (int, error) { return strconv.Atoi(string(data)) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o600))
}

func expect(t *testing.T, v *reload.Value[int], value int, changed, fails bool) {
	t.Helper()
	gotChanged, err := v.Refresh()
	if v.Get() != value || gotChanged != changed || (err != nil) != fails || (v.Err() != nil) != fails {
		t.Fatalf("value %d, changed %t, error %v; want %d, %t, failure %t", v.Get(), gotChanged, err, value, changed, fails)
	}
}

func TestAnEditIsSeenEvenWithTheSameSizeAndTime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "n")
	write(t, path, "1")
	before, err := os.Stat(path)
	check(t, err)
	v, err := reload.File(path, number)
	check(t, err)
	expect(t, v, 1, false, false)

	write(t, path, "2")
	check(t, os.Chtimes(path, before.ModTime(), before.ModTime()))
	expect(t, v, 2, true, false)
}

func TestAKubernetesSymlinkSwapIsSeen(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/..one/n", "1")
	check(t, os.Symlink("..one", dir+"/..data"))
	check(t, os.Symlink("..data/n", dir+"/n"))
	v, err := reload.File(dir+"/n", number)
	check(t, err)

	write(t, dir+"/..two/n", "2")
	check(t, os.Symlink("..two", dir+"/..next"))
	check(t, os.Rename(dir+"/..next", dir+"/..data"))
	check(t, os.RemoveAll(dir+"/..one"))
	expect(t, v, 2, true, false)
}

func TestABadOrMissingFileKeepsTheLastGoodValue(t *testing.T) {
	path := filepath.Join(t.TempDir(), "n")
	write(t, path, "1")
	v, err := reload.File(path, number)
	check(t, err)

	write(t, path, "one")
	expect(t, v, 1, false, true)
	expect(t, v, 1, false, true)
	if !strings.Contains(v.Err().Error(), path) {
		t.Errorf("the error %q does not name the file", v.Err())
	}
	check(t, os.Remove(path))
	expect(t, v, 1, false, true)
	write(t, path, "1")
	expect(t, v, 1, false, false)
	write(t, path, "3")
	expect(t, v, 3, true, false)
}

func TestAFilePastTheLimitIsRefusedUnparsed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "n")
	write(t, path, "")
	check(t, os.Truncate(path, reload.MaxFileBytes+1))
	_, err := reload.File(path, func([]byte) (int, error) {
		t.Error("it was parsed")
		return 0, nil
	})
	if err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Fatalf("got %v, want the limit", err)
	}
}
