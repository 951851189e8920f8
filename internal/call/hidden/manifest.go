package hidden

import (
	"context"
	"slices"
	"time"

	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// patience keeps an absent apis service from holding up an attempt's other tools.
const patience = 3 * time.Second

// Schemas returns, by tool ID, the schemas to show in place of the frozen ones.
// It asks apis only if a tool is bound. After an error the frozen ones will do,
// since apis refuses a hidden parameter whether or not it was shown.
func Schemas(
	ctx context.Context, apis apisv1.APIServiceClient, workspace string, tools []*policyv1.FrozenTool,
) (map[string][]byte, error) {
	request := &apisv1.ListHiddenParametersRequest{Workspace: workspace}
	for _, t := range tools {
		if name := t.GetConnection(); name != "" && !slices.Contains(request.Connections, name) {
			request.Connections = append(request.Connections, name)
		}
	}
	schemas := map[string][]byte{}
	if len(request.Connections) == 0 {
		return schemas, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	response, err := apis.ListHiddenParameters(ctx, request)
	if err != nil {
		return nil, err
	}
	for _, t := range tools {
		parameters := Parameters(response.GetHidden()[t.GetConnection()].GetParameters())
		if shown := parameters.From([]byte(t.GetDefinition().GetInputSchemaJson())); shown != nil {
			schemas[t.GetId()] = shown
		}
	}
	return schemas, nil
}
