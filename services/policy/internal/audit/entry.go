package audit

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/platform/fault"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Entry is an event on record.
type Entry struct {
	Event
	ID         int64
	Time       time.Time
	OnBehalfOf string

	// reason is the name as stored, which may be one that only a later release knows.
	reason           string
	salt, commitment []byte
	erasedBy         int64
}

const selectEntries = `SELECT id, at, workspace, actor, action, tool_id, attempt_id, operation_id, reason, detail,
	on_behalf_of, uuid_send(salt), commitment, coalesce(erased_by, 0) FROM audit`

func scanEntry(row pgx.CollectableRow) (*Entry, error) {
	var e Entry
	var detail []byte
	err := row.Scan(&e.ID, &e.Time, &e.Workspace, &e.Actor, (*string)(&e.Action), &e.ToolID, &e.AttemptID, &e.OperationID,
		&e.reason, &detail, &e.OnBehalfOf, &e.salt, &e.commitment, &e.erasedBy)
	e.Reason = fault.ReasonNamed(e.reason)
	// Only tampering stores another kind of value, and it must not keep the log from being read and verified.
	if json.Unmarshal(detail, &e.Detail) != nil {
		e.Detail = map[string]string{"unreadable": string(detail)}
	}
	return &e, err
}

// sealed returns the entry as package proof hashes it.
func (e *Entry) sealed() *policyv1.SealedEvent {
	return &policyv1.SealedEvent{
		Id: e.ID, Time: timestamppb.New(e.Time), Workspace: e.Workspace, Actor: e.Actor, Action: string(e.Action), ToolId: e.ToolID,
		AttemptId: e.AttemptID, OperationId: e.OperationID, Reason: e.reason, Detail: e.Detail, OnBehalfOf: e.OnBehalfOf,
		Salt: e.salt, ErasedBy: e.erasedBy, Commitment: e.commitment,
	}
}
