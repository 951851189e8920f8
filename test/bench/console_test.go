package bench

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/test/harness"
)

//go:embed console.sql
var waitingCalls string

// BenchmarkConsole times each page with 5,000 waiting calls and a million on record,
// against a database that has only enough rows to fill it. It does so for an
// auditor of every workspace, and for the reviewer of one that has half of those calls.
func BenchmarkConsole(b *testing.B) {
	server := startServer(b, "")
	small, full := consolePaths(b, server, false), consolePaths(b, server, true)
	for b.Loop() {
		for i := range small {
			interleave(b, *rounds, *turn/20, small[i], full[i])
		}
	}
	fmt.Println()
	var worstRatio, worstTime float64
	for i, p := range full {
		times := ratio(p.medians, small[i].medians)
		fmt.Printf("%-36s %6.1f ms %6.1f ms %5.1f×\n", p.name, small[i].p50(), p.p50(), times)
		record("console.p50_ms."+p.name, p.p50())
		record("console.p50_ratio."+p.name, times)
		worstRatio, worstTime = max(worstRatio, times), max(worstTime, p.p50())
	}
	record("console.slowest_p50_ms", worstTime)
	atMost("console.worst_p50_ratio", worstRatio, 3)
}

func consolePaths(b *testing.B, server peer, fill bool) (paths []*path) {
	l := startLumen(b, harness.Options{
		Services: []harness.Service{harness.Catalog, harness.Policy, harness.Egress, harness.Console},
		Routes:   map[string]string{nearHost: server.address},
		Flags:    map[harness.Service][]string{harness.Policy: {"--pending-ttl=24h"}},
	})
	db, err := pgx.Connect(b.Context(), l.Database.SuperuserURL())
	check(b, err)
	defer db.Close(b.Context())
	exec := func(statement string) {
		_, err := db.Exec(b.Context(), statement)
		check(b, err)
	}
	attemptFor := func(endUser string) *harness.Attempt {
		return l.Worker(workspace).StartAttempt(b, &policyv1.ComposeAttemptRequest{Workspace: workspace, OnBehalfOf: endUser})
	}

	echo := l.provide(b, nearHost, "echo")
	for _, call := range l.callers(b, echo, page) {
		check(b, call(b.Context()))
	}
	sent := harness.Ask(b, l.Auditor().Audit.ListOperations, &policyv1.ListOperationsRequest{}).GetOperations()[0]
	if fill {
		exec(history)
		exec("SET bench.calls = 5000; SET bench.spread = 100")
	} else {
		exec("SET bench.calls = 100; SET bench.spread = 12")
		// In the full database, this end user's calls are far back in the history.
		a := attemptFor("user-1000")
		for range page {
			a.Call(b, echo, `{"text":"hello"}`, rand.Text())
		}
	}
	for i := range page {
		l.provide(b, nearHost, fmt.Sprint("tool", i))
	}
	asking := harness.Plugin{Name: "asking", Skills: map[string]string{"guide": "Ask first.\n"}, Servers: []harness.PluginServer{
		{Name: "main", URL: "https://" + nearHost + "/mcp", Tools: []harness.MCPTool{harness.Echo()}},
	}}
	version := l.Provide(b, workspace, asking).GetVersionDigest()
	waiting := attemptFor("waiter").Call(b, asking.ToolID("echo"), `{"text":"hello"}`, rand.Text())
	exec(waitingCalls)
	asking.Version = "2.0.0"
	upgrade := l.Import(b, asking).GetVersionDigest()

	for caughtUp := false; !caughtUp; time.Sleep(time.Second) {
		check(b, db.QueryRow(b.Context(), `SELECT max(id) = (SELECT audit_id FROM policy.outcome_cursor)
			AND max(id) = (SELECT coalesce(max(last_id), 0) FROM policy.audit_tree) FROM policy.audit`).Scan(&caughtUp))
	}
	exec("VACUUM ANALYZE")
	exec("CHECKPOINT")

	for _, role := range []struct {
		name   string
		client *harness.Client
	}{{"auditor", l.Auditor()}, {"reviewer", l.Reviewer(workspace)}} {
		get := signIn(b, l, role.client)
		for _, p := range consolePages(sent, waiting, version, upgrade) {
			paths = append(paths, &path{name: role.name + "." + p.name, callers: []caller{get(p)}})
		}
	}
	return paths
}

