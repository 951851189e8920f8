package authority

import (
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/platform/access"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

const attemptStatePrefix = "ATTEMPT_STATE_"

// attemptsOf selects the attempts that a caller may name: a worker only its own.
func attemptsOf(caller access.Caller, scope access.Scope) *pg.Filter {
	f := pg.Within("a.workspace", scope)
	if caller.Role == access.Worker {
		f.And("a.worker = ?", caller.ID)
	}
	return f
}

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
