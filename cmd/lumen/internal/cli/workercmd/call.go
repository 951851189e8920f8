package workercmd

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
)

type callFlags struct {
	attempt, arguments, file, key string
	noWait                        bool
}

func callCommand(a *app.App) *cobra.Command {
	var flags callFlags
	cmd := &cobra.Command{
		Use:   "call TOOL --attempt ID",
		Short: "Call a tool of an attempt, and wait for approval if it needs one",
		Long: `Call a tool of an attempt, and wait for approval if it needs one.

Repeating a call with the same --key never sends it twice: it sends the call if
it has since been approved, and otherwise shows how it stands.`,
		Example: `  lumen call docs/search/query --attempt ID --arguments '{"q": "retries"}'`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			arguments, err := flags.readArguments(a.In)
			if err != nil {
				return err
			}
			flags.key = cmp.Or(flags.key, strings.ToLower(rand.Text()[:16]))
			call := worker.Call{Tool: args[0], Arguments: string(arguments), Key: flags.key}
			return asWorker(a, terminalRetry, func(client *worker.Client) error {
				attempt, err := join(cmd, client, flags.attempt)
				if err != nil {
					return err
				}
				send := attempt.Call
				if flags.noWait {
					send = attempt.TryCall
				}
				call.OnWait = func(op *corev1.Operation) { showWaiting(a, op) }
				result, err := send(cmd.Context(), call)
				if e, failed := errors.AsType[*worker.Error](err); failed {
					return errors.Join(showFailure(a, e, flags.repeat(a, call.Tool)), err)
				}
				return showResult(a, result)
			})
		},
	}
	fs := cmd.Flags()
	fs.StringVar(&flags.attempt, "attempt", "", "the `ID` that \"lumen attempt start\" printed")
	fs.StringVar(&flags.arguments, "arguments", "{}", "the arguments, as a `JSON` object")
	fs.StringVar(&flags.file, "arguments-file", "", "read the arguments from this `file`, or from standard input for -")
	fs.StringVar(&flags.key, "key", "", "the call's idempotency key (default: a new one)")
	fs.BoolVar(&flags.noWait, "no-wait", false, "exit with code 7 instead of waiting for approval")
	_ = cmd.MarkFlagRequired("attempt") // It fails only for an undeclared flag.
	cmd.MarkFlagsMutuallyExclusive("arguments", "arguments-file")
	return cmd
}

func (f callFlags) readArguments(stdin io.Reader) (tool.Arguments, error) {
	text, err := []byte(f.arguments), error(nil)
	if f.file == "-" {
		text, err = io.ReadAll(io.LimitReader(stdin, tool.MaxArgumentBytes+1))
	} else if f.file != "" {
		text, err = app.ReadFile(f.file, tool.MaxArgumentBytes)
	}
	if err != nil {
		return "", err
	}
	arguments := strings.TrimPrefix(string(text), "\ufeff")
	// A failed export or an unset variable must not become a call with no arguments.
	if strings.TrimSpace(arguments) == "" {
		return "", app.Usagef("the arguments are empty; for a call with none, write {}")
	}
	return tool.ParseArguments(arguments)
}

// repeat returns the command line that makes the same call again.
func (f callFlags) repeat(a *app.App, toolID string) []string {
	arguments := []string{"--arguments", f.arguments}
	if f.file != "" {
		arguments = []string{"--arguments-file", f.file}
	}
	return a.InScope(append([]string{"call", toolID, "--attempt", f.attempt, "--key", f.key}, arguments...)...)
}

func join(cmd *cobra.Command, client *worker.Client, id string) (*worker.Attempt, error) {
	file, err := capabilityFile(id)
	if err != nil {
		return nil, err
	}
	attempt, err := client.Join(cmd.Context(), file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.NotFound("attempt %s was not started here, or has ended; run `lumen attempt start`, with --resume to take that one over", id)
	}
	return attempt, err
}

func approvalCommand(op *corev1.Operation) []string {
	return []string{"approvals", "show", op.GetId()}
}

// showWaiting writes to standard error, which leaves the output to the outcome.
func showWaiting(a *app.App, op *corev1.Operation) {
	if op.GetState() != corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL || a.JSON {
		return
	}
	a.Warnf("Operation %s awaits approval; Ctrl-C leaves it open. A reviewer runs:", op.GetId())
	a.Warnf("  %s", app.Command(approvalCommand(op)...))
}

type callOutput struct {
	Operation *corev1.Operation `json:"operation"`
}

func showOperation(a *app.App, op *corev1.Operation) {
	a.Printf("%s %s\n", a.Paint(app.Strong, "Operation "+op.GetId()), render.State(a, op))
	a.Fields("Tool", op.GetToolId(), "Host", op.GetHost(), "Key", op.GetIdempotencyKey(), "Approved by", op.GetApprovedBy())
}

func showResult(a *app.App, result worker.Result) error {
	err := a.Print(callOutput{result.Operation}, func() {
		showOperation(a, result.Operation)
		if text := jsontext.Value(result.JSON); text.Indent(jsontext.WithIndent("  ")) == nil {
			a.Heading("Result (untrusted)")
			a.Quoted(string(text))
		} else {
			a.Printf("\nNo result is on record. %s\n", result.Operation.GetMessage())
		}
	})
	if err == nil && result.IsError {
		return errors.New("the call was sent, and the tool reports an error in its result")
	}
	return err
}

func showFailure(a *app.App, e *worker.Error, repeat []string) error {
	if e.Operation == nil {
		if e.Outcome == worker.ErrUnavailable {
			a.Next("try again; the key keeps it from being sent twice", repeat...)
		}
		return nil
	}
	return a.Print(callOutput{e.Operation}, func() {
		showOperation(a, e.Operation)
		switch {
		case e.Operation.GetState() == corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL:
			a.NextForOthers("a reviewer reads it and decides", approvalCommand(e.Operation)...)
			a.Next("then the same key sends it", repeat...)
		case e.Outcome == worker.ErrPending:
			a.Next("see how it ends", repeat...)
		default:
			a.NextForOthers("a reviewer sees why", "operation", "explain", e.OperationID)
		}
	})
}
