package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/internal/dev/githubsim"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
)

const (
	searchTickets = "helpdesk/desk/search_tickets"
	closeTicket   = "helpdesk/desk/close_ticket"
	reply         = "helpdesk/desk/reply_to_customer"
	searchWiki    = "wiki/wiki/search"
	updatePage    = "wiki/wiki/update_page"
	getInvoice    = "billing/openapi:getInvoice"
	createRefund  = "billing/openapi:createRefund"
	comment       = "github.create_issue_comment"
)

// runAgents makes a history, and leaves calls waiting. One that is approved is then sent.
func (d *demo) runAgents() {
	support, payments := d.worker("support"), d.worker("payments")
	triage := d.agent(support, "dana@acme.example", "Clear the overnight ticket queue")
	exports := d.agent(support, "mei@acme.example", "Follow up on the export time-outs")
	refunds := d.agent(payments, "omar@acme.example", "Refund October's double charges")

	queries := []string{"export timeout", "password reset", "invoice missing", "sso login", "duplicate charge", "rate limit"}
	for i, query := range queries {
		triage.send(searchTickets, `{"query":%q,"status":"open"}`, query)
		exports.send(searchWiki, `{"query":%q}`, query)
		refunds.send(getInvoice, `{"path":{"id":"in_%d"}}`, 8810+i)
	}
	triage.approved(closeTicket, `{"ticket":4051,"resolution":"fixed","note":"Fixed in 2.3"}`)
	refunds.approved(createRefund, refund, 8790, 4900)
	denied := triage.send(reply, `{"ticket":4060,"body":"We have deleted your account, as you asked."}`)
	d.cli("reviewer", "approvals", "deny", denied.GetId(), "--reason", "The customer asked to pause it, not to delete it")

	// These three get no answer.
	const lostClose = `{"ticket":` + unanswered + `,"resolution":"duplicate","note":"Same as 4051"}`
	triage.approved(closeTicket, lostClose)
	refunds.approved(createRefund, `{"body":{"invoice":"in_`+unanswered+`","amount":12900,"reason":"duplicate"}}`)
	d.github.Once(githubsim.PostComment, githubsim.LoseResponse())
	exports.approved(comment, `{"repository":%q,"issue":%d,"body":"Three more customers reported this today."}`, repository, issue)

	// This one is refused, since its tool has drifted.
	exports.approved(updatePage, `{"page":"Runbooks/Exports","content":"Exports now run in the background."}`)
	d.cli("operator", "suspend", "host", "old-crm.example.com", "--reason", "The vendor has reported a breach")

	refunds.wait(createRefund, refund, 8812, 12900)
	triage.wait(reply, `{"ticket":4102,"body":"Hello Priya,\n\nThanks for your patience. The export now runs in the background, `+
		`and you will get a link when it is ready.\n\nAcme support","close":false}`)
	triage.wait(closeTicket, `{"ticket":4088,"resolution":"fixed","note":"Fixed in 2.3"}`)
	exports.wait(comment, `{"repository":%q,"issue":%d,"body":%q}`, repository, issue,
		"The fix is in 2.3. I have told the six customers who were affected.")
	triage.wait(closeTicket, lostClose)
	refunds.wait(createRefund, refund, 8815, 4900)
	triage.wait(closeTicket, `{"ticket":4093,"resolution":"fixed","note":"Fixed in 2.3"}`)
	exports.wait(searchTickets, `{"query":"export","status":"closed"}`)
	triage.wait(closeTicket, `{"ticket":4095,"resolution":"wont_fix","note":"No reply for 30 days"}`)
	refunds.wait(createRefund, refund, 8821, 248000)
}

const refund = `{"body":{"invoice":"in_%d","amount":%d,"reason":"duplicate"}}`

func (d *demo) worker(workspace string) *worker.Client {
	var config struct {
		Contexts map[string]struct {
			Cert, Key, Bundle            string
			Policy, Egress, GitHub, APIs worker.Service
		}
	}
	text, err := os.ReadFile(d.contextsFile())
	d.check(cmp.Or(err, yaml.Unmarshal(text, &config)))
	c := config.Contexts["dev-worker"]
	client, err := worker.New(worker.Config{
		Cert: c.Cert, Key: c.Key, Bundle: c.Bundle, Workspace: workspace, Policy: c.Policy, Egress: c.Egress,
		GitHub: c.GitHub, APIs: c.APIs,
	})
	d.check(err)
	return client
}

// agent is one attempt, which runs as long as the demo.
type agent struct {
	*demo
	attempt *worker.Attempt
}

func (d *demo) agent(client *worker.Client, endUser, task string) agent {
	if d.err != nil {
		return agent{demo: d}
	}
	attempt, err := client.Start(d.ctx, worker.Options{OnBehalfOf: endUser, Task: task, Timeout: 24 * time.Hour})
	d.check(err)
	return agent{d, attempt}
}

// try makes a call without waiting for a person. It may end in any state, but must be on record.
func (a agent) try(call worker.Call) *corev1.Operation {
	if a.err != nil {
		return nil
	}
	result, err := a.attempt.TryCall(a.ctx, call)
	if failure, ok := errors.AsType[*worker.Error](err); ok && failure.Operation != nil {
		return failure.Operation
	}
	a.check(err)
	return result.Operation
}

func (a agent) send(tool, format string, args ...any) *corev1.Operation {
	return a.try(worker.Call{Tool: tool, Arguments: fmt.Sprintf(format, args...)})
}

func (a agent) approved(tool, format string, args ...any) {
	op := a.send(tool, format, args...)
	a.cli("reviewer", "approvals", "approve", op.GetId(), "--arguments-digest", op.GetArgumentsDigest())
	a.try(worker.Call{Tool: tool, Arguments: fmt.Sprintf(format, args...), Key: op.GetIdempotencyKey()})
}

func (a agent) wait(tool, format string, args ...any) {
	if op := a.send(tool, format, args...); op != nil {
		again := worker.Call{Tool: tool, Arguments: fmt.Sprintf(format, args...), Key: op.GetIdempotencyKey()}
		go a.attempt.Call(a.ctx, again) //nolint:errcheck // How it ends is for the console to show.
	}
}
