package connector

import (
	"context"
	"crypto/x509"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/services/github/internal/repolist"
	"github.com/lumen/lumen/services/github/internal/rest"
)

func TestOnlyADocumentedRefusalMakesAPostFail(t *testing.T) {
	for name, c := range map[string]struct {
		answer githubsim.Fault
		want   string
	}{
		"301":             {githubsim.Refuse(301, "Moved"), "FAILED TARGET_MOVED"},
		"307":             {githubsim.Fault{Status: 307, Header: http.Header{"Location": {"/repos/acme/widgets/issues/7/comments"}}}, "FAILED TARGET_MOVED"},
		"400":             {githubsim.Refuse(400, "Problems parsing JSON"), "FAILED UPSTREAM_ERROR"},
		"401":             {githubsim.Refuse(401, "Bad credentials"), "FAILED GITHUB_CREDENTIAL_REJECTED"},
		"403":             {githubsim.Refuse(403, "Resource not accessible by integration"), "FAILED GITHUB_FORBIDDEN"},
		"403 blocked":     {githubsim.Refuse(403, "Repository access blocked"), "FAILED GITHUB_FORBIDDEN"},
		"403 locked":      {githubsim.Refuse(403, "Unable to create comment because issue is locked."), "FAILED ISSUE_LOCKED"},
		"403 rate limit":  {githubsim.Refuse(403, "You have exceeded a secondary rate limit"), "FAILED RATE_LIMITED"},
		"403 retry-after": {githubsim.Fault{Status: 403, Header: http.Header{"Retry-After": {"3"}}}, "FAILED RATE_LIMITED"},
		"404":             {githubsim.Refuse(404, "Not Found"), "FAILED ISSUE_NOT_FOUND"},
		"410":             {githubsim.Refuse(410, "This issue was deleted"), "FAILED ISSUE_NOT_FOUND"},
		"422":             {githubsim.Refuse(422, "Validation Failed"), "FAILED UPSTREAM_ERROR"},
		"429":             {githubsim.Fault{Status: 429, Body: "<html>"}, "FAILED RATE_LIMITED"},
		"200":             {githubsim.Fault{Status: 200, Body: `{"id":1}`}, "AMBIGUOUS UPSTREAM_ERROR"},
		"303":             {githubsim.Fault{Status: 303}, "AMBIGUOUS UPSTREAM_REDIRECT"},
		"408":             {githubsim.Fault{Status: 408}, "AMBIGUOUS UPSTREAM_ERROR"},
		"500":             {githubsim.Refuse(500, "Server Error"), "AMBIGUOUS UPSTREAM_ERROR"},
		"503 retry-after": {githubsim.Fault{Status: 503, Header: http.Header{"Retry-After": {"3"}}}, "AMBIGUOUS UPSTREAM_ERROR"},
		"201 not JSON":    {githubsim.Fault{Status: 201, Body: "<html>"}, "AMBIGUOUS UPSTREAM_MALFORMED"},
		"201 without ID":  {githubsim.Fault{Status: 201, Body: "{}"}, "AMBIGUOUS UPSTREAM_MALFORMED"},
		"201 cut short":   {githubsim.Fault{Status: 201, Body: `{"id":1}`, Header: http.Header{"Content-Length": {"99"}}}, "AMBIGUOUS RESPONSE_LOST"},
		"201 too large":   {githubsim.Fault{Status: 201, Body: `{"id":1}` + strings.Repeat(" ", 2<<20)}, "AMBIGUOUS UPSTREAM_TOO_LARGE"},
		"no answer":       {githubsim.LoseResponse(), "AMBIGUOUS RESPONSE_LOST"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, githubsim.Options{})
			f.sim.Once(githubsim.PostComment, c.answer)
			f.wantOutcome(f.post(t.Context()), c.want)
			f.wantRequests(githubsim.PostComment, 1)
		})
	}
}

// The context stays live, as it does in a paused process whose timers have yet to fire.
func TestNoByteIsWrittenAfterTheDeadline(t *testing.T) {
	f := start(t, githubsim.Options{})
	request, late := must(f.connect()), grant()
	late.Deadline = time.Now()
	f.wantOutcome(request.Send(t.Context(), late), "FAILED NOT_SENT")
	f.wantRequests(githubsim.PostComment, 0)
}

