package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/policy/internal/ledger"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

const operationStatePrefix = "OPERATION_STATE_"

// operationStateOf returns the ledger's name for a state of the API.
func operationStateOf(s corev1.OperationState) rule.State {
	return rule.State(plainName(s, operationStatePrefix))
}

// operationMessage returns a record as the API shows it, and nil for nil.
func operationMessage(o *ledger.Record) *corev1.Operation {
	if o == nil {
		return nil
	}
	m := &corev1.Operation{
		Id: o.ID, Workspace: o.Workspace, AttemptId: o.AttemptID, IdempotencyKey: o.Key,
		ToolId: o.Pin.ToolID, Kind: o.Pin.Kind.Proto(), Host: o.Pin.Host, ReadOnly: o.Pin.ReadOnly, Connection: o.Pin.Connection,
		DefinitionDigest: o.Pin.DefinitionDigest, VersionDigest: o.Pin.VersionDigest, PolicyVersion: o.Pin.PolicyVersion,
		ArgumentsJson: string(o.Arguments), ArgumentsDigest: o.ArgumentsDigest, Purged: o.Purged,
		State:  corev1.OperationState(corev1.OperationState_value[operationStatePrefix+string(o.State)]),
		Reason: o.Reason, Message: o.Message, Worker: o.Worker, OnBehalfOf: o.OnBehalfOf, Task: o.Task,
		ApprovedBy: o.ApprovedBy, StandingApprovalId: o.StandingID, TwinOperationId: o.TwinID,
		CreateTime: timestamppb.New(o.CreatedAt), UpdateTime: timestamppb.New(o.UpdatedAt),
	}
	if o.State.Open() {
		m.ExpireTime = timestamppb.New(o.ExpiresAt)
	}
	if !o.RetryAt.IsZero() {
		m.RetryTime = timestamppb.New(o.RetryAt)
	}
	if o.Result != "" {
		m.Result = &corev1.ToolResult{Json: o.Result, IsError: o.ResultIsError, Untrusted: true}
	}
	return m
}

// withResult is operationMessage for a record that was just read, or the error
// of that, and may lack its result. The request is charged for the result.
func (s *Server) withResult(ctx context.Context, o *ledger.Record, err error) (*corev1.Operation, error) {
	if err == nil {
		err = s.Ledger.LoadResult(ctx, o)
	}
	return operationMessage(o), err
}
