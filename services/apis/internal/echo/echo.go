// Package echo blanks a credential that an upstream sends back.
package echo

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

// Blank stands where a credential was.
const Blank = "[redacted]"

// maxLayers is how many escapings, one inside another, are undone: a URL in JSON in JSON has three.
const maxLayers = 3

// minBase64 is the shortest run of base64 that is taken for a secret.
const minBase64 = 4

// Blanker knows the spellings of some secrets. The zero Blanker blanks nothing.
type Blanker struct{ spellings [][]byte }

// New returns a Blanker of the secrets.
func New(secrets ...string) Blanker {
	var all []string
	for _, secret := range secrets {
		// A form has a plus for a space, and a careless server reads a plus as one.
		all = append(all, secret, strings.ReplaceAll(secret, " ", "+"), strings.ReplaceAll(secret, "+", " "))
		all = slices.Concat(all, base64Runs(secret), base64Runs(url.QueryEscape(secret)))
		// Undoing a text's escapes also undoes what only looks like one in the secret.
		for range maxLayers {
			secret = string(unescape([]byte(secret)))
			all = append(all, secret)
		}
	}
	slices.Sort(all)
	var b Blanker
	for _, spelling := range slices.Compact(all) {
		if spelling != "" {
			b.spellings = append(b.spellings, []byte(spelling))
		}
	}
	return b
}

// base64Runs returns the secret alone in base64, and the characters that it
// fixes at each of the three offsets at which it can lie in a longer text.
func base64Runs(secret string) (runs []string) {
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		runs = append(runs, alphabet.EncodeToString([]byte(secret)))
		for before := range 3 {
			encoded := alphabet.EncodeToString(append(make([]byte, before), secret...))
			start, end := (8*before+5)/6, 8*(before+len(secret))/6
			runs = append(runs, encoded[start:max(start, end)])
		}
	}
	return slices.DeleteFunc(runs, func(run string) bool { return len(run) < minBase64 })
}

// Clean returns text with Blank for each spelling of a secret, or text itself if it has none.
func (b Blanker) Clean(text []byte) []byte {
	secret := b.find(text, maxLayers)
	if secret == nil {
		return text
	}
	clean := make([]byte, 0, len(text))
	for i, c := range text {
		switch {
		case !secret[i]:
			clean = append(clean, c)
		case i == 0 || !secret[i-1]:
			clean = append(clean, Blank...)
		}
	}
	return clean
}

// find says of each byte of text whether it is part of a secret. It returns nil if none is.
func (b Blanker) find(text []byte, layers int) (secret []bool) {
	mark := func(start, end int) {
		if secret == nil {
			secret = make([]bool, len(text))
		}
		for i := start; i < end; i++ {
			secret[i] = true
		}
	}
	for _, spelling := range b.spellings {
		for end := 0; ; {
			at := bytes.Index(text[end:], spelling)
			if at < 0 {
				break
			}
			mark(end+at, end+at+len(spelling))
			end += at + len(spelling)
		}
	}
	if layers == 0 || len(b.spellings) == 0 {
		return secret
	}
	plain := unescape(text)
	if len(plain) == len(text) {
		return secret
	}
	inner := b.find(plain, layers-1)
	for at, plainAt := 0, 0; inner != nil && at < len(text); {
		meaning, width := next(text[at:])
		breakWithin := len(meaning) == 0 && plainAt > 0 && plainAt < len(inner) && inner[plainAt-1] && inner[plainAt]
		if breakWithin || slices.Contains(inner[plainAt:plainAt+len(meaning)], true) {
			mark(at, at+width)
		}
		at, plainAt = at+width, plainAt+len(meaning)
	}
	return secret
}
