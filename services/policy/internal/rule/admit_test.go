package rule

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/call/tool"
)

const echo = "notes/main/echo"

func echoPin() Pin {
	return Pin{ToolID: echo, Kind: tool.MCP, Host: "mcp.example.com", InstallationID: "in_1", VersionDigest: "v1", DefinitionDigest: "d1", PolicyVersion: 3}
}

// call is a new call that one standing approval only just covers.
type call struct {
	Operation
	Facts
	standing *Standing
}

func coveredCall() *call {
	s := &Standing{
		ID: "sa_1", DefinitionDigest: "d1", PolicyVersion: 3, MaxCalls: 5, UsedCalls: 4, HasSchema: true, ExpiresAt: now.Add(time.Microsecond),
	}
	return &call{Operation{Pin: echoPin()}, Facts{
		Now: now, Attempt: &Attempt{Budget: 10, CallsUsed: 9, Operations: 9 + MaxUnsentOperations}, LivePolicyVersion: 3,
		Standing: []*Standing{s}, Meets: func(*Standing) bool { return true },
	}, s}
}

func (c *call) decision() string {
	switch v := Judge(&c.Operation, c.Facts); {
	case v.Refusal != nil:
		return reasonOf(v.Refusal)
	case v.Standing != nil:
		return v.Standing.ID
	case v.Approved:
		return "approved"
	}
	return "waits"
}

func TestEachFactThatBearsOnACall(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*call)
		want   string
	}{
		"covered":                         {func(*call) {}, "sa_1"},
		"suspended":                       {func(c *call) { c.Switch = &Switch{HostSwitch, c.Pin.Host} }, "SUSPENDED"},
		"version revoked":                 {func(c *call) { c.Switch = &Switch{VersionSwitch, "v1"} }, "VERSION_REVOKED"},
		"disabled":                        {func(c *call) { c.LivePolicyVersion = 0 }, "TOOL_REVOKED"},
		"enabled again":                   {func(c *call) { c.LivePolicyVersion = 5 }, "TOOL_REVOKED"},
		"budget spent":                    {func(c *call) { c.Attempt.CallsUsed++ }, "BUDGET_EXHAUSTED"},
		"too many recorded":               {func(c *call) { c.Attempt.Operations++ }, "LIMIT_EXCEEDED"},
		"too many, but this is one":       {func(c *call) { c.Attempt.Operations++; c.State = Approved }, "approved"},
		"standing of another policy":      {func(c *call) { c.standing.PolicyVersion = 1 }, "waits"},
		"standing of another definition":  {func(c *call) { c.standing.DefinitionDigest = "d0" }, "waits"},
		"standing spent":                  {func(c *call) { c.standing.UsedCalls++ }, "waits"},
		"standing expired":                {func(c *call) { c.standing.ExpiresAt = now }, "waits"},
		"outside the standing's schema":   {func(c *call) { c.Meets = func(*Standing) bool { return false } }, "waits"},
		"a later standing covers it":      {func(c *call) { c.Standing = []*Standing{{ID: "sa_0"}, c.standing} }, "sa_1"},
		"standing revoked since Check":    {func(c *call) { c.State, c.StandingID, c.Standing = Approved, "sa_1", nil }, "waits"},
		"already put to a person":         {func(c *call) { c.State = Awaiting }, "waits"},
		"a person's approval comes first": {func(c *call) { c.State = Approved }, "approved"},
		"a twin":                          {func(c *call) { c.Facts.TwinID = "op_1" }, "waits"},
		"a twin that the person saw":      {func(c *call) { c.State, c.Operation.TwinID, c.Facts.TwinID = Approved, "op_1", "op_1" }, "approved"},
		"a twin that they did not":        {func(c *call) { c.State, c.Operation.TwinID, c.Facts.TwinID = Approved, "op_1", "op_2" }, "waits"},
		"a twin that has been settled":    {func(c *call) { c.State, c.Operation.TwinID = Approved, "op_1" }, "approved"},
		"a read-only call has no twin":    {func(c *call) { c.Pin.ReadOnly, c.Facts.TwinID = true, "op_1" }, "sa_1"},
		"nor is it approved by itself":    {func(c *call) { c.Pin.ReadOnly, c.Standing = true, nil }, "waits"},
		"a read":                          {func(c *call) { c.Pin.ToolID, c.Standing = tool.ReadIssue, nil }, "approved"},
		"a disabled read":                 {func(c *call) { c.Pin.ToolID, c.LivePolicyVersion = tool.ReadIssue, 0 }, "TOOL_REVOKED"},
		"a comment":                       {func(c *call) { c.Pin.ToolID = tool.CreateIssueComment }, "waits"},
		"a comment's twin":                {func(c *call) { c.Pin.ToolID, c.Facts.TwinID = tool.CreateIssueComment, "op_1" }, "TWIN_UNRESOLVED"},
		"an absent comment has paid": {func(c *call) {
			c.Pin.ToolID, c.State, c.DispatchID, c.Attempt.CallsUsed = tool.CreateIssueComment, Approved, "first", 10
		}, "approved"},
	} {
		got := coveredCall()
		if c.change(got); got.decision() != c.want {
			t.Errorf("%s: got %s, want %s", name, got.decision(), c.want)
		}
	}
}

func anyCall(t *rapid.T) *call {
	c := coveredCall()
	c.Pin.ToolID = oneOf(t, "tool", echo, echo, tool.CreateIssueComment, tool.ReadIssue)
	if c.State = oneOf(t, "state", Unrecorded, Approved, Awaiting); c.State == Approved {
		c.StandingID, c.Operation.TwinID = oneOf(t, "covered by", "", "sa_1"), oneOf(t, "twin shown", "", "op_1")
	}
	c.Pin.ReadOnly = oneOf(t, "read-only", false, false, true)
	c.Facts.TwinID = oneOf(t, "twin", "", "", "op_1", "op_2")
	c.Switch = oneOf(t, "switch", nil, nil, nil, &Switch{ToolSwitch, echo})
	c.LivePolicyVersion = oneOf[int64](t, "live", 3, 3, 3, 0, 5)
	c.Attempt.CallsUsed = oneOf[int64](t, "calls", 9, 0, 10)
	c.standing.UsedCalls = oneOf[int64](t, "used", 4, 0, 5)
	c.standing.ExpiresAt = around(t, "expiry", now)
	return c
}

func TestNoCallIsApprovedWithoutLiveAuthorityAndAnApproval(t *testing.T) {
	approvals := map[string]int{}
	property(t, func(t *rapid.T) {
		c := anyCall(t)
		v := Judge(&c.Operation, c.Facts)
		if !v.Approved {
			return
		}
		approvals[c.decision()]++
		twin, comment := c.Facts.TwinID, c.Pin.ToolID == tool.CreateIssueComment
		if c.Pin.ReadOnly && !comment {
			twin = ""
		}
		live := v.Refusal == nil && c.Switch == nil && c.LivePolicyVersion == c.Pin.PolicyVersion && c.Attempt.CallsUsed < c.Attempt.Budget
		byPerson := c.State == Approved && c.StandingID == "" && (twin == "" || twin == c.Operation.TwinID && !comment)
		inAdvance := v.Standing == c.standing && c.standing.UsedCalls < c.standing.MaxCalls && c.standing.ExpiresAt.After(now) && twin == "" && !comment
		if !live || !byPerson && !inAdvance && c.Pin.ToolID != tool.ReadIssue {
			t.Fatalf("approved %+v", c)
		}
	})
	if approvals["approved"] == 0 || approvals["sa_1"] == 0 {
		t.Errorf("the cases miss a kind of approval: %v", approvals)
	}
}
