package server

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/policy/internal/authority"
	"github.com/lumen/lumen/services/policy/internal/pg"
	"github.com/lumen/lumen/services/policy/internal/protoform"
	"github.com/lumen/lumen/services/policy/internal/rule"
)

// The prefixes of enums whose plain form is the rest of a value's name.
const (
	attemptStatePrefix  = "ATTEMPT_STATE_"
	driftKindPrefix     = "DRIFT_KIND_"
	standingStatePrefix = "STANDING_APPROVAL_STATE_"
	switchKindPrefix    = "SWITCH_KIND_"
)

// plainName returns an enum's value without its prefix, and "" when it is unspecified.
func plainName[E interface {
	protoreflect.Enum
	String() string
}](value E, prefix string) string {
	if value.Number() == 0 {
		return ""
	}
	return strings.TrimPrefix(value.String(), prefix)
}

func installationProto(in *authority.Installation) *policyv1.Installation {
	return &policyv1.Installation{
		Id: in.ID, Workspace: in.Workspace, Extension: in.Extension, InstallationVersion: in.InstallationVersion,
		VersionDigest: in.VersionDigest, DiffDigest: in.DiffDigest, SourceRevision: in.SourceRevision,
		InstalledBy: in.InstalledBy, InstallTime: timestamppb.New(in.InstalledAt), Revoked: in.Revoked,
		Tools: pg.Column(in.Tools, installedToolProto),
	}
}

func installedToolProto(t rule.InstalledTool) *policyv1.InstalledTool {
	return &policyv1.InstalledTool{
		Tool: protoform.ToolProto(rule.Tool{
			ID: t.ToolID, Kind: t.Kind.Defined(), Host: t.Host,
			DefinitionDigest: t.DefinitionDigest, NeedsCredential: t.NeedsCredential,
		}),
		Enabled: t.Enabled, ApprovalRequired: t.Traits().NeedsApproval, PolicyVersion: t.PolicyVersion,
		ReadOnly: t.ReadOnly, Timeout: t.TimeoutProto(), Connection: t.Connection, DefinitionBytes: t.DefinitionBytes,
	}
}

// standingProto returns nil for none.
func standingProto(s *rule.StandingApproval) *policyv1.StandingApproval {
	if s == nil {
		return nil
	}
	return &policyv1.StandingApproval{
		Id: s.ID, Workspace: s.Workspace, ToolId: s.ToolID, DefinitionDigest: s.DefinitionDigest,
		PolicyVersion: s.PolicyVersion, MaxCalls: s.MaxCalls, RemainingCalls: s.MaxCalls - s.UsedCalls,
		ArgumentsSchemaJson: s.Schema, GrantedBy: s.GrantedBy, Note: s.Note,
		CreateTime: timestamppb.New(s.CreatedAt), ExpireTime: timestamppb.New(s.ExpiresAt),
		State: policyv1.StandingApprovalState(policyv1.StandingApprovalState_value[standingStatePrefix+s.State]),
	}
}

// attemptProto returns nil for none.
func attemptProto(a *rule.Attempt) *policyv1.Attempt {
	if a == nil {
		return nil
	}
	return &policyv1.Attempt{
		Id: a.ID, Workspace: a.Workspace, Worker: a.Worker, Planning: a.Planning, Generation: a.Generation,
		State:  policyv1.AttemptState(policyv1.AttemptState_value[attemptStatePrefix+string(a.State)]),
		Budget: a.Budget, CallsUsed: a.CallsUsed, OnBehalfOf: a.OnBehalfOf, Task: a.Task, ManifestDigest: a.ManifestDigest,
		Deadline: timestamppb.New(a.Deadline), CreateTime: timestamppb.New(a.CreatedAt),
	}
}

func manifestProto(m authority.Manifest) *policyv1.Manifest {
	return &policyv1.Manifest{
		Tools: pg.Column(m.Tools, func(t authority.FrozenTool) *policyv1.FrozenTool {
			return &policyv1.FrozenTool{
				Id: t.ToolID, InstallationId: t.InstallationID, VersionDigest: t.VersionDigest,
				DefinitionDigest: t.DefinitionDigest, PolicyVersion: t.PolicyVersion, Definition: t.Definition.Proto(),
				ReadOnly: t.ReadOnly, Timeout: t.TimeoutProto(), Connection: t.Connection,
			}
		}),
		Extensions: pg.Column(m.Skills, func(s authority.FrozenSkills) *policyv1.FrozenSkills {
			return &policyv1.FrozenSkills{
				Extension: s.Extension, VersionDigest: s.VersionDigest, Skills: pg.Column(s.Skills, protoform.SkillProto),
			}
		}),
	}
}

func driftProto(d authority.Drift) *policyv1.Drift {
	return &policyv1.Drift{
		Workspace: d.Workspace, ToolId: d.ToolID, Kind: policyv1.DriftKind(policyv1.DriftKind_value[driftKindPrefix+d.Kind]),
		Detail: d.Detail, FirstSeenTime: timestamppb.New(d.FirstSeen),
	}
}

func switchProto(sw authority.SwitchInForce) *policyv1.Switch {
	return &policyv1.Switch{
		Kind:   policyv1.SwitchKind(policyv1.SwitchKind_value[switchKindPrefix+string(sw.Kind)]),
		Target: sw.Target, Note: sw.Note, SetBy: sw.SetBy, SetTime: timestamppb.New(sw.SetAt),
	}
}

func switchEffectProto(e authority.SwitchEffect) *policyv1.SwitchEffect {
	return &policyv1.SwitchEffect{Tools: e.Tools, RefusedCalls: e.RefusedCalls, CancelledCalls: e.CancelledCalls}
}
