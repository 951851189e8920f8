package notify

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/lumen/lumen/pkg/digest"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// message is one POST.
type message struct {
	// id is the same each time that a message is repeated.
	id   string
	body payload
	// through and checkpoint say what is delivered once the receiver has taken it.
	through    int64
	checkpoint bool
}

// payload has Text in the Slack format, and the rest in the Standard Webhooks format.
type payload struct {
	Text      string    `json:"text,omitzero"`
	Type      string    `json:"type,omitzero"`
	Timestamp time.Time `json:"timestamp,omitzero"`
	Data      eventData `json:"data,omitzero"`
}

type eventData struct {
	URL         string `json:"url"`
	EventID     int64  `json:"event_id,omitzero,string"`
	Workspace   string `json:"workspace,omitzero"`
	ToolID      string `json:"tool_id,omitzero"`
	OperationID string `json:"operation_id,omitzero"`
	Kind        string `json:"kind,omitzero"`
	Target      string `json:"target,omitzero"`
	Checkpoint  string `json:"checkpoint,omitzero"`
}

// links makes links into the console at this URL.
type links string

func (l links) to(n *policyv1.Notification, oneCall bool) string {
	workspace := "?workspace=" + url.QueryEscape(n.GetWorkspace())
	switch {
	case oneCall && n.GetOperationId() != "":
		return string(l) + "/calls/" + url.PathEscape(n.GetOperationId())
	case n.GetKind() == policyv1.NotificationKind_NOTIFICATION_KIND_WAITING:
		return string(l) + "/" + workspace
	case n.GetKind() == policyv1.NotificationKind_NOTIFICATION_KIND_AMBIGUOUS:
		return string(l) + "/calls" + workspace + "&state=ambiguous"
	case n.GetKind() == policyv1.NotificationKind_NOTIFICATION_KIND_DRIFT:
		return string(l) + "/drift" + workspace
	}
	return string(l) + "/switches"
}

func eventType(n *policyv1.Notification) string {
	switch n.GetKind() {
	case policyv1.NotificationKind_NOTIFICATION_KIND_WAITING:
		return "call.waiting"
	case policyv1.NotificationKind_NOTIFICATION_KIND_AMBIGUOUS:
		return "call.ambiguous"
	case policyv1.NotificationKind_NOTIFICATION_KIND_DRIFT:
		return "tool.drifted"
	}
	return "switch." + n.GetSwitchChange()
}

// messages returns what to send for a claim, in order.
func (l links) messages(format string, claim *policyv1.ClaimNotificationsResponse) []message {
	var out []message
	events := claim.GetNotifications()
	if format == slackFormat && len(events) > 0 {
		out = append(out, message{body: payload{Text: l.summary(events)}, through: events[len(events)-1].GetEventId()})
	} else {
		for _, n := range events {
			out = append(out, message{id: fmt.Sprint("event_", n.GetEventId()), through: n.GetEventId(), body: payload{
				Type: eventType(n), Timestamp: n.GetTime().AsTime(), Data: eventData{
					URL: l.to(n, true), EventID: n.GetEventId(), Workspace: n.GetWorkspace(), ToolID: n.GetToolId(),
					OperationID: n.GetOperationId(), Kind: n.GetSwitchKind(), Target: n.GetSwitchTarget(),
				},
			}})
		}
	}
	if checkpoint := claim.GetCheckpoint(); checkpoint != "" {
		m := l.notice(format, "audit.checkpoint", "Lumen's audit log has this checkpoint:\n```\n"+slackEscaper.Replace(checkpoint)+"```")
		m.id, m.checkpoint = "checkpoint_"+digest.Bytes([]byte(checkpoint)).Hex(), true
		if format == standardFormat {
			m.body.Data.Checkpoint = checkpoint
		}
		out = append(out, m)
	}
	return out
}

// notice returns a message that is about no event.
func (l links) notice(format, kind, text string) message {
	if format == slackFormat {
		return message{body: payload{Text: text + "\n" + slackLink(string(l)+"/", "Open the console")}}
	}
	return message{body: payload{Type: kind, Timestamp: time.Now().UTC(), Data: eventData{URL: string(l) + "/"}}}
}

const (
	maxChatLines = 12
	maxChatName  = 120
)

// summary makes one chat message of any number of events: a line for each set of like ones.
func (l links) summary(events []*policyv1.Notification) string {
	type likeness struct{ eventType, workspace, subject string }
	groups := map[likeness][]*policyv1.Notification{}
	for _, n := range events {
		key := likeness{eventType(n), n.GetWorkspace(), cmp.Or(n.GetSwitchTarget(), n.GetToolId())}
		groups[key] = append(groups[key], n)
	}
	ordered := slices.SortedFunc(maps.Values(groups), func(a, b []*policyv1.Notification) int {
		return cmp.Compare(a[0].GetEventId(), b[0].GetEventId())
	})
	var lines []string
	left := len(events)
	for _, like := range ordered[:min(len(ordered), maxChatLines)] {
		lines = append(lines, sentence(like[0], len(like))+" "+slackLink(l.to(like[0], len(like) == 1), "Open"))
		left -= len(like)
	}
	if left > 0 {
		lines = append(lines, fmt.Sprintf("And %d more. %s", left, slackLink(string(l)+"/", "Open the console")))
	}
	return strings.Join(lines, "\n")
}

func sentence(n *policyv1.Notification, count int) string {
	calls := fmt.Sprint(count, " calls")
	if count == 1 {
		calls = "1 call"
	}
	where := inert(n.GetToolId()) + " in " + inert(n.GetWorkspace())
	switch n.GetKind() {
	case policyv1.NotificationKind_NOTIFICATION_KIND_WAITING:
		return fmt.Sprintf("Waiting for approval: %s of %s.", calls, where)
	case policyv1.NotificationKind_NOTIFICATION_KIND_AMBIGUOUS:
		return fmt.Sprintf("Sent with no answer, and to be settled: %s of %s.", calls, where)
	case policyv1.NotificationKind_NOTIFICATION_KIND_DRIFT:
		return fmt.Sprintf("Changed by its server: %s.", where)
	}
	return fmt.Sprintf("The %s %s was %s.", n.GetSwitchKind(), inert(n.GetSwitchTarget()), n.GetSwitchChange())
}

// inert spells a name, which a package may have chosen, so that no chat program
// finds a mention, a link or markup in it. They link bare host names too, so
// escaping is not enough: even a dot and a colon are replaced.
func inert(name string) string {
	name = fmt.Sprintf("%.*s", maxChatName, name)
	return "`" + strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9', r == '_', r == '-', r == '/':
			return r
		case r == '.' || r == ':':
			return '·'
		}
		return '?'
	}, name) + "`"
}

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func slackLink(address, label string) string {
	return "<" + slackEscaper.Replace(address) + "|" + label + ">"
}
