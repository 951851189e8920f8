// Package proof is the audit log's formats, and the checks that an auditor makes
// without trusting policy or its database. docs/audit.md describes them.
package proof

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

// Key is a public key. The zero Key is none.
type Key struct {
	text     string
	verifier note.Verifier
}

// ParsePublicKey reads a key as Key.String gives it.
func ParsePublicKey(text string) (Key, error) {
	text = strings.TrimSpace(plainText([]byte(text)))
	if strings.Contains(text, "PRIVATE+KEY+") {
		return Key{}, errors.New("that is policy's private key; give the public one, which `lumen audit public-key` prints")
	}
	verifier, err := note.NewVerifier(text)
	if err != nil {
		return Key{}, errors.New("an audit public key is one line, NAME+HASH+KEY, as in audit.pub")
	}
	return Key{text, verifier}, nil
}

func (k Key) String() string { return k.text }

// Name returns the name that the key was made with.
func (k Key) Name() string { return k.verifier.Name() }

// Signer is a private key, with its public one.
type Signer struct {
	Key
	signer note.Signer
}

// Keyring is a key file: the key that signs, then any that did before it.
type Keyring []Signer

// ParseKeyring reads a key file, which has a private key on each line.
func ParseKeyring(file []byte) (Keyring, error) {
	var ring Keyring
	for i, text := range strings.Fields(plainText(file)) {
		signer, err := parseSigner(text)
		if err != nil {
			return nil, fmt.Errorf("key %d is not a private audit key; `lumen audit new-key` makes one", i+1)
		}
		ring = append(ring, signer)
	}
	if len(ring) == 0 {
		return nil, errors.New("it holds no key; `lumen audit new-key` makes one")
	}
	return ring, nil
}

func parseSigner(text string) (Signer, error) {
	signer, err := note.NewSigner(text)
	if err != nil {
		return Signer{}, err
	}
	// The note package keeps the public half to itself. The text ends with an algorithm's number and the seed.
	encoded, err := base64.StdEncoding.DecodeString(strings.SplitN(text, "+", 5)[4])
	if err != nil {
		return Signer{}, err
	}
	public, err := note.NewEd25519VerifierKey(signer.Name(), ed25519.PublicKey(ed25519.NewKeyFromSeed(encoded[1:])[ed25519.SeedSize:]))
	if err != nil {
		return Signer{}, err
	}
	key, err := ParsePublicKey(public)
	return Signer{key, signer}, err
}

// ErrOtherKey is why a Keyring cannot open a checkpoint.
var ErrOtherKey = errors.New("no key of the key file signed the latest checkpoint")

// Open returns a checkpoint, and which of the keys signed it.
func (r Keyring) Open(signed string) (Checkpoint, Signer, error) {
	for _, s := range r {
		if c, err := s.open(signed); err == nil {
			return c, s, nil
		}
	}
	return Checkpoint{}, Signer{}, ErrOtherKey
}

// AddKey returns a key file with a new key ahead of those of an existing one, which may be empty.
func AddKey(existing []byte, name string) (file []byte, publicKey string, err error) {
	if len(existing) > 0 {
		if _, err := ParseKeyring(existing); err != nil {
			return nil, "", err
		}
	}
	private, publicKey, err := note.GenerateKey(rand.Reader, name)
	if err != nil {
		return nil, "", err
	}
	if _, err := parseSigner(private); err != nil || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, "", fmt.Errorf("%q cannot name a key; use ASCII with no space or plus sign, such as example.org", name)
	}
	return slices.Concat([]byte(private+"\n"), []byte(plainText(existing))), publicKey, nil
}

// PublicKey returns the public half of the key that a key file signs with.
func PublicKey(file []byte) (string, error) {
	ring, err := ParseKeyring(file)
	if err != nil {
		return "", err
	}
	return ring[0].String(), nil
}

// plainText undoes what an editor may have done to a file.
func plainText(file []byte) string {
	var text strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(string(file), "\ufeff")) {
		text.WriteString(strings.TrimSpace(line) + "\n")
	}
	return text.String()
}
