// Command worker makes one approved call with the SDK, against `lumen dev`:
//
//	go run ./examples/worker -cert CERT -key KEY -bundle BUNDLE TOOL ARGUMENTS
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/lumen/lumen/pkg/worker"
)

func main() {
	var config worker.Config
	flag.StringVar(&config.Cert, "cert", "", "the worker's certificate")
	flag.StringVar(&config.Key, "key", "", "its key")
	flag.StringVar(&config.Bundle, "bundle", "", "the trust bundle")
	flag.StringVar(&config.Workspace, "workspace", "dev", "the workspace")
	flag.StringVar(&config.Policy.Address, "policy", "127.0.0.1:7402", "the policy service")
	flag.StringVar(&config.Egress.Address, "egress", "127.0.0.1:7403", "the egress service")
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("give a tool's ID and its arguments as JSON")
	}
	if err := run(context.Background(), config, flag.Arg(0), flag.Arg(1)); err != nil {
		log.Fatalf("%q", err) // The message may quote an upstream.
	}
}

func run(ctx context.Context, config worker.Config, tool, arguments string) error {
	client, err := worker.New(config)
	if err != nil {
		return err
	}
	defer client.Close()

	attempt, err := client.Start(ctx, worker.Options{Task: "try the SDK", Budget: 1})
	if err != nil {
		return err
	}
	defer attempt.End(ctx) //nolint:errcheck // An attempt that is not ended expires.

	log.Print("calling; a reviewer decides with `lumen approvals watch`")
	result, err := attempt.Call(ctx, worker.Call{Tool: tool, Arguments: arguments, Key: "step-1"})
	if err != nil {
		return err
	}
	fmt.Printf("%q\n", result.JSON)
	return nil
}
