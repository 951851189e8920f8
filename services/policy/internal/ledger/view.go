package ledger

import (
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

const operationStatePrefix = "OPERATION_STATE_"

// StateOf returns the ledger's name for a state of the API.
func StateOf(s corev1.OperationState) rule.State {
	return rule.State(nameOf(s, operationStatePrefix))
}

// view returns an operation as the API shows it, without its arguments.
func view(o *rule.Operation, a *rule.Attempt) *corev1.Operation {
	v := &corev1.Operation{
		Id: o.ID, Workspace: o.Workspace, AttemptId: o.AttemptID, ToolId: o.Pin.ToolID, Kind: o.Pin.Kind.Proto(), Host: o.Pin.Host,
		IdempotencyKey: o.Key, ArgumentsDigest: o.ArgumentsDigest,
		DefinitionDigest: o.Pin.DefinitionDigest, VersionDigest: o.Pin.VersionDigest, PolicyVersion: o.Pin.PolicyVersion,
		State:  corev1.OperationState(corev1.OperationState_value[operationStatePrefix+string(o.State)]),
		Reason: o.Reason, Message: o.Message, Worker: a.Worker, OnBehalfOf: a.OnBehalfOf, Task: a.Task,
		ApprovedBy: o.ApprovedBy, StandingApprovalId: o.StandingID, TwinOperationId: o.TwinID,
		CreateTime: timestamp(o.CreatedAt), UpdateTime: timestamp(o.UpdatedAt), RetryTime: timestamp(o.RetryAt), Purged: o.Purged,
	}
	if o.State.Unsent() || o.State == rule.Dispatched {
		v.ExpireTime = timestamp(o.ExpiresAt)
	}
	if o.Result != "" {
		v.Result = &corev1.ToolResult{Json: o.Result, IsError: o.ResultIsError, Untrusted: true}
	}
	return v
}

func timestamp(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

// nameOf returns an enum's value as the database holds it: without its prefix,
// and empty when it is unspecified.
func nameOf[E interface {
	protoreflect.Enum
	String() string
}](value E, prefix string) string {
	if value.Number() == 0 {
		return ""
	}
	return strings.TrimPrefix(value.String(), prefix)
}
