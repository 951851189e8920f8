package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lumen/lumen/examples"
	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/pkg/digest"
)

const (
	closeTicket  = "tickets/desk/close_ticket"
	getComponent = "status/openapi:getComponent"
	getInvoice   = "billing/openapi:getInvoice"
	comment      = "github.create_issue_comment"
)

func (d *demo) tour() {
	version := d.importPlugin()
	d.installPlugin(version)
	attempt := d.approvedCall()
	d.revokedCall(attempt)
	d.openAPICall()
	d.keyedCall()
	d.sandboxedAgent()
	d.lostComment()

	d.chapter("Done", `Every answer above was checked, and the servers did their own counting:

  - A plugin was imported without its script, and installed with its tools disabled.
  - An approved call reached its server once, though the worker asked twice.
  - A call whose tool was disabled after approval reached nothing.
  - An HTTP API got the valid call, and never saw the invalid one.
  - An API got its key, and the agent's side never had it.
  - An agent found a tool and called it with nothing but a URL and a token.
  - A comment whose response was lost was found again, not posted again.

To go on by hand, run "bin/lumen dev" and read docs/local.md. To review calls in a
browser, run "make demo-console".`)
}

// importPlugin returns the version's digest.
func (d *demo) importPlugin() string {
	d.chapter("An operator imports a plugin", `examples/tickets holds a skill and the address of an MCP server. Its tools come from
a report that is made apart and reviewed, never from what the server says later.`)
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	must(0, w.AddFS(must(fs.Sub(examples.Files, "tickets"))))
	must(0, w.Close())
	d.write("tickets.zip", archive.Bytes())

	d.run(operator, "discover-mcp", "--archive", "tickets.zip", "--output", "tools.json").shows("desk")
	reviewed := d.run(operator, "review-discovery", "tools.json", "--archive", "tickets.zip", "--source-name", "tickets", "--yes").shows("close_ticket", "search_tickets")
	d.say("Each answer ends with the next command, its digests filled in. The demo leaves that\npart out, and runs the command.")
	return d.run(operator, reviewed.next("import-agent-plugin")...).shows("tickets", "reviewable").next("catalog", "show")[2]
}

func (d *demo) installPlugin(version string) {
	d.chapter("A reviewer installs it and enables one tool", `The skill's text is kept and its script is dropped. Installing takes the digest of
the very diff that was read, and leaves every tool disabled.`)
	d.install(d.run(reviewer, "catalog", "show", version).shows(deskHost, "count.sh"), closeTicket)
}

// install accepts the diff that an answer showed, and enables one tool.
func (d *demo) install(diff answer, tool string) {
	installed := d.run(reviewer, diff.shows(tool).next("install")...).shows("disabled")
	d.run(reviewer, installed.next("tool", "enable", tool)...).shows(tool)
}

// startAttempt returns the attempt's ID.
func (d *demo) startAttempt(task, tool string, flags ...string) string {
	return d.run(worker, append([]string{"attempt", "start", "--task", task}, flags...)...).shows(tool).next("attempt", "end")[2]
}

// approve has a call recorded and approved. It returns the command that sends
// it, and the operation's ID.
func (d *demo) approve(attempt, tool, key, arguments string) (call []string, operation string) {
	call = []string{"call", tool, "--attempt", attempt, "--key", key, "--arguments", arguments}
	approval := d.runFor(exitPending, worker, append(slices.Clone(call), "--no-wait")...).next("approvals")
	operation = approval[2]
	shown := d.run(reviewer, "approvals", "show", operation).shows(tool)
	d.run(reviewer, shown.next("approvals", "approve")...).shows(operation)
	return call, operation
}

func (d *demo) approvedCall() (attempt string) {
	d.chapter("An agent's call is approved, and sent once", `The worker that runs the agent starts an attempt, which freezes the enabled tools.
A call then waits until a person has approved its exact arguments.`)
	attempt = d.startAttempt("Clear the queue", closeTicket, "--skills", ".")
	skill := must(filepath.Glob(filepath.Join(d.dir, ".lumen/skills/tickets/triage/*/*")))
	d.check(int64(len(skill)), 1, "the agent's folder has the skill's reference file, and not its script")
	call, operation := d.approve(attempt, closeTicket, "step-1", `{"ticket":41,"note":"Fixed in 2.3"}`)
	d.check(d.closed.Load(), 0, "the server has received no call yet")
	d.run(worker, call...).shows("Ticket 41 is closed.")
	d.say("A retry, as after a crash of the worker, gets the recorded answer.")
	d.run(worker, call...).shows("Ticket 41 is closed.")
	d.check(d.closed.Load(), 1, "the server has received exactly 1 call")
	d.run(auditor, "operation", "explain", operation).shows("/operator", "/reviewer", "/worker")
	return attempt
}

