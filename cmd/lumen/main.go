// Command lumen is the command line of Lumen's operators, reviewers, auditors
// and workers.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/lumen/lumen/cmd/lumen/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
