package reload

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text reads a file that holds one secret, without any byte-order mark and the
// white space around it. An error names the path, and never the contents.
func Text(path string) (string, error) {
	data, err := readFile(path)
	if err != nil {
		return "", err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return "", fmt.Errorf("%s is not text; save it as UTF-8", path)
	}
	text := strings.TrimSpace(string(data))
	if text == "" {
		return "", fmt.Errorf("%s is empty; write the secret in it", path)
	}
	return text, nil
}
