package app

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v4"
)

// ReadFile reads a file of at most limit bytes.
func ReadFile(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err == nil && int64(len(text)) > limit {
		return nil, Usagef("%s is larger than the limit of %d bytes", path, limit)
	}
	return text, err
}

// YAMLError words a syntax error for the person who edited the file.
func YAMLError(err error) error {
	e, ok := errors.AsType[*yaml.LoadError](err)
	if !ok || e.Stage != yaml.ScannerStage && e.Stage != yaml.ParserStage {
		return err
	}
	return fmt.Errorf("line %d: this is not YAML (%s); look for a tab, a no-break space or a missing quote", e.Mark.Line, e.Message)
}

// WriteFile replaces a file in one step, so that no reader sees half of it.
func WriteFile(path string, content []byte, mode fs.FileMode) error {
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(f.Name())
	_, err = f.Write(content)
	if err := errors.Join(err, f.Chmod(mode), f.Sync(), f.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return nil
}
