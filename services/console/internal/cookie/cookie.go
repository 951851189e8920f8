// Package cookie keeps values in a browser, sealed so that it can neither read
// nor alter them. Any replica with the key opens them, so none stores anything.
package cookie

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	minKeyBytes = 32
	// maxBytes is what every browser keeps of a cookie's name and value.
	maxBytes = 4096
)

// ErrTooLarge is for a value that a browser would silently drop.
var ErrTooLarge = errors.New("the value does not fit in a cookie")

// Jar seals the cookies of one origin.
type Jar struct {
	aead   cipher.AEAD
	secure bool
}

// NewJar returns a Jar whose cookies no other key or origin opens.
func NewJar(secret string, origin *url.URL) (Jar, error) {
	if len(secret) < minKeyBytes {
		return Jar{}, fmt.Errorf("it holds %d characters; use at least %d random ones, as from `openssl rand -base64 32`",
			len(secret), minKeyBytes)
	}
	key, err := hkdf.Key(sha256.New, []byte(secret), nil, "lumen.cookie.v1 "+origin.String(), 32)
	if err != nil {
		return Jar{}, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return Jar{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return Jar{aead, origin.Scheme == "https"}, err
}

// Secure reports whether the origin is reached by HTTPS.
func (j Jar) Secure() bool { return j.secure }

// blank returns a cookie without its value. Browsers let no other host set one
// whose name has the __Host- prefix. Lax lets a link from chat arrive signed in.
func (j Jar) blank(name string) *http.Cookie {
	if name = "lumen_" + name; j.secure {
		name = "__Host-" + name
	}
	return &http.Cookie{Name: name, Path: "/", HttpOnly: true, Secure: j.secure, SameSite: http.SameSiteLaxMode}
}

// Named is one cookie, which holds a T for at most Life.
type Named[T any] struct {
	Jar  Jar
	Name string
	Life time.Duration
}

type sealed[T any] struct {
	Value   T     `json:"v"`
	Expires int64 `json:"e"`
}

// Set sends the cookie.
func (n Named[T]) Set(w http.ResponseWriter, value T) error {
	text, err := json.Marshal(sealed[T]{value, time.Now().Add(n.Life).Unix()})
	if err != nil {
		return err
	}
	c := n.Jar.blank(n.Name)
	c.Value = base64.RawURLEncoding.EncodeToString(n.Jar.aead.Seal(nil, nil, text, []byte(n.Name)))
	if c.MaxAge = int(n.Life.Seconds()); len(c.Name)+len(c.Value) > maxBytes {
		return ErrTooLarge
	}
	http.SetCookie(w, c)
	return nil
}

// Get returns the value, if the request has this cookie, as it was sent and not yet expired.
func (n Named[T]) Get(r *http.Request) (value T, ok bool) {
	c, err := r.Cookie(n.Jar.blank(n.Name).Name)
	if err != nil {
		return value, false
	}
	text, err := base64.RawURLEncoding.DecodeString(c.Value)
	if err == nil {
		text, err = n.Jar.aead.Open(nil, nil, text, []byte(n.Name))
	}
	var s sealed[T]
	if err != nil || json.Unmarshal(text, &s) != nil || time.Now().Unix() >= s.Expires {
		return value, false
	}
	return s.Value, true
}

// Take is Get, and also has the browser forget the cookie.
func (n Named[T]) Take(w http.ResponseWriter, r *http.Request) (value T, ok bool) {
	if value, ok = n.Get(r); ok {
		c := n.Jar.blank(n.Name)
		c.MaxAge = -1
		http.SetCookie(w, c)
	}
	return value, ok
}
