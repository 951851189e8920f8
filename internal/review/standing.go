package review

import (
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// MaxParameters is the most that a reviewer is asked to choose among.
const MaxParameters = 200

// Parameter is a part of a call's arguments that a standing approval can pin: a
// member or, of a member that is an object, one of its members.
type Parameter struct {
	path  []string
	Value jsontext.Value
}

// Name returns the parameter's path, such as "query.customer".
func (p Parameter) Name() string {
	name := plainName(p.path[0])
	if len(p.path) > 1 {
		name += "." + plainName(p.path[1])
	}
	return name
}

// Parameters returns the parameters of a call's arguments, always in the same order.
func Parameters(arguments string) ([]Parameter, error) {
	var members map[string]jsontext.Value
	if err := json.Unmarshal([]byte(arguments), &members); err != nil {
		return nil, fault.Invalid("the call's arguments are no longer on record; start from a newer call").Because(err)
	}
	var parameters []Parameter
	for _, name := range slices.Sorted(maps.Keys(members)) {
		var inner map[string]jsontext.Value
		if json.Unmarshal(members[name], &inner) != nil || len(inner) == 0 {
			parameters = append(parameters, Parameter{[]string{name}, members[name]})
			continue
		}
		for _, innerName := range slices.Sorted(maps.Keys(inner)) {
			parameters = append(parameters, Parameter{[]string{name, innerName}, inner[innerName]})
		}
	}
	if len(parameters) > MaxParameters {
		return nil, fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED,
			"the call has %d arguments, and at most %d can be chosen from; write a schema for lumen standing grant", len(parameters), MaxParameters)
	}
	return parameters, nil
}

type pinSchema struct {
	Type       string                `json:"type,omitzero"`
	Const      jsontext.Value        `json:"const,omitzero"`
	Properties map[string]*pinSchema `json:"properties,omitzero"`
	Required   []string              `json:"required,omitzero"`
	Others     *bool                 `json:"additionalProperties,omitzero"`
}

// PinSchema returns the JSON Schema of the calls in which each pinned parameter
// has its value. The others may have any value or none. Parameters that are not
// listed are allowed only with others.
func PinSchema(parameters []Parameter, pinned func(index int) bool, others bool) (string, error) {
	object := func() *pinSchema {
		return &pinSchema{Type: "object", Properties: map[string]*pinSchema{}, Others: &others}
	}
	root := object()
	for i, p := range parameters {
		node := root
		for depth, name := range p.path {
			if pinned(i) && !slices.Contains(node.Required, name) {
				node.Required = append(node.Required, name)
			}
			if depth == len(p.path)-1 {
				node.Properties[name] = &pinSchema{}
			} else if node.Properties[name] == nil {
				node.Properties[name] = object()
			}
			node = node.Properties[name]
		}
		if pinned(i) {
			node.Const = p.Value
		}
	}
	text, err := json.Marshal(root, json.Deterministic(true))
	return string(text), err
}

// Covered returns the oldest waiting calls, up to limit, that a standing approval
// would have covered had it been there first.
func Covered(
	ctx context.Context, inbox policyv1.InboxServiceClient, ledger policyv1.AuditServiceClient, s *policyv1.StandingApproval, limit int,
) (ids []string, err error) {
	accepts := func(string) bool { return true }
	if text := s.GetArgumentsSchemaJson(); text != "" {
		compiled, err := schema.Compile([]byte(text))
		if err != nil {
			return nil, err
		}
		accepts = func(arguments string) bool { return compiled.Validate([]byte(arguments)) == nil }
	}
	req := &policyv1.ListWaitingRequest{Workspace: s.GetWorkspace(), Filter: &policyv1.WaitingFilter{ToolId: s.GetToolId()}}
	for {
		page, err := inbox.ListWaiting(ctx, req)
		if err != nil {
			return nil, err
		}
		for _, call := range page.GetCalls() {
			op := call.GetOperation()
			if op.GetTwinOperationId() != "" || op.GetDefinitionDigest() != s.GetDefinitionDigest() || op.GetPolicyVersion() != s.GetPolicyVersion() {
				continue
			}
			if op, err = WithArguments(ctx, ledger, call); err != nil {
				return nil, err
			}
			if accepts(op.GetArgumentsJson()) {
				if ids = append(ids, op.GetId()); len(ids) == limit {
					return ids, nil
				}
			}
		}
		if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
			return ids, nil
		}
	}
}

// WithArguments returns a listed call with its whole arguments, and asks for them if they are long.
func WithArguments(ctx context.Context, ledger policyv1.AuditServiceClient, call *policyv1.WaitingCall) (*corev1.Operation, error) {
	op := call.GetOperation()
	if call.GetArgumentsStart() == "" {
		return op, nil
	}
	reply, err := ledger.GetOperation(ctx, &policyv1.GetOperationRequest{Workspace: op.GetWorkspace(), OperationId: op.GetId()})
	return reply.GetOperation(), err
}
