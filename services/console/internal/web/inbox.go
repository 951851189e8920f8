package web

import (
	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/printable"
	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const groupsPerPage = 12

type inboxPage struct {
	*request
	// Groups is one group without a key unless the inbox is grouped.
	Groups []inboxGroup
	Total  int64
	Next   string
}

type inboxGroup struct {
	Key string
	// All is the address of the inbox narrowed to the group, if it can be.
	All   string
	Count int64
	Rows  []inboxRow
}

type inboxRow struct {
	*corev1.Operation
	Address string
	Glimpse []review.Fact
	// Size is set if the glimpse leaves values out.
	Size      string
	CanDecide bool
}

func showInbox(r *request) (err error) {
	page := inboxPage{request: r}
	filter := &policyv1.WaitingFilter{ToolId: r.Query("tool"), OnBehalfOf: r.Query("user")}
	if r.Query("group") == "" {
		err = page.list(filter)
	} else {
		err = page.group(filter)
	}
	if err != nil {
		return err
	}
	return r.render("inbox", page)
}

func (p *inboxPage) list(filter *policyv1.WaitingFilter) error {
	found, err := p.inbox.ListWaiting(p.ctx, &policyv1.ListWaitingRequest{
		Workspace: p.Query("workspace"), Filter: filter, PageSize: pageSize, PageToken: p.Query("page"),
	})
	if p.Total, p.Next = found.GetTotal(), found.GetNextPageToken(); len(found.GetCalls()) > 0 {
		p.Groups = []inboxGroup{{Rows: p.rows(found.GetCalls())}}
	}
	return err
}

// group takes the name of the filter by which a group is then shown alone.
func (p *inboxPage) group(filter *policyv1.WaitingFilter) error {
	name := p.Query("group")
	found, err := p.inbox.GroupWaiting(p.ctx, &policyv1.GroupWaitingRequest{
		Workspace: p.Query("workspace"), Filter: filter, PageSize: groupsPerPage, PageToken: p.Query("page"),
		By: map[string]policyv1.WaitingKey{
			"workspace": policyv1.WaitingKey_WAITING_KEY_WORKSPACE,
			"tool":      policyv1.WaitingKey_WAITING_KEY_TOOL,
			"user":      policyv1.WaitingKey_WAITING_KEY_END_USER,
		}[name],
	})
	p.Total, p.Next = found.GetTotal(), found.GetNextPageToken()
	for _, g := range found.GetGroups() {
		group := inboxGroup{Key: g.GetKey(), Count: g.GetCount(), Rows: p.rows(g.GetOldest())}
		if group.Key != "" {
			group.All = p.With("group", "", name, group.Key)
		}
		p.Groups = append(p.Groups, group)
	}
	return err
}

func (p *inboxPage) rows(calls []*policyv1.WaitingCall) []inboxRow {
	rows, back := make([]inboxRow, len(calls)), p.Back()
	for i, call := range calls {
		op := call.GetOperation()
		glimpse, whole := review.Glimpse(call)
		rows[i] = inboxRow{op, link("/calls/"+op.GetId(), "back", back), glimpse, "", p.May("DenyOperation", op.GetWorkspace())}
		if !whole {
			rows[i].Size = review.Size(call.GetArgumentsBytes())
		}
	}
	return rows
}

// Back returns where a decision returns to, or "" for the plain inbox.
func (p inboxPage) Back() string {
	if here := p.Here(); here != "/" {
		return here
	}
	return ""
}

// sendFates tells the script what became of those of some calls that no longer wait.
func sendFates(r *request) error {
	ids := r.query["call"]
	if len(ids) == 0 || len(ids) > maxSheetCalls {
		return fault.Invalid("name 1 to %d calls", maxSheetCalls)
	}
	waiting, err := r.inbox.ListWaiting(r.ctx, &policyv1.ListWaitingRequest{
		Filter: &policyv1.WaitingFilter{OperationIds: ids}, PageSize: maxSheetCalls,
	})
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, call := range waiting.GetCalls() {
		seen[call.GetOperation().GetId()] = true
	}
	fates, size := map[string]string{}, 0
	for _, id := range ids {
		// The script asks again for those that are left out.
		if seen[id] || size >= maxSheetBytes {
			continue
		}
		story, err := r.story(id)
		if err != nil {
			return err
		}
		size += proto.Size(story)
		if seen[id] = true; story.GetOperation().GetState() != awaiting {
			fates[id] = printable.Line(review.Fate(story))
		}
	}
	r.w.Header().Set("Content-Type", "application/json")
	return json.MarshalWrite(r.w, fates)
}
