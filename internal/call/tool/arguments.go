package tool

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Limits on one call.
const (
	MaxArgumentBytes = 1 << 20
	MaxArgumentDepth = 64
	MaxKeyBytes      = 128
	// MaxResultBytes is the most that the ledger stores of one result.
	MaxResultBytes = 16 << 20
)

// Arguments is a JSON object in canonical form, within the limits. It is the
// text that is shown, approved and sent.
type Arguments string

// ParseArguments checks a caller's JSON text. Empty text is the empty object.
func ParseArguments(text string) (Arguments, error) {
	if len(text) > MaxArgumentBytes {
		return "", fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED, "the arguments are %d bytes; send at most %d", len(text), MaxArgumentBytes)
	}
	if text == "" {
		return "{}", nil
	}
	err := checkShape(text)
	var canonical []byte
	if err == nil {
		canonical, err = digest.Canonical([]byte(text))
	}
	if err != nil {
		return "", fault.New(corev1.Reason_REASON_INVALID_ARGUMENTS, "the arguments must be one JSON object, nested at most %d deep, with no repeated key: %.300s",
			MaxArgumentDepth, strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	return Arguments(canonical), nil
}

func checkShape(text string) error {
	dec := jsontext.NewDecoder(bytes.NewBufferString(text))
	if dec.PeekKind() != '{' {
		return errors.New("they do not start with {")
	}
	for {
		switch _, err := dec.ReadToken(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case dec.StackDepth() > MaxArgumentDepth:
			return errors.New("they are nested too deep")
		}
	}
}

// Digest returns the arguments digest of a call of the tool with this ID.
func (a Arguments) Digest(id string) (digest.Digest, error) {
	return digest.Of("lumen.arguments.v1", struct {
		Tool      string         `json:"tool"`
		Arguments jsontext.Value `json:"arguments"`
	}{id, jsontext.Value(a)})
}

// CheckKey says whether an idempotency key is well formed.
func CheckKey(key string) error {
	if key == "" || len(key) > MaxKeyBytes || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return fault.Invalid("a call needs an idempotency key of 1 to %d printable ASCII characters", MaxKeyBytes)
	}
	return nil
}
