package tool

import "slices"

// Traits are all that the ledger's rules and the SDK's routing know of a tool.
type Traits struct {
	// Adapter is the service that sends its calls.
	Adapter Adapter
	// NeedsApproval says that each call takes an approval or a standing one.
	NeedsApproval bool
	// ReadOnly says that a call has no effect, so a lost answer is a failure and makes no twin.
	ReadOnly bool
	// Reconcilable says that a call carries a marker by which its effect can be
	// found. A person approves each such call, and none goes beside its twin.
	Reconcilable bool
}

// TakesStanding reports whether calls can be approved in advance.
func (t Traits) TakesStanding() bool { return t.NeedsApproval && !t.Reconcilable }

// Adapter names a service that sends calls. Its text is that service's role.
type Adapter string

// The adapters.
const (
	EgressAdapter Adapter = "egress"
	GitHubAdapter Adapter = "github"
	APIsAdapter   Adapter = "apis"
)

// Adapter returns the service that sends calls of this kind, or "" for an unknown kind.
func (k Kind) Adapter() Adapter {
	for _, a := range []Adapter{EgressAdapter, GitHubAdapter, APIsAdapter} {
		if slices.Contains(a.Kinds(), k) {
			return a
		}
	}
	return ""
}

// Kinds returns the kinds of tool that policy believes the adapter about.
func (a Adapter) Kinds() []Kind {
	switch a {
	case EgressAdapter:
		return []Kind{MCP, OpenAPI}
	case GitHubAdapter:
		return []Kind{GitHub}
	case APIsAdapter:
		return []Kind{API}
	}
	return nil
}

// TraitsOf returns the traits of a tool, given whether its reviewer marked it read-only.
func TraitsOf(kind Kind, id string, markedReadOnly bool) Traits {
	switch id {
	case ReadIssue:
		return Traits{Adapter: GitHubAdapter, ReadOnly: true}
	case CreateIssueComment:
		return Traits{Adapter: GitHubAdapter, NeedsApproval: true, Reconcilable: true}
	}
	return Traits{Adapter: kind.Adapter(), NeedsApproval: true, ReadOnly: markedReadOnly}
}