// consolePage is an address, and how many rows it must list at least.
type consolePage struct {
	name, address string
	rows          int
}

func consolePages(sent, waiting *corev1.Operation, version, upgrade string) []consolePage {
	sheet := url.Values{}
	for i := range 20 {
		sheet.Add("call", fmt.Sprintf("%s%06d", waiting.GetId(), 100+2*i))
	}
	pages := []consolePage{
		{"inbox", "/", page},
		{"inbox_of_workspace", "/?workspace=" + workspace, page},
		{"inbox_of_tool", "/?tool=" + waiting.GetToolId(), 1},
		{"inbox_of_user", "/?user=waiter", 1},
		{"inbox_by_workspace", "/?group=workspace", 4},
		{"inbox_by_tool", "/?group=tool", 40},
		{"inbox_by_user", "/?group=user", 40},
		{"waiting_call", "/calls/" + waiting.GetId(), 0},
		{"sent_call", "/calls/" + sent.GetId(), 0},
		{"allow", "/calls/" + waiting.GetId() + "/allow", 0},
		{"sheet", "/review?" + sheet.Encode(), 20},
		{"ambiguous", "/calls?state=ambiguous", page},
		{"standing", "/standing", 0},
		{"extensions", "/extensions", page},
		{"extension", "/extensions/" + workspace + "/asking", 1},
		{"catalog", "/catalog", page},
		{"version", "/catalog/" + version, 0},
		{"tool", "/catalog/" + version + "/tool?id=" + waiting.GetToolId(), 0},
		{"file", "/catalog/" + version + "/file?path=guide/SKILL.md", 0},
		{"upgrade", "/install?workspace=" + workspace + "&version=" + upgrade, 0},
		{"drift", "/drift", 0},
		{"attempts", "/attempts", page},
		{"attempts_running", "/attempts?state=running", page},
		{"attempt", "/attempts/" + sent.GetAttemptId(), 1},
		{"suspensions", "/switches", 0},
	}
	for _, listing := range []string{"calls", "audit"} {
		for _, filter := range []consolePage{
			{"", "", page},
			{"_of_workspace", "workspace=" + workspace, page},
			{"_of_tool", "tool=" + sent.GetToolId(), page},
			{"_of_host", "host=" + nearHost, page},
			{"_of_user", "user=user-1000", page},
			{"_succeeded", "state=succeeded", page},
			{"_of_week", "since=7d", page},
			{"_of_unused_host", "host=" + slowHost, 0},
			{"_of_unused_state", "state=denied", 0},
		} {
			pages = append(pages, consolePage{listing + filter.name, "/" + listing + "?" + filter.address, filter.rows})
		}
	}
	return pages
}

// signIn spends a link, and returns what fetches a page in that session.
func signIn(b *testing.B, l lumen, c *harness.Client) func(consolePage) caller {
	jar, err := cookiejar.New(nil)
	check(b, err)
	client, origin := &http.Client{Jar: jar}, l.Process(harness.Console, 0).WebURL
	link := harness.Ask(b, policyv1.NewSignInServiceClient(c.Conn(harness.Policy)).IssueSignInLink, &policyv1.IssueSignInLinkRequest{})
	response, err := client.PostForm(origin+"/signin/link", url.Values{"token": {link.GetToken()}})
	check(b, err)
	response.Body.Close()
	return func(p consolePage) caller {
		return func(context.Context) error {
			response, err := client.Get(origin + p.address)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			if rows := strings.Count(string(body), " data-row"); response.StatusCode != http.StatusOK || rows < p.rows {
				return fmt.Errorf("%s gave %s with %d rows, want %d", p.address, response.Status, rows, p.rows)
			}
			return err
		}
	}
}