func (d *demo) revokedCall(attempt string) {
	d.chapter("A tool is disabled after its call was approved", "Policy is checked again just before a call is sent, so the approval is not enough.")
	call, _ := d.approve(attempt, closeTicket, "step-2", `{"ticket":42,"note":"Cannot reproduce"}`)
	d.run(reviewer, "tool", "disable", closeTicket, "--installation-version", "2", "--reason", "It closes tickets too eagerly")
	d.runFor(exitRefused, worker, call...).shows("TOOL_REVOKED")
	d.check(d.closed.Load(), 1, "the server has still received only the first call")
}

// importAPI returns the preview of installing it.
func (d *demo) importAPI(name string) answer {
	file := name + ".openapi.yaml"
	document := must(examples.Files.ReadFile(file))
	imported := d.run(operator, "import-openapi", "--source-name", name,
		"--document", d.write(file, document), "--document-sha256", digest.Bytes(document).String())
	return d.run(reviewer, "preview", imported.next("catalog", "show")[2])
}

func (d *demo) openAPICall() {
	d.chapter("An HTTP API becomes a tool", `Each operation of examples/status.openapi.yaml is a tool under the same rules. This
one only reads, so the reviewer approves a number of its calls in advance.`)
	d.install(d.importAPI("status"), getComponent)
	d.run(reviewer, d.run(reviewer, "tool", "show", getComponent).next("standing", "grant")...)

	call := []string{"call", getComponent, "--attempt", d.startAttempt("Check the service", getComponent), "--arguments"}
	d.run(worker, append(call, `{"path":{"name":"sign-in"}}`)...).shows("working")
	d.runFor(exitUsage, worker, append(call, `{"path":{"name":"../admin"}}`)...).shows("INVALID_ARGUMENTS")
	d.check(d.statusRequests.Load(), 1, "the API has received exactly 1 request")
}

const connections = `connections:
  - name: billing
    url: https://` + billingHost + `/v2
    workspaces: [support]
    auth: {header: {name: X-API-Key, value_file: billing.key}}
`

func (d *demo) keyedCall() {
	d.chapter("An API wants a key", `Only the apis service has the key, as a connection. A reviewer binds that to a tool
by name. This is the operator's file:`)
	d.say(strings.TrimSpace(connections))
	d.run(reviewer, d.importAPI("billing").next("install")...)
	d.run(reviewer, d.run(reviewer, "tool", "show", getInvoice).next("tool", "enable")...).shows("billing")
	d.run(reviewer, d.run(reviewer, "tool", "show", getInvoice).next("standing", "grant")...)
	d.say("This API repeats the key in its answer, so Lumen blanks it there.")
	d.run(worker, "call", getInvoice, "--attempt", d.startAttempt("Check an invoice", getInvoice),
		"--arguments", `{"path":{"id":1001}}`).shows("paid", "asked_with")
	d.check(d.keyedRequests.Load(), 1, "the API has received 1 request with its key")
}

func (d *demo) sandboxedAgent() {
	d.chapter("An agent holds nothing but a URL and a token", `The worker opens a session and hands it to a sandbox. The agent there is a plain MCP
client, with no certificate. With --search it sees three small tools, however many
its workspace has.`)
	var a agent
	opened := d.run(worker, "session", "open", "--task", "Chase late invoices", "--on-behalf-of", "customer-17", "--search", "--json")
	must(0, json.Unmarshal([]byte(opened), &a))
	d.ask(a, "find_tools", `{"query":"was the invoice paid?","limit":1}`).shows("billing__getInvoice")
	const call = `{"name":"billing__getInvoice","arguments":{"path":{"id":1002}}}`
	d.ask(a, "call_tool", call).shows("1002", "paid")
	d.say("The token dies with its attempt.")
	d.run(worker, "attempt", "end", a.AttemptID)
	d.ask(a, "call_tool", call).shows("Unauthorized")
	d.check(d.keyedRequests.Load(), 2, "the API has received 1 more request with its key")
	d.check(int64(strings.Count(d.agentsSide.String(), d.billingKey)), 0, "the key is in nothing that the worker or the agent was told")
}

func (d *demo) lostComment() {
	d.chapter("A response from GitHub is lost", `Only the connector holds the GitHub credential. Here GitHub is a stand-in, which will
store the comment and then drop the connection without an answer.`)
	d.install(d.run(reviewer, "preview", "github"), comment)
	call, _ := d.approve(d.startAttempt("Report the fix", comment), comment, "step-1",
		fmt.Sprintf(`{"repository":%q,"issue":%d,"body":"This is fixed in 2.3."}`, repository, issue))
	d.github.Once(githubsim.PostComment, githubsim.LoseResponse())
	d.runFor(exitPending, worker, call...).shows("RESPONSE_LOST")
	d.say("Lumen cannot know whether it was posted, and does not guess. The worker's retry makes\nthe connector look for the comment by its hidden marker.")
	d.run(worker, call...).shows("issuecomment")
	d.check(int64(len(d.github.Requests(githubsim.PostComment))), 1, "GitHub has received exactly 1 request to post")
	d.check(int64(len(d.github.Comments(repository, issue))), 1, "the issue has exactly 1 comment")
}
