package connection

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lumen/lumen/internal/call/binding"
	"github.com/lumen/lumen/services/apis/internal/connfile"
	"github.com/lumen/lumen/services/apis/internal/echo"
)

const (
	maxSecretBytes = 16 << 10
	// minPartBytes is the shortest part of a header's value that is blanked on its own.
	minPartBytes = 8
)

// Credential is what one request carries. Its secret is inside functions, so printing it shows nothing.
type Credential struct {
	// Add puts the credential in a request.
	Add func(*http.Request)
	// Clean blanks it in what the upstream sent.
	Clean func([]byte) []byte
}

func inHeader(name, value string, secrets ...string) *Credential {
	return &Credential{Clean: echo.New(secrets...).Clean, Add: func(req *http.Request) {
		req.Header.Del(name)
		req.Header[name] = []string{value} // as the operator spelt it, for a server that minds
	}}
}

func inQuery(name, value string) *Credential {
	pair := binding.Escape(name, "") + "=" + binding.Escape(value, "")
	return &Credential{Clean: echo.New(value).Clean, Add: func(req *http.Request) {
		req.URL.RawQuery = strings.TrimPrefix(req.URL.RawQuery+"&"+pair, "&")
	}}
}

// fixedCredential returns the credential of every kind that needs no token.
func fixedCredential(auth connfile.Auth, secret string) (*Credential, error) {
	switch auth.Kind {
	case connfile.Bearer:
		if strings.Contains(secret, " ") {
			return nil, errors.New(`holds a space; write the token alone, without "Bearer"`)
		}
		return inHeader("Authorization", "Bearer "+secret, secret), nil
	case connfile.Header:
		return inHeader(auth.Name, secret, append(partsOf(secret), secret)...), nil
	case connfile.Query:
		return inQuery(auth.Name, secret), nil
	case connfile.Basic:
		pair := auth.Name + ":" + secret
		return inHeader("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(pair)), pair, secret), nil
	default:
		return &Credential{Add: func(*http.Request) {}, Clean: echo.New().Clean}, nil
	}
}

// partsOf finds the secrets in a value such as "Bot TOKEN", "session=TOKEN; theme=dark" or "Basic BASE64".
func partsOf(value string) (parts []string) {
	if scheme, encoded, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Basic") {
		pair, _ := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " ="))
		value += " " + string(pair)
	}
	for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(` =;:,"`, r) }) {
		if len(part) >= minPartBytes {
			parts = append(parts, part)
		}
	}
	return parts
}

// readSecret takes a secret from its file's bytes. Its errors complete "the file".
func readSecret(data []byte) (string, error) {
	data, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), data)
	switch secret := strings.TrimSpace(string(data)); {
	case err != nil || !utf8.ValidString(secret):
		return "", errors.New("is not text; save it as UTF-8")
	case secret == "":
		return "", errors.New("is empty; write the secret in it")
	case len(secret) > maxSecretBytes:
		return "", fmt.Errorf("is larger than %d KiB; check that the path is right", maxSecretBytes>>10)
	case strings.ContainsFunc(secret, unicode.IsControl):
		return "", errors.New("has several lines or a control character; write the secret alone, on one line")
	default:
		return secret, nil
	}
}
