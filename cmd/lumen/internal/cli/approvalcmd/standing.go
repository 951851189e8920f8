package approvalcmd

import (
	"bytes"
	"context"
	"slices"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review"
	"github.com/lumen/lumen/pkg/digest"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const maxSchemaBytes = 1 << 20

func standingGrant(a *app.App) *cobra.Command {
	req := &policyv1.GrantStandingApprovalRequest{}
	var ttl, schemaFile string
	cmd := &cobra.Command{
		Use:   "grant TOOL --definition-digest DIGEST --max-calls N --ttl DURATION",
		Short: "Approve a number of calls of an enabled tool, for a time",
		Long: `Approves calls of one enabled tool in advance. The approval ends when its calls are
spent, its time is up, or the tool is disabled or upgraded. It never covers a GitHub
comment or the twin of an ambiguous call. "lumen tool show TOOL" prints this command
with the digest filled in.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			hint := "`" + app.Command(a.InScope("tool", "show", args[0])...) + "` shows the tool and prints the whole command"
			if err := app.Require(cmd, hint, "definition-digest", "max-calls", "ttl"); err != nil {
				return err
			}
			lasts, err := review.ParseDuration(ttl)
			if err != nil {
				return app.Usagef("--ttl %q: %v", ttl, err)
			}
			req.ToolId, req.Ttl = args[0], durationpb.New(lasts)
			if cmd.Flag("arguments-schema").Changed {
				if req.ArgumentsSchemaJson, err = readSchema(schemaFile); err != nil {
					return err
				}
			}
			if req.Workspace, err = a.Workspace(); err != nil {
				return err
			}
			reply, err := a.Policy().GrantStandingApproval(cmd.Context(), req)
			if err != nil {
				return err
			}
			return a.Print(reply, func() {
				s := reply.GetStandingApproval()
				a.Printf("Granted %s: up to %s of %s in workspace %s, until %s.\n",
					s.GetId(), render.Count(s.GetMaxCalls(), "call"), s.GetToolId(), s.GetWorkspace(), render.Time(s.GetExpireTime()))
				if s.GetArgumentsSchemaJson() != "" {
					a.Heading("Only for arguments that meet")
					a.Quoted(render.JSONText(s.GetArgumentsSchemaJson()))
				}
				a.Next("to end it early", "standing", "revoke", s.GetId(), "-w", s.GetWorkspace())
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&req.DefinitionDigest, "definition-digest", "", "the `digest` of the definition that you reviewed")
	flags.Int64Var(&req.MaxCalls, "max-calls", 0, "how many calls it covers")
	flags.StringVar(&ttl, "ttl", "", "how long it lasts, as a `duration` such as 8h or 30d")
	flags.StringVar(&schemaFile, "arguments-schema", "", "a JSON Schema `file` that the arguments must also meet")
	flags.StringVar(&req.Note, "reason", "", "why, for the audit log")
	return cmd
}

// readSchema refuses an empty file, which policy would take as no limit at all.
func readSchema(path string) (string, error) {
	text, err := app.ReadFile(path, maxSchemaBytes)
	if err != nil {
		return "", app.Usagef("--arguments-schema: %v", err)
	}
	if text, err = digest.Canonical(bytes.TrimPrefix(text, []byte("\ufeff"))); err != nil {
		return "", app.Usagef("--arguments-schema: %s is not JSON in UTF-8: %v", path, err)
	}
	if err := schema.CheckKeywords(text); err != nil {
		return "", app.Usagef("--arguments-schema: %s: %v", path, err)
	}
	return string(text), nil
}

func listStanding(ctx context.Context, a *app.App, req *policyv1.ListStandingApprovalsRequest, limit int) ([]*policyv1.StandingApproval, bool, error) {
	req.Workspace, req.PageSize = a.Scope(), app.PageSize
	return app.Collect(limit, func(token string) (*policyv1.ListStandingApprovalsResponse, error) {
		req.PageToken = token
		return a.Policy().ListStandingApprovals(ctx, req)
	}, (*policyv1.ListStandingApprovalsResponse).GetStandingApprovals)
}

func standingListing(all []*policyv1.StandingApproval, more bool, none string) app.Listing[*policyv1.StandingApproval] {
	return app.Listing[*policyv1.StandingApproval]{
		Key: "standing_approvals", Items: all, Truncated: more, None: none,
		Headers: []string{"ID", "WORKSPACE", "TOOL", "STATE", "CALLS LEFT", "ARGUMENTS", "EXPIRES", "GRANTED BY"},
		Row: func(s *policyv1.StandingApproval) []string {
			arguments := "any"
			if s.GetArgumentsSchemaJson() != "" {
				arguments = "by schema"
			}
			return []string{s.GetId(), s.GetWorkspace(), s.GetToolId(), render.Enum(s.GetState()),
				render.Number(s.GetRemainingCalls()) + " of " + render.Number(s.GetMaxCalls()), arguments, render.Time(s.GetExpireTime()), s.GetGrantedBy()}
		},
	}
}

func standingList(a *app.App) *cobra.Command {
	req := &policyv1.ListStandingApprovalsRequest{}
	var limit int
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List standing approvals, with what is left of each",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, more, err := listStanding(cmd.Context(), a, req, limit)
			if err != nil {
				return err
			}
			return standingListing(all, more, "No standing approvals.").Print(a)
		},
	}
	cmd.Flags().StringVar(&req.ToolId, "tool", "", "only this tool's")
	cmd.Flags().StringVar(&req.GrantedBy, "granted-by", "", "only those that this `identity` granted")
	cmd.Flags().BoolVar(&req.IncludeInactive, "all", false, "also those that are spent, expired or revoked")
	app.LimitFlag(cmd, &limit, 100)
	return cmd
}

func standingRevoke(a *app.App) *cobra.Command {
	var grantedBy, reason string
	cmd := &cobra.Command{
		Use:     "revoke ID... | --granted-by IDENTITY",
		Short:   "End standing approvals, by ID or all that one person granted",
		Example: `  lumen standing revoke --granted-by spiffe://example.com/people/leaver --reason "left the team"`,
		RunE: func(cmd *cobra.Command, ids []string) error {
			if (len(ids) == 0) == (grantedBy == "") {
				return app.Usagef("give either the IDs of standing approvals or --granted-by; `lumen standing list` shows both")
			}
			chosen, _, err := listStanding(cmd.Context(), a, &policyv1.ListStandingApprovalsRequest{GrantedBy: grantedBy, IncludeInactive: len(ids) > 0}, 0)
			if err != nil {
				return err
			}
			if len(ids) > 0 {
				if chosen, err = pick(chosen, ids); err != nil {
					return err
				}
			}
			for i, s := range chosen {
				reply, err := a.Policy().RevokeStandingApproval(cmd.Context(), &policyv1.RevokeStandingApprovalRequest{
					Workspace: s.GetWorkspace(), StandingApprovalId: s.GetId(), Note: reason,
				})
				if err != nil {
					a.Warnf("Revoked %d of %d before this error; repeating the command is safe.", i, len(chosen))
					return err
				}
				chosen[i] = reply.GetStandingApproval()
			}
			return standingListing(chosen, false, grantedBy+" has no active standing approval in these workspaces.").Print(a)
		},
	}
	cmd.Flags().StringVar(&grantedBy, "granted-by", "", "revoke every active one that this `identity` granted")
	cmd.Flags().StringVar(&reason, "reason", "", "why, for the audit log")
	return cmd
}

func pick(all []*policyv1.StandingApproval, ids []string) ([]*policyv1.StandingApproval, error) {
	var chosen []*policyv1.StandingApproval
	for _, id := range ids {
		i := slices.IndexFunc(all, func(s *policyv1.StandingApproval) bool { return s.GetId() == id })
		if i < 0 {
			return nil, fault.NotFound("there is no standing approval %s in your workspaces, so none was revoked; `lumen standing list` shows them", id)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
