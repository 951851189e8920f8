package connfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/internal/call/address"
	"github.com/lumen/lumen/internal/call/binding"
)

// Kind is how a credential is sent.
type Kind string

// The kinds, as the file spells them.
const (
	Bearer            Kind = "bearer"
	Header            Kind = "header"
	Query             Kind = "query"
	Basic             Kind = "basic"
	ClientCredentials Kind = "client_credentials"
	None              Kind = "none"
)

var kinds = []string{string(Bearer), string(Header), string(Query), string(Basic), string(ClientCredentials), string(None)}

// Auth is an entry's auth.
type Auth struct {
	Kind Kind
	// Name is the header's or the query parameter's, the user's, or the client's ID.
	Name string
	// SecretFile is the path of the secret, and SecretKey the key that gave it. None has neither.
	SecretFile, SecretKey string
	TokenURL              string
	Scopes                []string
	// Audience and Resource name the API to an issuer that serves several.
	Audience, Resource string
}

func (r *reader) auth(at field, networks address.Networks) (a Auth) {
	if !at.empty() && at.node.Kind == yaml.ScalarNode && strings.EqualFold(at.node.Value, string(None)) {
		return Auth{Kind: None}
	}
	offered := r.mapping(at, kinds...)
	given := slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return offered[kind].absent })
	if len(given) != 1 {
		r.fail(at, "must hold exactly one of %s", strings.Join(kinds, ", "))
		return a
	}
	a.Kind, at = Kind(given[0]), offered[given[0]]
	read := func(secretKey string, others ...string) map[string]field {
		fields := r.mapping(at, append(others, secretKey)...)
		a.SecretFile, a.SecretKey = r.required(fields[secretKey]), fields[secretKey].place
		return fields
	}
	switch a.Kind {
	case None:
		r.mapping(at)
	case Bearer:
		read("token_file")
	case Query:
		a.Name = r.required(read("value_file", "name")["name"])
	case Header:
		name := read("value_file", "name")["name"]
		if a.Name = r.required(name); !mayCarryCredential(a.Name) {
			r.fail(name, "must be a header that can carry a credential, such as X-API-Key or Authorization")
			a.Name = ""
		}
	case Basic:
		name := read("password_file", "username")["username"]
		if a.Name = r.required(name); strings.Contains(a.Name, ":") {
			r.fail(name, "has a colon; the password goes in password_file")
		}
	case ClientCredentials:
		fields := read("client_secret_file", "token_url", "client_id", "scopes", "audience", "resource")
		a.Name, a.Scopes = r.required(fields["client_id"]), r.list(fields["scopes"])
		a.Audience, a.Resource = r.text(fields["audience"]), r.text(fields["resource"])
		a.TokenURL = r.url(fields["token_url"], networks)
	}
	return a
}

func mayCarryCredential(header string) bool {
	return binding.Settable(header) || strings.EqualFold(header, "Authorization") || strings.EqualFold(header, "Cookie")
}
