package advice

import (
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/call/address"
	"github.com/lumen/lumen/internal/call/binding"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Fitting returns the connections under whose URL an OpenAPI tool's requests can fall.
func Fitting(definition *corev1.ToolDefinition, connections []*apisv1.Connection) []*apisv1.Connection {
	b, err := binding.Parse([]byte(definition.GetBindingJson()))
	if err != nil {
		return nil
	}
	server, err := address.CheckPrivateURL(definition.GetEndpoint())
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(connections), func(c *apisv1.Connection) bool {
		base, err := address.CheckPrivateURL(c.GetUrl())
		return err != nil || !address.SameOrigin(base, server) || !mayFallUnder(base.EscapedPath(), server.EscapedPath()+b.Path)
	})
}

// mayFallUnder lets a variable of the template stand for a segment of the base.
func mayFallUnder(base, template string) bool {
	roots, segments := strings.Split(base, "/"), strings.Split(template, "/")
	for i := range min(len(roots), len(segments)) {
		if strings.Contains(segments[i], "{") {
			segments[i] = roots[i]
		}
	}
	return address.Under(base, strings.Join(segments, "/"))
}
