// Package digest names bytes and values by their SHA-256.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"strings"
)

const prefix = "sha256:"

// Digest is a SHA-256 sum, written "sha256:" and 64 hex digits. The zero
// Digest stands for none and is written as the empty string.
type Digest struct{ sum [sha256.Size]byte }

var errSyntax = errors.New(`a digest is "sha256:" followed by 64 hex digits`)

// Parse reads a digest. Its hex digits may be in either case.
func Parse(s string) (Digest, error) {
	var d Digest
	digits, ok := strings.CutPrefix(s, prefix)
	if !ok || len(digits) != 2*sha256.Size {
		return Digest{}, errSyntax
	}
	if _, err := hex.Decode(d.sum[:], []byte(digits)); err != nil {
		return Digest{}, errSyntax
	}
	if d.IsZero() {
		return Digest{}, errors.New("a digest of all zeros names nothing")
	}
	return d, nil
}

// Bytes returns the digest of b.
func Bytes(b []byte) Digest { return Digest{sha256.Sum256(b)} }

// Reader returns the digest of all that r yields.
func Reader(r io.Reader) (Digest, error) {
	h := sha256.New()
	if _, err := io.Copy(h, r); err != nil {
		return Digest{}, err
	}
	return Digest{[sha256.Size]byte(h.Sum(nil))}, nil
}

// IsZero reports whether d stands for no digest.
func (d Digest) IsZero() bool { return d == Digest{} }

// Hex returns the 64 hex digits.
func (d Digest) Hex() string { return hex.EncodeToString(d.sum[:]) }

func (d Digest) String() string {
	if d.IsZero() {
		return ""
	}
	return prefix + d.Hex()
}

// MarshalText writes d as String does.
func (d Digest) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (d *Digest) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*d = Digest{}
		return nil
	}
	*d, err = Parse(string(text))
	return err
}
