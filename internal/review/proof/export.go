package proof

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protojson"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// maxLineBytes is far above the largest event, and room for thousands of handovers.
const maxLineBytes = 8 << 20

// VerifyExport verifies JSON Lines that hold an ExportHeader and then each Leaf.
// An error that is no *Fault says that they could not be read.
func VerifyExport(export io.Reader, trusted Key, kept []string) (*Report, error) {
	lines := bufio.NewScanner(export)
	lines.Buffer(nil, maxLineBytes)
	var v *Verifier
	for n := 1; lines.Scan(); n++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		var err error
		switch {
		case len(line) == 0:
		case v == nil:
			var header policyv1.ExportHeader
			if protojson.Unmarshal(line, &header) != nil || header.GetSeal() == nil {
				return nil, errors.New("it does not begin as the output of `lumen audit export` does, in UTF-8; that of `lumen audit --json` holds no proof")
			}
			v, err = NewVerifier(&header, trusted, kept)
		default:
			var leaf policyv1.Leaf
			if err := protojson.Unmarshal(line, &leaf); err != nil {
				return nil, fmt.Errorf("line %d is not a leaf: %w", n, err)
			}
			err = v.Add(&leaf)
		}
		if err != nil {
			return nil, err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("it has a line of over %d bytes, which no export has", maxLineBytes)
	case err != nil:
		return nil, err
	case v == nil:
		return nil, errors.New("it is empty")
	}
	return v.End()
}
