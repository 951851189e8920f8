package connector

import (
	"context"
	"crypto/x509"
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/github/internal/auth"
	"github.com/lumen/lumen/services/github/internal/repolist"
	"github.com/lumen/lumen/services/github/internal/rest"
)

const (
	widgets = "acme/widgets"
	secret  = "0123456789abcdef"
	hello   = `{"repository":"acme/widgets","issue":7,"body":"Hello."}`
)

// fixture is the adapter on the stand-in, with the test in the dispatcher's place.
type fixture struct {
	t       *testing.T
	sim     *githubsim.Server
	adapter *Adapter
	session *auth.Session
	list    repolist.List
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, options githubsim.Options) *fixture {
	t.Parallel()
	f := &fixture{t: t, sim: must(githubsim.Start(options))}
	t.Cleanup(f.sim.Close)
	f.sim.AddIssue(githubsim.Issue{Repository: widgets, Number: 7})
	f.session = must(auth.Parse(f.sim.AppCredential()))
	f.list = must(repolist.Parse([]byte("repositories: [{name: acme/widgets, workspaces: [alpha]}]")))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(f.sim.CA())
	f.trust(roots)
	return f
}

func (f *fixture) trust(roots *x509.CertPool) {
	f.adapter = NewAdapter(GitHub{
		Host:      githubsim.Host,
		Client:    rest.NewClient(must(rest.ParseBaseURL(f.sim.URL())), roots, "lumen-test", prometheus.NewRegistry()),
		Session:   func() *auth.Session { return f.session },
		Allowlist: func() repolist.List { return f.list },
	}, time.Minute, 0)
}

func callOf(arguments string) *dispatch.Call {
	const id = tool.CreateIssueComment
	return &dispatch.Call{Workspace: "alpha", ToolID: id, Definition: tool.GitHubTools(githubsim.Host)[id], Arguments: must(tool.ParseArguments(arguments))}
}

// connect takes a comment up to Begin.
func (f *fixture) connect() (dispatch.Request, error) {
	request := must(f.adapter.Prepare(callOf(hello)))
	f.t.Cleanup(request.Close)
	return request, request.Connect(f.t.Context())
}

func grant() dispatch.Grant {
	return dispatch.Grant{OperationID: "op", Marker: secret, Deadline: time.Now().Add(time.Minute)}
}

func (f *fixture) post(ctx context.Context) dispatch.Outcome {
	return must(f.connect()).Send(ctx, grant())
}

func (f *fixture) wantRequests(route githubsim.Route, want int) {
	f.t.Helper()
	if got := len(f.sim.Requests(route)); got != want {
		f.t.Errorf("GitHub received %d of %s, want %d", got, route, want)
	}
}

func (f *fixture) wantOutcome(got dispatch.Outcome, want string) {
	f.t.Helper()
	record := got.Record()
	state := record.GetState().String()[len("OPERATION_STATE_"):]
	if record.GetReason() != corev1.Reason_REASON_UNSPECIFIED {
		state = fmt.Sprint(state, " ", fault.Name(record.GetReason()))
	}
	if state != want {
		f.t.Errorf("got %s (%s), want %s", state, record.GetMessage(), want)
	}
}

func wantReason(t *testing.T, err error, want string) {
	t.Helper()
	if got := fault.Name(fault.ReasonOf(err)); got != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
