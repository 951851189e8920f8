package toolsearch_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/toolsearch"
)

var tools = []toolsearch.Tool{
	{Name: "billing_listInvoices", Description: "Returns a customer's bills."},
	{Name: "ops_restartHTTPServer", Description: "Stops and starts it."},
	{Name: "coins", Description: "Prices of cryptocurrencies."},
	{Name: "mail_send", InputSchema: `{"properties":{"flag":true,"body":{"properties":{"recipient":{}}}}}`},
	{Name: "repo", Description: "Searches GitHub."},
	{Name: "tenki", Description: "天気を調べる"},
	{Name: "the", Description: "A name that is a stop word."},
	{Name: "menu", Source: "bistro/kitchen", Description: "Crème brûlée."},
	{Name: "tickets", InputSchema: `{"properties":{"method":{"enum":["escalate",7],"description":"Who is paged."}}}`},
}

func TestAQueryFindsItsToolHoweverTheWordsAreWritten(t *testing.T) {
	index := toolsearch.New(tools)
	for query, want := range map[string][]int{
		"show me an INVOICE": {0}, "restarting the http server": {1}, "crypto": {2}, "recipients": {3},
		"github": {4}, "git hub": {4}, "天気": {5}, "the": {6}, "zebra": nil, "": nil, "of a": nil,
		"kitchen": {7}, "brulee": {7}, "cre\u0300me": {7}, "escalating": {8}, "page": {8},
	} {
		if got := index.Find(query, 5); !slices.Equal(got, want) {
			t.Errorf("%q finds %v, want %v", query, got, want)
		}
	}
}

func TestTheVerbAndTheNameDecideAmongToolsOfOneSubject(t *testing.T) {
	index := toolsearch.New([]toolsearch.Tool{
		{Name: "get_user", Description: "One account."},
		{Name: "create_user", Description: "One account."},
		{Name: "delete_user", Description: strings.Repeat("This cannot be undone, so ask twice. ", 100)},
		{Name: "audit", Description: "Who would delete a user." + strings.Repeat(" Covers the log, by day.", 30)},
	})
	for query, want := range map[string]int{"add a user": 1, "remove a user": 2, "delete the user": 2, "fetch user": 0, "CREATE_USER": 1} {
		if got := index.Find(query, 2); len(got) != 2 || got[0] != want {
			t.Errorf("%q finds %v, want %d first", query, got, want)
		}
	}
}

func FuzzAnAnswerIsWithinItsLimitAndTheSameEachTime(f *testing.F) {
	f.Add("list bills", "getHTTPUser", "Lists \xff bills", `{"properties":{"a":1}}`, 2)
	f.Fuzz(func(t *testing.T, query, name, description, schema string, limit int) {
		all := append(slices.Clone(tools), toolsearch.Tool{Name: name, Description: description, InputSchema: schema})
		got, again := toolsearch.New(all).Find(query, limit), toolsearch.New(all).Find(query, limit)
		if len(got) > max(limit, 0) || !slices.Equal(got, again) {
			t.Errorf("with limit %d: %v, and then %v", limit, got, again)
		}
	})
}

type labelled struct{ Query, Tool string }

// corpus reads MetaTool's ToolE data, whose authors labelled it.
func corpus(t testing.TB) (tools []toolsearch.Tool, queries []labelled) {
	const dir = "../../../../shared/corpus/search/"
	text, err := os.ReadFile(dir + "tools.json")
	if err != nil {
		t.Skipf("the search corpus is not beside the repository: %v", err)
	}
	if err := json.Unmarshal(text, &tools); err != nil {
		t.Fatal(err)
	}
	if text, err = os.ReadFile(dir + "queries.jsonl"); err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(text) {
		var q labelled
		if err := json.Unmarshal(line, &q); err != nil {
			t.Fatal(err)
		}
		queries = append(queries, q)
	}
	return tools, queries
}

func TestTheRightToolIsAmongTheFirstFiveForMostQueries(t *testing.T) {
	tools, queries := corpus(t)
	index, hits := toolsearch.New(tools), 0
	for _, q := range queries {
		if slices.ContainsFunc(index.Find(q.Query, 5), func(i int) bool { return tools[i].Name == q.Tool }) {
			hits++
		}
	}
	t.Logf("%d of %d queries, over %d tools", hits, len(queries), len(tools))
	if len(queries) == 0 || hits*100 < len(queries)*60 {
		t.Error("that is under 60%")
	}
}

func BenchmarkFindAmongAThousandTools(b *testing.B) {
	some, queries := corpus(b)
	many := make([]toolsearch.Tool, 1000)
	for i := range many {
		many[i] = some[i%len(some)]
		many[i].Name += fmt.Sprint(i)
	}
	index := toolsearch.New(many)
	for i := 0; b.Loop(); i++ {
		index.Find(queries[i%len(queries)].Query, 5)
	}
}
