package fleet

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/lumen/lumen/internal/platform/printable"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// MaxPlanBytes bounds a saved plan.
const MaxPlanBytes = 256 << 20

const planFormat = "lumen.plan.v1"

type savedPlan struct {
	Format     string           `json:"format"`
	Workspaces []jsontext.Value `json:"workspaces"`
}

// EncodePlan returns a plan as it is saved: each workspace's request, with
// every digest that it will present.
func EncodePlan(requests []*policyv1.ApplyCommandsRequest) ([]byte, error) {
	saved := savedPlan{Format: planFormat}
	for _, req := range requests {
		text, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(req)
		if err != nil {
			return nil, err
		}
		saved.Workspaces = append(saved.Workspaces, text)
	}
	text, err := json.Marshal(saved, jsontext.WithIndent("  "))
	return []byte(printable.JSON(string(text)) + "\n"), err
}

// DecodePlan is the inverse of EncodePlan.
func DecodePlan(text []byte) ([]*policyv1.ApplyCommandsRequest, error) {
	var saved savedPlan
	if err := json.Unmarshal(text, &saved, json.RejectUnknownMembers(true)); err != nil {
		return nil, err
	}
	if saved.Format != planFormat || len(saved.Workspaces) == 0 {
		return nil, fmt.Errorf("it is not a %s with at least one workspace", planFormat)
	}
	requests := make([]*policyv1.ApplyCommandsRequest, len(saved.Workspaces))
	for i, text := range saved.Workspaces {
		requests[i] = &policyv1.ApplyCommandsRequest{}
		if err := protojson.Unmarshal(text, requests[i]); err != nil {
			return nil, fmt.Errorf("workspace %d: %w", i+1, err)
		}
	}
	return requests, nil
}
