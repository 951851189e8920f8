package server

import (
	"context"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// GetCheckpoint implements SealService.
func (s *Server) GetCheckpoint(ctx context.Context, _ *policyv1.GetCheckpointRequest) (*policyv1.GetCheckpointResponse, error) {
	seal, err := s.Audit.CurrentSeal(ctx)
	return &policyv1.GetCheckpointResponse{Seal: seal}, err
}

// exportMessageBytes is the size past which a message of leaves is sent.
const exportMessageBytes = 256 << 10

// ExportLog implements SealService.
func (s *Server) ExportLog(ctx context.Context, req *policyv1.ExportLogRequest, stream *connect.ServerStream[policyv1.ExportLogResponse]) error {
	if scope, err := access.CallerOf(ctx).Scope(""); err != nil || !scope.All {
		err := fault.New(corev1.Reason_REASON_WORKSPACE_DENIED,
			`the log is verified whole, which takes an operator or an auditor of "*"; lumen operation explain proves one call of yours`)
		s.auditRefusal(ctx, stream.Conn().Spec(), req, err)
		return err
	}
	next, size := &policyv1.ExportLogResponse{}, 0
	err := s.Audit.Export(ctx, func(header *policyv1.ExportHeader) error {
		next.Header = header
		return nil
	}, func(leaf *policyv1.Leaf) error {
		next.Leaves = append(next.Leaves, leaf)
		if size += proto.Size(leaf); size < exportMessageBytes {
			return nil
		}
		full := next
		next, size = &policyv1.ExportLogResponse{}, 0
		return stream.Send(full)
	})
	if err == nil {
		err = stream.Send(next)
	}
	return explain(err)
}
