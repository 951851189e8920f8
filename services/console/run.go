package console

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/reload"
	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/internal/review/proof"
	consolev1 "github.com/lumen/lumen/pkg/gen/lumen/console/v1"
	"github.com/lumen/lumen/pkg/gen/lumen/console/v1/consolev1connect"
	"github.com/lumen/lumen/services/console/internal/cookie"
	"github.com/lumen/lumen/services/console/internal/notify"
	"github.com/lumen/lumen/services/console/internal/provider"
	"github.com/lumen/lumen/services/console/internal/web"
)

// Run serves until ctx ends and the requests in flight have finished.
func Run(ctx context.Context, c Config) error {
	origin, err := c.origin()
	if err != nil {
		return err
	}
	site, err := c.site(origin)
	if err != nil {
		return err
	}
	srv, err := serve.Open(ctx, "console", c.serve)
	if err != nil {
		return err
	}
	defer srv.Close()

	for _, peer := range []struct {
		name     string
		address  identity.Peer
		conn     **grpc.ClientConn
		optional bool
	}{
		{"policy", c.policy, &site.Policy, false},
		{"catalog", c.catalog, &site.Catalog, false},
		{"github", c.github, &site.GitHub, true},
		{"apis", c.apis, &site.APIs, true},
	} {
		if peer.optional && peer.address.Address == "" {
			continue
		}
		if *peer.conn, err = srv.Dial(peer.name, peer.address); err != nil {
			return err
		}
		defer (*peer.conn).Close()
	}
	// Calls can be decided while any other service is away.
	srv.Ready("policy", serve.Healthy(site.Policy))
	if site.Provider != nil {
		srv.Problems(site.Provider.Problems)
	}
	address, err := srv.ListenWeb(c.web, web.New(srv, site))
	if err != nil {
		return err
	}
	srv.Log.Info("serving pages", "web_address", address.String(), "url", site.Origin)
	srv.Handle(consolev1connect.NewConsoleServiceHandler(describer{site.Origin}, srv.Options()...))

	stop, err := notify.Start(srv, site.Policy, c.webhooksFile, site.Origin)
	if err != nil {
		return err
	}
	defer stop()
	return srv.Serve(ctx)
}

// site returns the settings of the pages, less the connections.
func (c Config) site(origin *url.URL) (site web.Config, err error) {
	site.Origin, site.Contact = origin.String(), c.contact
	if c.sessionKeyFile == "" {
		return site, errors.New("--session-key-file is not set; make one with `openssl rand -base64 32`, " +
			"and give every replica the same")
	}
	key, err := reload.Text(c.sessionKeyFile)
	if err == nil {
		site.Cookies, err = cookie.NewJar(key, origin)
	}
	if err != nil {
		return site, fmt.Errorf("--session-key-file: %w", err)
	}
	if c.auditKey != "" {
		if site.AuditKey, err = proof.ParsePublicKey(c.auditKey); err != nil {
			return site, fmt.Errorf("--audit-key: %w", err)
		}
	}
	site.Provider, err = provider.New(c.provider, site.Origin+web.CallbackPath)
	return site, err
}

type describer struct{ origin string }

func (d describer) GetConsole(context.Context, *consolev1.GetConsoleRequest) (*consolev1.GetConsoleResponse, error) {
	return &consolev1.GetConsoleResponse{Url: d.origin, LinkUrl: d.origin + web.LinkPath}, nil
}
