package provider

import (
	"encoding/json"
	"fmt"
	"testing"
)

func TestClaimsAreReadAsProvidersWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		`{"email":"a@b","email_verified":true,"groups":["x","y"]}`: "a@b [x y]",
		`{"email":"a@b","email_verified":"true","groups":"x"}`:     "a@b [x]",
		`{"email":"a@b","email_verified":"false","groups":null}`:   " []",
		`{"email":"a@b","groups":["x",1]}`:                         " []",
		`{"email":["a@b"],"email_verified":true}`:                  " []",
	} {
		var token claims
		if err := json.Unmarshal([]byte(text), &token); err != nil {
			t.Fatal(err)
		}
		// That UserInfo has verified something says nothing of the token's address.
		person := personOf("7", "groups", token, claims{"email_verified": json.RawMessage("true")})
		if got := fmt.Sprint(person.Email, " ", person.Groups); got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}

func TestASignInTravelsOnlyByHTTPSOrOnLoopback(t *testing.T) {
	for text, want := range map[string]bool{
		"https://id.example.com/realm": true, "http://127.0.0.1:80": true, "http://[::1]": true, "http://localhost:1": true,
		"http://id.example.com": false, "http://localhost.example.com": false, "https://u@id.example.com": false,
		"id.example.com": false,
	} {
		if _, err := ParseURL(text); (err == nil) != want {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
