package worker_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/lumen/lumen/pkg/worker"
)

// examples/worker is a whole program that runs against `lumen dev`.
func ExampleAttempt_Call() {
	var attempt *worker.Attempt // From Client.Start or Client.Resume.
	result, err := attempt.Call(context.Background(), worker.Call{
		Tool: "docs/docs/search", Arguments: `{"query": "retries"}`, Key: "step-1",
	})
	failure, _ := errors.AsType[*worker.Error](err)
	switch {
	case err == nil:
		fmt.Println(result.JSON)
	case errors.Is(err, worker.ErrPending), errors.Is(err, worker.ErrUnavailable):
		log.Printf("no outcome yet; repeat the call with the key %q", failure.Key)
	case errors.Is(err, worker.ErrAmbiguous):
		log.Printf("operation %s may have taken effect; a reviewer must resolve it", failure.OperationID)
	default:
		log.Printf("%s: %q", failure.Outcome, failure.Message)
	}
}
