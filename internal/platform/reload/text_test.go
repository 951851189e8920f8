package reload_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/platform/reload"
)

func TestASecretIsTheSameHoweverItsFileWasSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	for saved, want := range map[string]string{
		"a b": "a b", "a b\n": "a b", "\ufeffa b\r\n": "a b", "\xff\xfea\x00 \x00b\x00\r\x00\n\x00": "a b", "\ufeff \n": "",
	} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := reload.Text(path)
		if got != want || (want == "") != (err != nil && strings.Contains(err.Error(), path+" is empty")) {
			t.Errorf("%q gives %q, %v", saved, got, err)
		}
	}
}
