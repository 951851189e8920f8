package serve

import (
	"bytes"
	"io"
)

// withoutAnswers is the output of the standard library's logger. There net/http's client
// quotes whatever a server sends past the end of an answer, which may echo a credential.
type withoutAnswers struct{ out io.Writer }

func (w withoutAnswers) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("Unsolicited response")) {
		return len(line), nil
	}
	return w.out.Write(line)
}
