package toolinfo

import (
	"context"
	"sync"
	"time"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	apisv1 "github.com/lumen/lumen/pkg/gen/lumen/apis/v1"
)

// longestAdvice keeps an optional service that is down from holding up a review.
const longestAdvice = 3 * time.Second

// Connections lists one workspace's connections.
type Connections func() ([]*apisv1.Connection, error)

// ConnectionsOf asks the apis service once, and only when the list is needed.
func ConnectionsOf(ctx context.Context, a *app.App, workspace string) Connections {
	return sync.OnceValues(func() ([]*apisv1.Connection, error) {
		ctx, cancel := context.WithTimeout(ctx, longestAdvice)
		defer cancel()
		apis := apisv1.NewAPIServiceClient(a.Conn(app.APIs))
		reply, err := apis.ListConnections(ctx, &apisv1.ListConnectionsRequest{Workspace: workspace})
		return reply.GetConnections(), err
	})
}
