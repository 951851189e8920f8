package server

import (
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/internal/call/tool"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/notify"
)

// notified holds the audit actions that a webhook can hear of.
var notified = map[string]policyv1.NotificationKind{
	"operation.awaiting_approval": policyv1.NotificationKind_NOTIFICATION_KIND_WAITING,
	"operation.ambiguous":         policyv1.NotificationKind_NOTIFICATION_KIND_AMBIGUOUS,
	"tool.drifted":                policyv1.NotificationKind_NOTIFICATION_KIND_DRIFT,
	"switch.suspended":            policyv1.NotificationKind_NOTIFICATION_KIND_SUSPENSION,
	"switch.resumed":              policyv1.NotificationKind_NOTIFICATION_KIND_SUSPENSION,
	"switch.revoked":              policyv1.NotificationKind_NOTIFICATION_KIND_SUSPENSION,
}

// ClaimNotifications implements NotificationService.
func (s *Server) ClaimNotifications(ctx context.Context, req *policyv1.ClaimNotificationsRequest) (*policyv1.ClaimNotificationsResponse, error) {
	if err := checkText("webhook", req.GetWebhook(), maxName); err != nil {
		return nil, err
	}
	w := notify.Webhook{
		Name: req.GetWebhook(), Workspaces: req.GetWorkspaces(),
		Checkpoints: slices.Contains(req.GetKinds(), policyv1.NotificationKind_NOTIFICATION_KIND_CHECKPOINT),
	}
	for action, kind := range notified {
		if slices.Contains(req.GetKinds(), kind) {
			w.Actions = append(w.Actions, action)
		}
	}
	claim, err := s.Webhooks.Claim(ctx, w)
	out := &policyv1.ClaimNotificationsResponse{ClaimId: claim.ID, Checkpoint: claim.Checkpoint, Failures: claim.Failures, Failure: claim.Failure}
	for _, e := range claim.Events {
		n := &policyv1.Notification{
			EventId: e.ID, Kind: notified[e.Action], Time: timestamppb.New(e.At),
			Workspace: e.Workspace, ToolId: e.ToolID, OperationId: e.OperationID,
		}
		if change, ok := strings.CutPrefix(e.Action, "switch."); ok {
			n.SwitchChange, n.SwitchKind, n.SwitchTarget = change, e.SwitchKind, e.SwitchTarget
		}
		out.Notifications = append(out.Notifications, n)
	}
	return out, err
}

// FinishNotifications implements NotificationService.
func (s *Server) FinishNotifications(ctx context.Context, req *policyv1.FinishNotificationsRequest) (*policyv1.FinishNotificationsResponse, error) {
	return &policyv1.FinishNotificationsResponse{}, s.Webhooks.Finish(ctx, notify.Delivery{
		Webhook: req.GetWebhook(), ClaimID: req.GetClaimId(), Through: req.GetThroughEventId(), CheckpointSent: req.GetCheckpointSent(),
		Failure: tool.Storable(req.GetFailure(), maxNote), Pause: min(req.GetPause().AsDuration(), time.Hour),
	})
}
