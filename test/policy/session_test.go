package policy_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

const gatewayURL = "https://lumen.example.com/mcp"

func sessionsAs(c *harness.Client) policyv1.SessionServiceClient {
	return policyv1.NewSessionServiceClient(c.Conn(harness.Policy))
}

func TestASessionsTokenIsWorthItsAttemptOnlyAtAGateway(t *testing.T) {
	w := bare(t, unswept("--gateway-url="+gatewayURL))
	w.plugin.Skills = map[string]string{"guide": "Be brief."}
	installed := w.Provide(t, "alpha", w.plugin)
	worker, gateway := sessionsAs(w.Worker("alpha")), sessionsAs(w.AsService(harness.Gateway))
	openOne := func(t *testing.T, as policyv1.SessionServiceClient) *policyv1.OpenSessionResponse {
		return harness.Ask(t, as.OpenSession, &policyv1.OpenSessionRequest{Workspace: "alpha"})
	}
	present := func(token string) error {
		return failure(gateway.GetSession(t.Context(), &policyv1.GetSessionRequest{Token: token}))
	}
	wantDead := func(t *testing.T, err error) {
		t.Helper()
		harness.WantReason(t, err, corev1.Reason_REASON_CAPABILITY_INVALID)
		if got, want := fault.From(err).Message, fault.From(present("junk")).Message; got != want {
			t.Errorf("a dead token is told %q, and junk %q", got, want)
		}
	}
	replace := func(as policyv1.SessionServiceClient, id string) (*policyv1.ReplaceSessionTokenResponse, error) {
		return as.ReplaceSessionToken(t.Context(), &policyv1.ReplaceSessionTokenRequest{Workspace: "alpha", AttemptId: id})
	}

	t.Run("it carries the attempt, its options and its manifest, and is not stored", func(t *testing.T) {
		options := &policyv1.SessionOptions{Search: true, Wait: durationpb.New(0), ShortNames: new(false)}
		s := harness.Ask(t, worker.OpenSession, &policyv1.OpenSessionRequest{Workspace: "alpha", Budget: 7, Task: "triage", Options: options})
		got := harness.Ask(t, gateway.GetSession, &policyv1.GetSessionRequest{Token: s.GetToken(), WithManifest: true})
		if a := got.GetAttempt(); !proto.Equal(a, s.GetAttempt()) || a.GetBudget() != 7 || a.GetGeneration() != 1 ||
			s.GetUrl() != gatewayURL || !tool.IsSessionToken(s.GetToken()) || !proto.Equal(got.GetOptions(), options) ||
			!proto.Equal(got.GetManifest(), w.StartAttempt(t, "alpha").Manifest) {
			t.Errorf("opened %v, and got %v", s, got)
		}
		light := harness.Ask(t, gateway.GetSession, &policyv1.GetSessionRequest{Token: openOne(t, worker).GetToken()})
		if light.GetManifest() != nil || !proto.Equal(light.GetOptions(), &policyv1.SessionOptions{}) {
			t.Errorf("with no options and no manifest, got %v", light)
		}
		var stored string
		var needsRenewal bool
		err := connect(t, w.Database.SuperuserURL()).QueryRow(t.Context(), `SELECT a::text || (SELECT string_agg(e::text, '')
			FROM policy.audit e), capability_expires_at < deadline FROM policy.attempts a WHERE id = $1`,
			s.GetAttempt().GetId()).Scan(&stored, &needsRenewal)
		if err != nil || needsRenewal || strings.Contains(stored, s.GetToken()) {
			t.Errorf("it needs renewal: %t; stored %s, %v", needsRenewal, stored, err)
		}
	})

	t.Run("a token is no capability, and a capability no token", func(t *testing.T) {
		a := w.StartAttempt(t, "alpha")
		wantDead(t, present(a.Capability))
		harness.WantReason(t, failure(replace(worker, a.ID)), corev1.Reason_REASON_WRONG_STATE)
		a.Capability = openOne(t, worker).GetToken()
		harness.WantReason(t, refusal(t, a, echo, hello, "k"), corev1.Reason_REASON_CAPABILITY_INVALID)
	})

	t.Run("only its worker replaces it", func(t *testing.T) {
		s := openOne(t, worker)
		other := sessionsAs(w.NewIdentity(t, "workers/other", access.Worker, "alpha"))
		harness.WantReason(t, failure(replace(other, s.GetAttempt().GetId())), corev1.Reason_REASON_NOT_FOUND)
		next, err := replace(worker, s.GetAttempt().GetId())
		if err != nil || next.GetAttempt().GetGeneration() != 2 || present(next.GetToken()) != nil {
			t.Fatalf("got %v, %v", next, err)
		}
		wantDead(t, present(s.GetToken()))
	})

	t.Run("it dies with its attempt", func(t *testing.T) {
		for name, end := range map[string]func(id string){
			"ended": func(id string) {
				harness.Ask(t, w.Worker("alpha").Attempts.EndAttempt, &policyv1.EndAttemptRequest{Workspace: "alpha", AttemptId: id})
			},
			"cancelled": func(id string) { (&harness.Attempt{ID: id, Workspace: "alpha", Worker: w.Worker("alpha")}).Cancel(t) },
			"expired":   func(id string) { w.sql(t, "UPDATE policy.attempts SET deadline = now() WHERE id = $1", id) },
		} {
			s := openOne(t, worker)
			end(s.GetAttempt().GetId())
			wantDead(t, present(s.GetToken()))
			if _, err := replace(worker, s.GetAttempt().GetId()); err == nil {
				t.Errorf("an attempt that has %s got a new token", name)
			}
		}
	})

	t.Run("it needs the workspace for both its worker and the gateway", func(t *testing.T) {
		leaving := w.NewIdentity(t, "workers/leaving", access.Worker, "alpha")
		token := openOne(t, sessionsAs(leaving)).GetToken()
		elsewhere := sessionsAs(w.NewIdentity(t, "services/beta-gateway", access.Gateway, "beta"))
		wantDead(t, failure(elsewhere.GetSession(t.Context(), &policyv1.GetSessionRequest{Token: token})))
		if err := present(token); err != nil {
			t.Fatal(err)
		}
		w.EditAccess(t, func(grants []harness.Grant) []harness.Grant {
			grants[slices.IndexFunc(grants, func(g harness.Grant) bool { return g.ID == leaving.ID })].Workspaces = []string{"beta"}
			return grants
		})
		harness.Eventually(t, "the token to die", func() bool { return present(token) != nil })
		wantDead(t, present(token))
	})

	t.Run("bad options open nothing", func(t *testing.T) {
		for _, wait := range []time.Duration{-time.Second, 2 * time.Hour} {
			req := &policyv1.OpenSessionRequest{Workspace: "alpha", Options: &policyv1.SessionOptions{Wait: durationpb.New(wait)}}
			harness.WantReason(t, failure(worker.OpenSession(t.Context(), req)), corev1.Reason_REASON_INVALID_REQUEST)
		}
	})

	t.Run("a revoked version's skills are withheld", func(t *testing.T) {
		req := &policyv1.GetSessionRequest{Token: openOne(t, worker).GetToken(), WithManifest: true}
		before := harness.Ask(t, gateway.GetSession, req).GetManifest().GetExtensions()
		harness.Ask(t, w.Operator().Switches.RevokeVersion, &policyv1.RevokeVersionRequest{VersionDigest: installed.GetVersionDigest(), Note: "leaks"})
		if after := harness.Ask(t, gateway.GetSession, req).GetManifest().GetExtensions(); len(before) != 1 || len(after) != 0 {
			t.Errorf("the skills were %v, and are %v", before, after)
		}
	})
}
