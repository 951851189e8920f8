package authority

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

const attemptStatePrefix = "ATTEMPT_STATE_"

func attemptView(a *rule.Attempt) *policyv1.Attempt {
	return &policyv1.Attempt{
		Id: a.ID, Workspace: a.Workspace, Worker: a.Worker, State: policyv1.AttemptState(policyv1.AttemptState_value[attemptStatePrefix+string(a.State)]),
		Planning: a.Planning, Generation: a.Generation, Budget: a.Budget, CallsUsed: a.CallsUsed, Deadline: timestamp(a.Deadline),
		OnBehalfOf: a.OnBehalfOf, Task: a.Task, ManifestDigest: a.ManifestDigest, CreateTime: timestamp(a.CreatedAt),
	}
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

// scanMessage reads a row of one column that holds a protobuf message.
func scanMessage[T any, P interface {
	*T
	proto.Message
}](row pgx.CollectableRow) (*T, error) {
	var stored []byte
	if err := row.Scan(&stored); err != nil {
		return nil, err
	}
	message := new(T)
	return message, proto.Unmarshal(stored, P(message))
}

func standingByID(ctx context.Context, q pg.Querier, workspace, id string) (*policyv1.StandingApproval, error) {
	found, err := standingWhere(ctx, q, " WHERE workspace = $1 AND id = $2", workspace, id)
	if len(found) == 0 {
		return nil, cmp.Or(err, rule.NoStanding(workspace, id))
	}
	s := found[0]
	return &policyv1.StandingApproval{
		Id: s.ID, Workspace: s.Workspace, ToolId: s.ToolID, DefinitionDigest: s.DefinitionDigest, PolicyVersion: s.PolicyVersion,
		MaxCalls: s.MaxCalls, RemainingCalls: s.MaxCalls - s.UsedCalls, ArgumentsSchemaJson: s.Schema, GrantedBy: s.GrantedBy,
		Note: s.Note, CreateTime: timestamp(s.CreatedAt), ExpireTime: timestamp(s.ExpiresAt),
		State: policyv1.StandingApprovalState(policyv1.StandingApprovalState_value["STANDING_APPROVAL_STATE_"+s.State]),
	}, nil
}

// ReportDrift is RecordDrift for a request.
func (s *Store) ReportDrift(ctx context.Context, actor string, req *policyv1.ReportDriftRequest) error {
	return s.RecordDrift(ctx, actor, req.GetDefinitionDigest(), Drift{
		Workspace: req.GetWorkspace(), ToolID: req.GetToolId(), Kind: nameOf(req.GetKind(), "DRIFT_KIND_"), Detail: req.GetDetail(),
	})
}
