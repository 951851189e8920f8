package worker

import (
	"bytes"
	"errors"

	"github.com/lumen/lumen/pkg/worker/internal/skilltree"
)

// ErrReserved is what WriteFile and EditFile return for a path that leads into
// .lumen.
var ErrReserved error = skilltree.ErrReserved

// WriteFile is a runner's write tool. It creates or replaces the file name,
// which is relative to the sandbox dir or absolute within it, and makes its
// folders. It refuses to leave dir, and refuses .lumen by any spelling.
func WriteFile(dir, name string, content []byte) error {
	return skilltree.Write(dir, name, content)
}

// EditFile is a runner's edit tool. It replaces the one occurrence of old in a
// file, under the same guard as WriteFile.
func EditFile(dir, name, old, replacement string) error {
	return skilltree.Edit(dir, name, func(content []byte) ([]byte, error) {
		switch at := bytes.Index(content, []byte(old)); {
		case old == "" || at < 0:
			return nil, errors.New("it does not hold the text to replace; read it again")
		case bytes.Contains(content[at+1:], []byte(old)):
			return nil, errors.New("it holds the text to replace more than once; include more of what surrounds it")
		}
		return bytes.Replace(content, []byte(old), []byte(replacement), 1), nil
	})
}
