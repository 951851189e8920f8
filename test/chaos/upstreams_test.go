package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/test/harness"
)

// upstreams are the far ends. They log each call, and spoil a few answers.
type upstreams struct {
	*run
	mcp        *harness.MCPServer
	api, keyed *harness.Upstream
	github     *githubsim.Server
	ledger     atomic.Pointer[pgxpool.Pool]
	calls      atomic.Int64
}

func newUpstreams(r *run) *upstreams {
	u := &upstreams{run: r}
	u.mcp = harness.NewMCPServer(r.t, mcpHost, harness.MCPTool{Name: "read"}, harness.MCPTool{Name: "write"})
	u.mcp.Wrap(u.logMCP)
	u.api = harness.NewUpstream(r.t, apiHost, http.HandlerFunc(u.serveAPI))
	u.keyed = harness.NewUpstream(r.t, keyedHost, http.HandlerFunc(u.serveAPI))

	var err error
	if u.github, err = githubsim.Start(githubsim.Options{}); err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(u.github.Close)
	for number := 1; number <= issues; number++ {
		u.github.AddIssue(githubsim.Issue{Repository: harness.Repository, Number: number})
	}
	u.github.Intercept(u.logComment)
	return u
}

func (u *upstreams) watchLedger(url string) {
	pool, err := pgxpool.New(context.Background(), url)
	if err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(pool.Close)
	u.ledger.Store(pool)
}

// arrive logs a call. It looks at the database directly, where no cache of
// policy's can stand in for a commit; while that is down it cannot tell.
func (u *upstreams) arrive(a Arrival) {
	a.Time = time.Now()
	select {
	case u.arrived <- struct{}{}:
		defer time.Sleep(100 * time.Millisecond)
	default:
	}
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout/3)
	defer cancel()
	attempt, _, _ := strings.Cut(a.Key, keySeparator)
	var begun bool
	err := u.ledger.Load().QueryRow(ctx, "SELECT dispatch_id <> '' FROM policy.operations WHERE attempt_id = $1 AND strpos(arguments, $2) > 0 ORDER BY 1 DESC", attempt, a.Key).Scan(&begun)
	if err == nil || errors.Is(err, pgx.ErrNoRows) {
		a.Uncommitted = !begun
		u.count(sawLedger)
	}
	u.note(func(h *History) { h.Arrivals = append(h.Arrivals, a) })
}

const sawLedger = "arrival checked against the database"

// answer lets the call take effect, and now and then loses or delays its answer.
func (u *upstreams) answer(w http.ResponseWriter, r *http.Request, next http.Handler) {
	switch luck := u.luck(); {
	case luck < 10:
		next.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	case luck < 13:
		pause(r.Context(), 2*callTimeout)
	case luck < 50:
		pause(r.Context(), 50*time.Millisecond)
	}
	next.ServeHTTP(w, r)
}

func (u *upstreams) logMCP(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		var request struct {
			Method string
			Params struct {
				Name      string
				Arguments json.RawMessage
			}
		}
		if json.Unmarshal(body, &request) != nil || request.Method != "tools/call" {
			next.ServeHTTP(w, r)
			return
		}
		// Arguments with no key arrive under "", which the checker reports.
		var arguments struct{ Key string }
		_ = json.Unmarshal(request.Params.Arguments, &arguments)
		u.arrive(Arrival{Key: arguments.Key, ToolID: "notes/main/" + request.Params.Name, Arguments: string(request.Params.Arguments)})
		u.answer(w, r, next)
	})
}

func (u *upstreams) serveAPI(w http.ResponseWriter, r *http.Request) {
	key := strings.TrimPrefix(r.RequestURI, "/items/")
	toolID, credential := getTool, r.Header.Get("X-Key")
	if r.Host == keyedHost {
		if toolID = keyedTool; credential != u.history.Secret {
			u.t.Errorf("%s arrived without its credential", key)
		}
	}
	u.arrive(Arrival{Key: key, ToolID: toolID, Arguments: arguments(getTool, key, 0)})
	u.answer(w, r, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"key":%q,"credential":%q}`, key, credential)
	}))
}

func (u *upstreams) logComment(r githubsim.Request) githubsim.Fault {
	if r.Route != githubsim.PostComment {
		return githubsim.Fault{}
	}
	var comment struct{ Body string }
	_ = json.Unmarshal([]byte(r.Body), &comment)
	key, _, _ := strings.Cut(comment.Body, "\n")
	issue, _ := strconv.Atoi(path.Base(path.Dir(r.URI)))
	luck := u.luck()
	u.arrive(Arrival{Key: key, ToolID: commentTool, Arguments: commentArguments(key, issue), Discarded: luck < 50})
	switch {
	case luck < 50:
		return githubsim.LoseRequest()
	case luck < 150:
		return githubsim.LoseResponse()
	}
	return githubsim.Fault{}
}

// luck returns the next of a seeded series of numbers from 0 to 999.
func (u *upstreams) luck() int { return random(fmt.Sprint("upstream", u.calls.Add(1))).IntN(1000) }
