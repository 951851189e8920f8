package ledgercmd

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/review"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

func audit(a *app.App) *cobra.Command {
	req := &policyv1.ReadAuditRequest{}
	var span app.Span
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Read, follow, export or verify the audit log",
		Long: `Prints changes of authority, the steps of every call, and refusals, oldest first. With
--json it prints JSON Lines. To go on from an earlier export, pass its last event's
ID to --after-id: no event is missed or repeated.`,
		Example: `  lumen audit --since 1h --action call.refused
  lumen audit --since 1m --follow
  lumen audit --json --after-id 41977 >> audit.jsonl`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, printed := cmd.Context(), false
			req.Workspace, req.Since, req.Until = a.Scope(), span.Since.At, span.Until.At
			open := func() (grpc.ServerStreamingClient[policyv1.ReadAuditResponse], error) {
				return a.Policy().ReadAudit(ctx, proto.CloneOf(req))
			}
			each := func(batch *policyv1.ReadAuditResponse) error {
				if err := checkEndUser(req.GetOnBehalfOf(), batch.GetEvents()); err != nil {
					return err
				}
				for _, event := range batch.GetEvents() {
					if err := printEvent(a, event); err != nil {
						return err
					}
					req.AfterId, printed = event.GetId(), true
				}
				return nil
			}
			if req.GetFollow() {
				return app.Follow(ctx, open, each, func(news string) { a.Warnf("%s", news) })
			}
			stream, err := open()
			if err == nil {
				err = app.Drain(stream, each)
			}
			switch {
			case a.JSON:
			case err != nil && printed:
				a.Warnf("The log was cut short; go on with --after-id %d.", req.GetAfterId())
			case err == nil && !printed:
				a.Printf("No events.\n")
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&req.Actor, "actor", "", "only what this `identity` did")
	flags.StringVar(&req.Action, "action", "", "only this action, such as tool.enabled")
	flags.StringVar(&req.ToolId, "tool", "", "only this tool")
	flags.StringVar(&req.AttemptId, "attempt", "", "only this attempt")
	flags.StringVar(&req.OperationId, "operation", "", "only this operation")
	flags.StringVar(&req.OnBehalfOf, "on-behalf-of", "", "only the attempts that serve this end `user`")
	flags.StringVar(&req.Host, "host", "", "only events that name this host")
	span.Bind(cmd)
	flags.Int64Var(&req.AfterId, "after-id", 0, "only after the event with this ID")
	flags.BoolVarP(&req.Follow, "follow", "f", false, "go on with new events, and reconnect, until interrupted")
	cmd.MarkFlagsMutuallyExclusive("follow", "until")
	cmd.AddCommand(checkpoint(a), verify(a), export(a), newKey(a), publicKey(a))
	return cmd
}

func printEvent(a *app.App, event *policyv1.AuditEvent) error {
	if a.JSON {
		return a.PrintJSONLine(event)
	}
	about := []string{
		"workspace", event.GetWorkspace(), "by", event.GetActor(), "tool", event.GetToolId(),
		"attempt", event.GetAttemptId(), "operation", event.GetOperationId(), "for", event.GetOnBehalfOf(),
	}
	a.Printf("%d  %s  %s  %s\n", event.GetId(), render.Time(event.GetTime()), a.Paint(app.Strong, event.GetAction()), pairs(append(about, outcome(event)...)))
	return nil
}

// outcome returns an event's reason and details, as keys and values.
func outcome(event *policyv1.AuditEvent) []string {
	var items []string
	for _, fact := range review.EventFacts(event) {
		items = append(items, fact.Label, fact.Value)
	}
	return items
}

// pairs writes keys and values as key=value, and quotes a value that could pass
// for more pairs.
func pairs(items []string) string {
	var words []string
	for pair := range slices.Chunk(items, 2) {
		key, value := pair[0], pair[1]
		if strings.ContainsAny(value, `="`) || strings.ContainsFunc(value, unicode.IsSpace) {
			value = strconv.Quote(value)
		}
		if value != "" {
			words = append(words, key+"="+value)
		}
	}
	return strings.Join(words, " ")
}
