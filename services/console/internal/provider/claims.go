package provider

import (
	"cmp"
	"encoding/json"

	"github.com/lumen/lumen/internal/platform/access"
)

// claims are a token's, or UserInfo's. One of an unexpected type counts as absent.
type claims map[string]json.RawMessage

// email returns the address only if the provider has verified it: at many, people
// can enter any address. Some providers write the flag as a string.
func (c claims) email() string {
	var address string
	flag := string(c["email_verified"])
	verified := flag == "true" || flag == `"true"`
	if !verified || json.Unmarshal(c["email"], &address) != nil {
		return ""
	}
	return address
}

// groups takes a list or, as some providers write a list of one, a string.
func (c claims) groups(claim string) []string {
	var list []string
	if json.Unmarshal(c[claim], &list) == nil {
		return list
	}
	var one string
	if json.Unmarshal(c[claim], &one) == nil {
		return []string{one}
	}
	return nil
}

func personOf(subject, groupsClaim string, token, userInfo claims) access.Person {
	person := access.Person{Subject: subject, Email: cmp.Or(token.email(), userInfo.email()), Groups: token.groups(groupsClaim)}
	if person.Groups == nil {
		person.Groups = userInfo.groups(groupsClaim)
	}
	return person
}
