// Package credential reads the connector's credential file. No error from it
// quotes the file, and no secret from it can be printed by accident.
package credential

import (
	"bytes"
	"crypto/rsa"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"go.yaml.in/yaml/v4"
)

// Credential is an installation token or an app's key. The zero Credential is neither.
type Credential struct {
	Token Secret
	App   *App
}

// IsZero reports whether no credential is configured.
func (c Credential) IsZero() bool { return c.App == nil && c.Token.IsZero() }

type file struct {
	Token      string `yaml:"token"`
	AppID      string `yaml:"app_id"`
	PrivateKey string `yaml:"private_key"`
}

var (
	appID     = regexp.MustCompile(`^[A-Za-z0-9._]{1,64}$`)
	userToken = regexp.MustCompile(`^(gh[pour]|github_pat)_`)
	errForm   = errors.New(`write one YAML document with either "token: TOKEN", or "app_id: ID" and "private_key: |" followed by the indented PEM`)
)

// Parse reads a credential file. An empty file is no credential.
func Parse(data []byte) (Credential, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	var f file
	// The library's errors quote what they could not read, so none is passed on.
	if err := decoder.Decode(&f); errors.Is(err, io.EOF) {
		return Credential{}, nil
	} else if at, ok := errors.AsType[*yaml.LoadError](err); ok {
		return Credential{}, fmt.Errorf("line %d is not in the expected form: %w", at.Mark.Line, errForm)
	} else if err != nil || !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		return Credential{}, errForm
	}
	switch {
	case f == file{}:
		return Credential{}, nil
	case f == file{Token: f.Token}:
		return parseToken(f.Token)
	case f.Token == "" && f.AppID != "" && f.PrivateKey != "":
		return parseApp(f.AppID, f.PrivateKey)
	}
	return Credential{}, errForm
}

func parseToken(text string) (Credential, error) {
	token, err := NewSecret(text)
	if err == nil && userToken.MatchString(token.Reveal()) {
		return Credential{}, errors.New("the token acts as a person; use a GitHub App's installation token, or its ID and private key")
	}
	return Credential{Token: token}, err
}

func parseApp(id, pem string) (Credential, error) {
	if !appID.MatchString(id) {
		return Credential{}, errors.New("app_id must be the app's number or client ID, from its settings page")
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(pem))
	if err != nil || key.N.BitLen() < 2048 {
		return Credential{}, errors.New(`private_key must be the unencrypted RSA key that GitHub generated, as indented PEM lines after "private_key: |"`)
	}
	return Credential{App: &App{id: id, key: key}}, nil
}

// App is a GitHub App's ID and private key.
type App struct {
	id  string
	key *rsa.PrivateKey
}

// JWT returns a token that speaks for the app. Its times allow this clock to
// be a minute ahead of GitHub's, and several behind.
func (a *App) JWT(now time.Time) (Secret, error) {
	signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer:    a.id,
		IssuedAt:  jwt.NewNumericDate(now.Add(-time.Minute)),
		ExpiresAt: jwt.NewNumericDate(now.Add(8 * time.Minute)),
	}).SignedString(a.key)
	if err != nil {
		return Secret{}, err
	}
	return NewSecret(signed)
}
