package schema_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/pkg/openapi"
)

func TestTheOperationsOfRealAPIsAreShownPlainly(t *testing.T) {
	documents, _ := filepath.Glob("../../../../shared/corpus/openapi/*.*[nl]")
	if len(documents) == 0 {
		t.Skip("there is no corpus beside the repository")
	}
	operations := 0
	for _, name := range documents {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		m, err := openapi.Ingest(text, openapi.Options{Profile: openapi.Extended})
		if err != nil {
			continue // The folder also holds what is expected of its documents.
		}
		for _, op := range m.Operations() {
			d, err := m.Definition(op.ID)
			if err != nil {
				t.Fatal(err)
			}
			shown := schema.Plain(d.InputSchema).JSON
			if operations++; whyNotPlain(shown) != nil || len(shown) > len(d.InputSchema)+10<<10 || len(shown) < len(d.InputSchema)/2 {
				t.Errorf("%s of %s: %d bytes became %d: %v", op.ID, filepath.Base(name), len(d.InputSchema), len(shown), whyNotPlain(shown))
			}
		}
	}
	if operations < 100 {
		t.Errorf("only %d operations were tried", operations)
	}
}