func TestCancellationIsAmbiguousOnlyOnceTheRequestHasLeft(t *testing.T) {
	f := start(t, githubsim.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	f.sim.Intercept(func(r githubsim.Request) githubsim.Fault {
		if r.Route == githubsim.PostComment {
			cancel()
		}
		return githubsim.Fault{Stall: r.Route == githubsim.PostComment}
	})
	f.wantOutcome(f.post(ctx), "AMBIGUOUS CANCELLED")
	f.wantOutcome(f.post(ctx), "FAILED NOT_SENT")
	f.wantRequests(githubsim.PostComment, 1)
}

func TestCommentIsNotPostedWithoutAMarker(t *testing.T) {
	f := start(t, githubsim.Options{})
	unmarked := grant()
	unmarked.Marker = ""
	f.wantOutcome(must(f.connect()).Send(t.Context(), unmarked), "FAILED NOT_SENT")
	f.wantRequests(githubsim.PostComment, 0)
}

func TestServerThatClosesEachConnectionStillWorks(t *testing.T) {
	f := start(t, githubsim.Options{})
	f.sim.Intercept(func(githubsim.Request) githubsim.Fault {
		return githubsim.Fault{Header: http.Header{"Connection": {"close"}}}
	})
	f.wantOutcome(f.post(t.Context()), "SUCCEEDED")
}

func TestUntrustedServerGetsNoRequest(t *testing.T) {
	f := start(t, githubsim.Options{})
	f.trust(x509.NewCertPool())
	_, err := f.connect()
	wantReason(t, err, "UPSTREAM_TLS")
	if got := f.sim.Requests(); len(got) > 0 {
		t.Errorf("it received %v", got)
	}
}

func TestDefinitionForAnotherHostIsRefused(t *testing.T) {
	f := start(t, githubsim.Options{})
	call := callOf(hello)
	call.Definition = tool.GitHubTools("git.example")[tool.CreateIssueComment]
	_, err := f.adapter.Prepare(call)
	wantReason(t, err, "HOST_MISMATCH")
}

func TestWhatTheSchemaShouldHaveStoppedIsRefusedAgain(t *testing.T) {
	f := start(t, githubsim.Options{})
	for _, rest := range []string{`"issue":0`, `"issue":1.5`, `"issue":2147483648`, `"issue":1,"title":"x"`} {
		_, err := f.adapter.Prepare(callOf(`{"repository":"acme/widgets","body":"x",` + rest + `}`))
		wantReason(t, err, "INVALID_ARGUMENTS")
	}
	call := callOf(hello)
	call.ToolID = "notes/main/echo"
	_, err := f.adapter.Prepare(call)
	wantReason(t, err, "INVALID_REQUEST")
}

func TestRepositoryDelistedDuringConnectIsRefused(t *testing.T) {
	f := start(t, githubsim.Options{})
	request := must(f.adapter.Prepare(callOf(hello)))
	defer request.Close()
	f.list = repolist.List{}
	wantReason(t, request.Connect(t.Context()), "REPOSITORY_NOT_ALLOWED")
}

func TestSpellingsOfOneCallHaveOneNormalForm(t *testing.T) {
	f := start(t, githubsim.Options{})
	for _, number := range []string{"2147483647", "2147483647.0", "2.147483647e9", "21474836470E-1"} {
		call := callOf(`{"repository":"ACME/Widgets","issue":` + number + `,"body":" \u0041<b>\r\n"}`)
		must(f.adapter.Prepare(call))
		if want := `{"body":" A<b>\r\n","issue":2147483647,"repository":"acme/widgets"}`; string(call.Arguments) != want {
			t.Errorf("%s: got %s, want %s", number, call.Arguments, want)
		}
	}
}

func FuzzArguments(f *testing.F) {
	f.Add(hello)
	f.Add(`{"repository":"A/b","issue":7e0,"comments_page":2.0}`)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := parseArguments(tool.Arguments(text))
		if err != nil || len(text) > 1<<16 {
			return
		}
		if again := must(parseArguments(must(first.normal()))); again != first {
			t.Fatalf("the normal form changed %+v to %+v", first, again)
		}
	})
}

func TestCommentThatCannotHaveItsTurnSoonIsBusy(t *testing.T) {
	f := start(t, githubsim.Options{})
	f.adapter = NewAdapter(f.adapter.github, time.Minute, time.Hour)
	f.wantOutcome(f.post(t.Context()), "SUCCEEDED")
	_, err := f.connect()
	wantReason(t, err, "BUSY")
	if got := fault.From(err).Metadata[fault.RetryAfter]; got != "30s" {
		t.Errorf("retry after %q", got)
	}
}

func TestCommentWaitsForItsTurn(t *testing.T) {
	f := start(t, githubsim.Options{})
	const interval = 300 * time.Millisecond
	f.adapter = NewAdapter(f.adapter.github, time.Minute, interval)
	began := time.Now()
	for range 3 {
		f.wantOutcome(f.post(t.Context()), "SUCCEEDED")
	}
	if took := f.sim.Requests(githubsim.PostComment)[2].Time.Sub(began); took < 2*interval {
		t.Errorf("the third comment arrived after %s", took)
	}
}

func TestLinesAreBounded(t *testing.T) {
	f := start(t, githubsim.Options{})
	for range rest.MaxLines {
		t.Cleanup(must(f.adapter.github.Client.Line(t.Context(), "acme")).Close)
	}
	f.adapter = NewAdapter(f.adapter.github, time.Millisecond, 0)
	_, err := f.connect()
	wantReason(t, err, "BUSY")
}
