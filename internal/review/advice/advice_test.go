package advice_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/review/advice"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

func TestACredentialIsKnownByItsNameAndACursorIsNotOne(t *testing.T) {
	for _, name := range strings.Fields(`X-API-Key api_key apiKey APIKEY X-Api-Token token key access_token X-Auth-Token PRIVATE-TOKEN
		Ocp-Apim-Subscription-Key client_secret password X-Amz-Security-Token DD-API-KEY X-Goog-Api-Key hapikey X-RapidAPI-Key X-Auth`) {
		if !advice.LooksLikeCredential(name) {
			t.Errorf("%s is missed", name)
		}
	}
	for _, name := range strings.Fields(`pageToken next_token continuation-token Idempotency-Key sort_key keyword author max_tokens
		api_key_id secret_name X-Request-ID monkey`) {
		if advice.LooksLikeCredential(name) {
			t.Errorf("%s is taken for a credential", name)
		}
	}
}

var definition = &corev1.ToolDefinition{Endpoint: "https://api.example.com/v2", BindingJson: `{"method":"GET","path":"/accounts/{key}/items",
	"parameters":[{"bucket":"path","name":"key","style":"simple"},{"bucket":"query","name":"key","style":"form"}],
	"fields":[{"bucket":"body","name":"token","style":"form"}]}`}

func TestCredentialParametersAreNamedByTheirPlaces(t *testing.T) {
	if got := advice.CredentialParameters(definition); !slices.Equal(got, []string{"query.key", "body.token"}) {
		t.Errorf("got %q", got)
	}
}

func TestAConnectionFitsIfARequestCanFallUnderItsURL(t *testing.T) {
	for url, want := range map[string]bool{
		"https://api.example.com": true, "https://api.example.com:443/v2": true, "https://api.example.com/v2/accounts/ours": true,
		"https://api.example.com/v": false, "https://api.example.com/v2/users": false, "https://api.example.com:8443": false,
		"https://example.com": false, "https://api.example.com/v2/accounts/ours/items/7": false, "": false,
	} {
		if got := advice.Fitting(definition, []*apisv1.Connection{{Url: url}}); (len(got) == 1) != want {
			t.Errorf("%s: got %v", url, got)
		}
	}
}
