package github

import (
	"context"
	"fmt"
	"sync"

	"github.com/lumen/lumen/internal/call/dispatch"
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/buildinfo"
	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/pkg/gen/lumen/github/v1/githubv1connect"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/github/internal/auth"
	"github.com/lumen/lumen/services/github/internal/connector"
	"github.com/lumen/lumen/services/github/internal/repolist"
	"github.com/lumen/lumen/services/github/internal/rest"
)

// Run serves until ctx ends and the calls in flight have finished. It contacts
// GitHub only for a call or a reconciliation.
func Run(ctx context.Context, config Config) error {
	if err := config.check(); err != nil {
		return err
	}
	srv, err := serve.Open(ctx, "github", config.Serve)
	if err != nil {
		return err
	}
	defer srv.Close()
	github, err := config.github(srv)
	if err != nil {
		return err
	}
	policy, err := srv.Dial("policy", config.Policy)
	if err != nil {
		return err
	}
	defer policy.Close()
	srv.Ready("policy", serve.Healthy(policy))

	dispatcher := dispatch.New(srv, policy, connector.NewAdapter(github, config.CallTimeout, config.WriteInterval), config.CallTimeout)
	defer dispatcher.Close()
	reconciler := connector.NewReconciler(github, policyv1.NewDispatchServiceClient(policy), srv.Log, srv.Metrics)
	srv.Handle(githubv1connect.NewGitHubServiceHandler(connector.Service{Dispatcher: dispatcher, Reconciler: reconciler}, srv.Options()...))

	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if config.ReconcileInterval > 0 {
		background.Go(func() { reconciler.Run(ctx, config.ReconcileInterval) })
	}
	return srv.Serve(ctx)
}

func (c Config) github(srv *serve.Server) (github connector.GitHub, err error) {
	base, err := rest.ParseBaseURL(c.BaseURL)
	if err != nil {
		return github, fmt.Errorf("--base-url: %w", err)
	}
	roots, err := c.roots()
	if err != nil {
		return github, err
	}
	github.Host = tool.NormalHost(base.Hostname())
	github.Client = rest.NewClient(base, roots, "lumen-github/"+buildinfo.Version(), srv.Metrics)
	github.Client.APIVersion, github.Memory = c.APIVersion, srv.Memory
	if github.Session, err = watch(srv, "credential", c.CredentialFile, auth.Parse); err != nil {
		return github, err
	}
	github.Allowlist, err = watch(srv, "allowlist", c.AllowlistFile, repolist.Parse)
	return github, err
}
