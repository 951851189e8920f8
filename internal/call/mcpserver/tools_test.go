package mcpserver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lumen/lumen/pkg/worker"
)

func TestAListingSuitsStrictClients(t *testing.T) {
	long := mcpTool(strings.Repeat("long", 13), `{"anyOf":[{"properties":{"a":{"type":"array"}}}]}`)
	pets := worker.Tool{ID: "pets/openapi:getPet", Kind: "openapi", Name: "getPet", Title: "Read a pet", ReadOnly: true}
	list := func(options Options) string {
		return newFake(t, options, long, pets).post(t, request("tools/list", "")).Body.String()
	}
	wantText(t, list(Options{}), toolName(long.ID), `"items"`, `!"anyOf"`, `"description":"echo"`, `"readOnlyHint":false`,
		`"description":"Read a pet","inputSchema":{"properties":{},"type":"object"},"annotations":{"readOnlyHint":true}`)
	wantText(t, list(Options{ShortNames: true}), shortName(long.ID), "!"+toolName(long.ID), "pets__getPet")

	f := newFake(t, Options{ShortNames: true}, long)
	f.post(t, callOf(shortName(long.ID), "{}"))
	if names := f.offer.Tools.LongNames(); len(names) != 1 || !strings.HasPrefix(f.history(), long.ID) {
		t.Errorf("the long names are %v, and the call was %q", names, f.history())
	}
}

func TestAnAliasIsMappedBackBeforeTheCallIsKnown(t *testing.T) {
	aliased := mcpTool("find", `{"type":"object","properties":{"filter[id]":{"type":"string"}}}`)
	wantText(t, newFake(t, Options{}, aliased).post(t, request("tools/list", "")).Body.String(), `"filter_id":`)
	for arguments, want := range map[string]string{
		`{"filter_id":"a"}`:                  `x/main/find {"filter[id]":"a"}; collected`,
		`{"filter[id]":"a"}`:                 `x/main/find {"filter[id]":"a"}; collected`,
		`{"filter[id]":"a","filter_id":"b"}`: "",
	} {
		f := newFake(t, Options{}, aliased)
		body := f.post(t, callOf("x__main__find", arguments)).Body.String()
		if f.history() != want || (want == "") != strings.Contains(body, "INVALID_ARGUMENTS") {
			t.Errorf("%s: %q and %s", arguments, f.history(), body)
		}
	}
}

func manyTools(n int, description string) (tools []worker.Tool) {
	for i := range n {
		t := mcpTool(fmt.Sprint("tool", i), `{"type":"object"}`)
		t.Description = description
		tools = append(tools, t)
	}
	return tools
}

func TestPagesHoldEveryToolOnce(t *testing.T) {
	for _, tools := range [][]worker.Tool{manyTools(2100, ""), manyTools(5, strings.Repeat("x", 1<<20))} {
		f, seen, pages := newFake(t, Options{}, tools...), map[string]int{}, 0
		for cursor := ""; pages == 0 || cursor != ""; pages++ {
			var reply struct {
				Result struct {
					Tools      []struct{ Name string }
					NextCursor string
				}
			}
			if err := json.Unmarshal(f.post(t, request("tools/list", `"cursor":"`+cursor+`"`)).Body.Bytes(), &reply); err != nil {
				t.Fatal(err)
			}
			for _, tool := range reply.Result.Tools {
				if seen[tool.Name]++; seen[tool.Name] > 1 {
					t.Fatalf("%s is listed twice", tool.Name)
				}
			}
			cursor = reply.Result.NextCursor
		}
		if len(seen) != len(tools)+1 || pages < 2 {
			t.Errorf("%d tools in %d pages", len(seen), pages)
		}
	}
}

func TestAListingWaitsAWhileForRoom(t *testing.T) {
	for busy, want := range map[time.Duration]int{3 * time.Second: http.StatusOK, time.Minute: http.StatusTooManyRequests} {
		synctest.Test(t, func(t *testing.T) {
			f, w := newFake(t, Options{}, manyTools(3, strings.Repeat("x", 1<<20))...), httptest.NewRecorder()
			other := f.memory.Open("fake")
			other.Record(24 << 20)
			defer time.AfterFunc(busy, other.Close).Stop()
			if f.serve(newServer(t), w, strings.NewReader(request("tools/list", ""))); w.Code != want {
				t.Errorf("with no room for %s: got %d", busy, w.Code)
			}
		})
	}
}

func TestSearchListsThreeSmallToolsThatReachAllTheOthers(t *testing.T) {
	refund := mcpTool("create_refund", `{"type":"object","properties":{"charge[id]":{"type":"string"}}}`)
	refund.Description = "Pays a charge back.\n" + strings.Repeat("é", 500)
	f := newFake(t, Options{Search: true}, append(manyTools(1000, "Does something else."), refund)...)
	ask := func(name, arguments string) string { return f.post(t, callOf(name, arguments)).Body.String() }

	listing := f.post(t, request("tools/list", "")).Body.String()
	if wantText(t, listing, findTools, describeTool, callByName, "!x__main"); len(listing) >= 4000 {
		t.Errorf("the listing has %d bytes", len(listing))
	}
	wantText(t, ask(findTools, `{"query":"refunding a payment"}`),
		`"structuredContent":{"tools":[{"name":"x__main__create_refund","description":"Pays a charge back. é`, `é…"`)
	for arguments, want := range map[string]int{``: defaultFound, `,"limit":2`: 2, `,"limit":1000`: maxFound} {
		if got := strings.Count(ask(findTools, `{"query":"something"`+arguments+`}`), `"name":`); got != want {
			t.Errorf("%s found %d tools, want %d", arguments, got, want)
		}
	}
	wantText(t, ask(findTools, `{"query":"x__main__tool999","limit":1}`), `{"tools":[{"name":"x__main__tool999","description":"Does something else."}]}`)
	wantText(t, ask(findTools, `{"query":"zebra"}`), `{"tools":[]}`)
	wantText(t, ask(describeTool, `{"name":"x__main__create_refund"}`), `"inputSchema":{`, `"charge_id":`)
	for _, bad := range [][2]string{
		{findTools, `{}`}, {findTools, `{"query":7}`}, {describeTool, `{"name":"made_up"}`}, {callByName, `{"name":"call_tool"}`},
		{callByName, `{"name":"x__main__create_refund","charge_id":"ch_1"}`}, {callByName, `{"name":"x__main__echo","arguments":"{}"}`},
	} {
		wantText(t, ask(bad[0], bad[1]), "INVALID_ARGUMENTS", `"isError":true`)
	}
	ask(callByName, `{"name":"x__main__create_refund","arguments":{"charge_id":"ch_1"}}`)
	if want := `x/main/create_refund {"charge[id]":"ch_1"}; collected`; f.history() != want {
		t.Errorf("the ledger saw %q", f.history())
	}
	wantText(t, newFake(t, Options{}).post(t, callOf(findTools, `{"query":"echo"}`)).Body.String(), "unknown tool")
}
