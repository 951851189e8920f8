package agentplugin

import (
	"fmt"
	"strings"
	"testing"
)

func TestAServerIsAcceptedOnlyIfAnyoneCouldCallIt(t *testing.T) {
	const url, all, adapters, none = `"https://mcp.example.com/mcp"`, "agent-plugins claude gemini", "claude gemini", ""
	at := func(url string) string { return `{"type":"streamable-http","url":"` + url + `"}` }
	with := func(fields string) string { return `{"type":"streamable-http","url":` + url + `,` + fields + `}` }
	for _, c := range []struct{ entry, acceptedBy, words string }{
		{goodServer, all, ""},
		{with(`"headers":{}`), all, ""},
		{at("https://mcp.example.com:8443/sse?toolset=docs"), all, ""},
		{`{"type":"http","url":` + url + `}`, adapters, `"type"`},
		{`{"httpUrl":` + url + `}`, adapters, `"type"`},
		{with(`"description":"d","title":"t","note":"n","timeout":5,"_meta":{}`), adapters, `"note"`},
		{`{"url":` + url + `}`, "claude", `"type"`},
		{`{"url":"https://mcp.example.com/sse/"}`, none, `"type"`},
		{`{"type":"sse","url":` + url + `}`, none, "SSE"},
		{`{"type":"SECRET","url":` + url + `}`, none, `"type"`},
		{`{"type":"stdio","command":"SECRET","args":["SECRET"]}`, none, `"command"`},
		{`{"type":"stdio","url":` + url + `}`, none, "local program"},
		{with(`"headers":{"X-SECRET":"SECRET"}`), none, `"headers"`},
		{with(`"headers":"SECRET"`), none, `"headers"`},
		{with(`"env":{}`), none, `"env"`},
		{with(`"args":["SECRET"]`), none, `"args"`},
		{with(`"cwd":"SECRET"`), none, `"cwd"`},
		{with(`"oauth":{"clientId":"SECRET"}`), none, `"oauth"`},
		{with(`"bearer_token_env_var":"SECRET"`), none, `"bearer_token_env_var"`},
		{with(`"httpUrl":"https://SECRET.example.com"`), none, `"httpUrl"`},
		{with(`"url":"https://SECRET.example.com"`), none, "twice"},
		{at("http://SECRET.example.com"), none, "https://"},
		{at("https://me:SECRET@mcp.example.com"), none, "password"},
		{at("https://mcp.example.com/#SECRET"), none, "fragment"},
		{at("https://mcp.example.com/${SECRET}"), none, "placeholder"},
		{at("https://mcp.example.com/?a=1&ApiKey=SECRET"), none, "credential"},
		{at("https://mcp.example.com/?a=1;%74oken=SECRET"), none, "credential"},
		{at("https://mcp.example.com/?sig-SECRET"), none, "credential"},
		{at("https://mcp.example.com/SECRET\u200b"), none, "hidden"},
		{at("https://SECRET.internal"), none, "not public"},
		{at("https://10.0.0.1/SECRET"), none, `"url" is refused`},
		{at("https://mcp.example.com/%SECRET"), none, "malformed"},
		{at(""), none, "empty"},
		{`"SECRET"`, none, "not a JSON object"},
	} {
		entries := `"main":` + goodServer + `,"the other":` + c.entry
		for layout, f := range map[string]files{
			"agent-plugins": {"plugin.json": goodManifest, "mcp.json": serversText(entries)},
			"claude":        {".claude-plugin/plugin.json": "{}", ".mcp.json": "{" + entries + "}"},
			"gemini":        {"gemini-extension.json": `{"mcpServers":{` + entries + `}}`},
		} {
			t.Run(layout+" "+c.entry, func(t *testing.T) {
				p := mustRead(t, f)
				if strings.Contains(c.acceptedBy, layout) {
					if len(p.Servers) != 2 || p.Servers[1].Host != "mcp.example.com" {
						t.Fatalf("got %+v", p)
					}
					return
				}
				wantKept(t, p, keptMain)
				if len(p.Findings) != 1 || p.Findings[0].Code != codeServerIsolated {
					t.Fatalf("got %+v", p.Findings)
				}
				wantWords(t, fmt.Sprint(p.Findings[0]), "#the other", c.words)
				if text := fmt.Sprintf("%+v", p); strings.Contains(strings.ToUpper(text), "SECRET") {
					t.Errorf("a value was repeated: %s", text)
				}
			})
		}
	}
}

func TestAServerNameMustBeVisibleAndUnambiguous(t *testing.T) {
	p := mustRead(t, plugin(files{"mcp.json": serversText(`"main":` + goodServer + `,"":` + goodServer + `,"a\u001b[2J":` + goodServer +
		`,"twin":` + goodServer + `,"twin":{"type":"streamable-http","url":"https://other.example.com"}`)}))
	wantKept(t, p, keptGuide, keptMain)
	wantFindings(t, p.Findings, "server-isolated mcp.json#", `server-isolated mcp.json#a\u001b[2J`, "server-isolated mcp.json#twin")
}

func TestAFaultAtTheTopOfTheServerFileDisablesServersAlone(t *testing.T) {
	good := serversText(`"main":` + goodServer)
	for _, text := range []string{
		"", "[]", `{"mcpServers":{"main":{"headers":{"a":SECRET}}}}`, `{"main":` + goodServer + `}`, `{"mcpServers":{"main":` + goodServer + `}}`,
		strings.Replace(good, "1.0.0", "1.1.0", 1), strings.Replace(good, "{", `{"extra":"SECRET",`, 1), strings.Replace(good, "{", `{"mcpServers":{},`, 1),
		`{"$schema":"` + ServersSchema + `"}`, `{"$schema":"` + ServersSchema + `","mcpServers":[]}`,
	} {
		p := mustRead(t, plugin(files{"mcp.json": text}))
		wantKept(t, p, keptGuide)
		wantFindings(t, p.Findings, "servers-disabled mcp.json")
		if strings.Contains(fmt.Sprint(p.Findings), "SECRET") {
			t.Errorf("a value was repeated: %v", p.Findings)
		}
	}
	p := mustRead(t, files{"plugin.json": goodManifest, "mcp.json/a": good})
	wantFindings(t, p.Findings[:1], "servers-disabled mcp.json")
}
