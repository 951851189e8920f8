package document

import "bytes"

const (
	// maxYAMLMarks bounds the parser's own tree, which it builds whole before any node can be counted.
	maxYAMLMarks = 2_500_000
	// What one node takes in that tree or in ours, and how often the text is held: as it came, decoded, as
	// strings, and in the manifest and its encodings.
	nodeBytes  = 200
	textCopies = 6
)

// marks returns at least the number of nodes in JSON or YAML text: none can be
// written without one of these, and some make both a key and a value.
func marks(text []byte) (n int) {
	for _, makesTwo := range []string{",", ":", "{", "?"} {
		n += 2 * bytes.Count(text, []byte(makesTwo))
	}
	for _, makesOne := range []string{"[", "- ", "-\t", "-\n", "-\r"} {
		n += bytes.Count(text, []byte(makesOne))
	}
	return n
}

// Memory estimates the most that reading text and making a manifest of it hold at once.
func Memory(text []byte) int64 { return nodeBytes*int64(marks(text)) + textCopies*int64(len(text)) }
