package advice

import (
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/call/hidden"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// BindingWarnings returns what is wrong with binding a tool to the named one of its
// workspace's connections. Policy cannot know: only the apis service reads them.
func BindingWarnings(definition *corev1.ToolDefinition, name string, connections []*apisv1.Connection) (warnings []string) {
	fitting := Fitting(definition, connections)
	i := slices.IndexFunc(fitting, func(c *apisv1.Connection) bool { return c.GetName() == name })
	if i < 0 {
		return []string{"the workspace has no connection " + name + " that covers this tool's URL, so its calls will be refused; " +
			"`lumen tool show` lists those that fit."}
	}
	if problem := fitting[i].GetProblem(); problem != "" {
		warnings = append(warnings, "connection "+name+" is broken, and refuses calls until an operator mends it: "+problem+".")
	}
	shown := slices.DeleteFunc(CredentialParameters(definition), func(place string) bool {
		bucket, parameter, _ := strings.Cut(place, ".")
		return hidden.Parameters(fitting[i].GetHiddenParameters()).Has(bucket, parameter)
	})
	if len(shown) > 0 {
		warnings = append(warnings, strings.Join(shown, ", ")+" looks like a credential, and connection "+name+
			" does not hide it: "+CredentialRisk+"; an operator can list it under the connection's hide.")
	}
	return warnings
}
