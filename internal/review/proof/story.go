package proof

import (
	"errors"
	"fmt"
	"maps"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Status is what can be said of the sealing of a call's events. Its text is untrusted.
type Status struct {
	Tone review.Tone
	Text string
}

// CheckStory checks a story's proofs, and the call's arguments and result against
// the digests in its events. It cannot tell whether an event was left out.
func CheckStory(story *policyv1.ExplainOperationResponse, trusted Key) Status {
	events, sealed := len(story.GetEvents()), len(story.GetInclusions())
	switch {
	case events == 0:
		return Status{review.Notice, "The audit log no longer holds this call's events."}
	case story.GetSeal() == nil:
		return Status{review.Notice, "Not sealed: policy has no audit key."}
	case trusted.verifier == nil:
		return Status{review.Notice, fmt.Sprintf("Policy says that %d of %s are sealed. No public key is set here to check that.", sealed, review.Count(events, "event"))}
	}
	head, err := CheckSeal(story.GetSeal(), trusted)
	if err == nil {
		err = checkInclusions(story, head)
	}
	switch {
	case err != nil:
		return Status{review.Bad, fmt.Sprintf("The proof fails: %v. Run `lumen audit verify`.", err)}
	case sealed < events:
		return Status{review.Notice, fmt.Sprintf("Sealed and proved: %d of %s. The rest are not sealed yet.", sealed, review.Count(events, "event"))}
	}
	return Status{review.Good, fmt.Sprintf("Sealed and proved: %s, in checkpoint %d of %s.", review.Count(events, "event"), head.Size, head.Origin)}
}

func checkInclusions(story *policyv1.ExplainOperationResponse, head Checkpoint) error {
	shown := map[int64]*policyv1.AuditEvent{}
	for _, e := range story.GetEvents() {
		shown[e.GetId()] = e
	}
	for _, inclusion := range story.GetInclusions() {
		e := inclusion.GetEvent()
		if !included(inclusion, head) || forgedBlank(e) || !sameEvent(shown[e.GetId()], e) {
			return fmt.Errorf("event %d is not what was sealed", e.GetId())
		}
		delete(shown, e.GetId())
		if err := checkCall(story.GetOperation(), e); err != nil {
			return err
		}
	}
	return nil
}

func included(inclusion *policyv1.Inclusion, head Checkpoint) bool {
	var path tlog.RecordProof
	for _, hash := range inclusion.GetPath() {
		if len(hash) != tlog.HashSize {
			return false
		}
		path = append(path, tlog.Hash(hash))
	}
	return tlog.CheckRecord(path, head.Size, head.Root, inclusion.GetLeaf(), LeafHash(inclusion.GetEvent())) == nil
}

func sameEvent(a *policyv1.AuditEvent, b *policyv1.SealedEvent) bool {
	return a != nil && a.GetTime().AsTime().Equal(b.GetTime().AsTime()) && a.GetWorkspace() == b.GetWorkspace() &&
		a.GetActor() == b.GetActor() && a.GetAction() == b.GetAction() && a.GetToolId() == b.GetToolId() &&
		a.GetAttemptId() == b.GetAttemptId() && a.GetOperationId() == b.GetOperationId() && a.GetOnBehalfOf() == b.GetOnBehalfOf() &&
		a.GetReason() == fault.ReasonNamed(b.GetReason()) && maps.Equal(a.GetDetail(), b.GetDetail())
}

// checkCall compares what the ledger still holds of a call with a sealed event.
func checkCall(op *corev1.Operation, e *policyv1.SealedEvent) error {
	if e.GetOperationId() != op.GetId() {
		return fmt.Errorf("event %d is of another call", e.GetId())
	}
	if sealed := e.GetDetail()["arguments_digest"]; sealed != "" && op.GetArgumentsJson() != "" {
		if sum, err := tool.Arguments(op.GetArgumentsJson()).Digest(op.GetToolId()); err != nil || sum.String() != sealed {
			return errors.New("the arguments are not those that were sealed")
		}
	}
	if sealed := e.GetDetail()["result_digest"]; sealed != "" && op.GetResult() != nil {
		if digest.Bytes([]byte(op.GetResult().GetJson())).String() != sealed {
			return errors.New("the result is not the one that was sealed")
		}
	}
	return nil
}
