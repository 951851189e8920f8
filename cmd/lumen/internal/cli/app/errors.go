package app

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"connectrpc.com/connect"
	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/status"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/printable"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// ExitCode tells a script what kind of failure it met. docs/cli.md lists them.
type ExitCode int

// The exit codes.
const (
	ExitOK          ExitCode = 0
	ExitFailed      ExitCode = 1   // a local fault, a fault in Lumen, or a call that failed
	ExitUsage       ExitCode = 2   // the command line or an input is not valid
	ExitDenied      ExitCode = 3   // this identity may not do that
	ExitNotFound    ExitCode = 4   // no such thing, for this identity
	ExitRefused     ExitCode = 5   // a rule refused it, and nothing changed
	ExitUnavailable ExitCode = 6   // no answer came; the command can be repeated
	ExitPending     ExitCode = 7   // not settled yet: a person must act
	ExitInterrupted ExitCode = 130 // Ctrl-C or SIGTERM
)

type exitError struct {
	error
	code ExitCode
}

func (e exitError) Unwrap() error { return e.error }

// Exit gives err an exit code other than the one that its reason implies.
func Exit(code ExitCode, err error) error { return exitError{err, code} }

// Usagef returns the error for a bad command line or input.
func Usagef(format string, args ...any) error { return fault.Invalid(format, args...) }

// Failure is an error as the CLI reports it.
type Failure struct {
	// Reason is empty for a local fault, such as an unreadable file.
	Reason  string   `json:"reason"`
	Message string   `json:"message"`
	Code    ExitCode `json:"exit_code"`
}

// Describe classifies any error that a command returns.
func Describe(err error) Failure {
	f := Failure{Message: err.Error(), Code: ExitFailed}
	_, remote := status.FromError(err)
	if remote || fault.Is(err) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		e := fault.From(err)
		f.Reason, f.Code = fault.Name(e.Reason), exitCode(e)
		if !fault.Is(err) {
			f.Message = e.Message
		}
	}
	if e, ok := errors.AsType[exitError](err); ok {
		f.Code = e.code
	}
	return f
}

func exitCode(e *fault.Error) ExitCode {
	if e.Reason == corev1.Reason_REASON_BUSY || e.Reason == corev1.Reason_REASON_RATE_LIMITED {
		return ExitUnavailable
	}
	switch e.Connect().Code() {
	case connect.CodeInternal:
		return ExitFailed
	case connect.CodeInvalidArgument:
		return ExitUsage
	case connect.CodePermissionDenied, connect.CodeUnauthenticated:
		return ExitDenied
	case connect.CodeNotFound:
		return ExitNotFound
	case connect.CodeUnavailable, connect.CodeCanceled:
		return ExitUnavailable
	default:
		return ExitRefused
	}
}

// Report writes a failure to standard error, as one JSON object with --json.
func (a *App) Report(f Failure) {
	if a.JSON {
		if text, err := json.Marshal(map[string]Failure{"error": f}, jsonOptions(false)); err == nil {
			fmt.Fprintln(a.Err, printable.JSON(string(text)))
			return
		}
	}
	label := "error"
	if f.Reason != "" {
		label += " [" + f.Reason + "]"
	}
	// Later lines are indented, so that quoted text cannot pass for a new message.
	fmt.Fprintf(a.Err, "%s: %s\n", label, strings.ReplaceAll(printable.Block(strings.TrimSpace(f.Message)), "\n", "\n  "))
}
