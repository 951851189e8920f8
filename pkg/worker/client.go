// Package worker is Lumen's SDK for the trusted process that runs an agent.
//
// A [Client] holds the worker's certificate. [Client.Start] freezes the
// workspace's enabled tools and installed skills in an [Attempt], whose
// capability is renewed in the background. [Attempt.Call] waits for approval,
// has the call sent at most once, and returns the result or an [*Error].
// [Client.OpenSession] instead hands an attempt to a sandbox that speaks MCP, as
// a URL and a token.
//
// The agent's sandbox gets skill files and tool results. Keep the certificate,
// the Client and the Attempt outside it.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lumen/lumen/internal/call/caller"
	"github.com/lumen/lumen/internal/platform/identity"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Config says who the worker is and where Lumen runs.
type Config struct {
	// Cert, Key and Bundle are PEM files. They are read again when rotated.
	Cert, Key, Bundle string
	// Workspace is the workspace of the client's attempts.
	Workspace string
	// Policy is required. Catalog is needed for skills, Egress for MCP and
	// OpenAPI tools, and GitHub for the GitHub tools.
	Policy, Catalog, Egress, GitHub Service
	// APIs is needed for the OpenAPI tools that are bound to a connection.
	APIs Service
	// SkillCache is a folder, outside any sandbox, that keeps skill files by
	// digest. Without one, each Materialize reads them from the catalog.
	SkillCache string
	// RetryFor is how long a request is repeated while Lumen cannot be reached:
	// 30 seconds if zero, and not at all if negative.
	RetryFor time.Duration
}

// Service locates one of Lumen's services.
type Service struct {
	// Address is host:port, or several replicas separated by commas.
	Address string
	// ID is the SPIFFE ID that it must present. If empty, it is
	// spiffe://<the worker's trust domain>/lumen/<service>.
	ID string
}

// Client starts attempts in one workspace. It is safe for concurrent use.
type Client struct {
	workspace string
	cache     skillCache
	retryFor  time.Duration
	conns     map[string]*grpc.ClientConn
	// life ends at Close, and with it each attempt's renewal.
	life context.Context
	stop context.CancelCauseFunc

	services caller.Services
	catalog  catalogv1.CatalogServiceClient
}

// New loads the worker's certificate. Connections open on first use.
func New(config Config) (*Client, error) {
	if config.Workspace == "" || config.Policy.Address == "" {
		return nil, errors.New("worker: set Config.Workspace and Config.Policy.Address")
	}
	source, err := identity.Load(identity.Files{Cert: config.Cert, Key: config.Key, Bundle: config.Bundle})
	if err != nil {
		return nil, fmt.Errorf("worker: %w", err)
	}
	c := &Client{workspace: config.Workspace, cache: skillCache(config.SkillCache), retryFor: cmp.Or(config.RetryFor, 30*time.Second)}
	c.life, c.stop = context.WithCancelCause(context.Background())
	c.conns = map[string]*grpc.ClientConn{}
	for name, service := range map[string]Service{
		"policy": config.Policy, "catalog": config.Catalog, "egress": config.Egress, "github": config.GitHub, "apis": config.APIs,
	} {
		if service.Address == "" {
			continue
		}
		conn, err := source.Dial(name, identity.Peer{Address: service.Address, ID: service.ID})
		if err != nil {
			return nil, errors.Join(fmt.Errorf("worker: %w", err), c.Close())
		}
		c.conns[name] = conn
	}
	c.services = caller.Connect(c.conns)
	c.catalog = c.services.Catalog
	return c, nil
}

// Close stops renewing and closes the connections. Attempts that were not
// ended can be resumed until their deadlines.
func (c *Client) Close() error {
	c.stop(stopped(0, "the client was closed; resume the attempt with another"))
	var err error
	for _, conn := range c.conns {
		err = errors.Join(err, conn.Close())
	}
	c.conns = nil
	return err
}

// Options describes an attempt. It names no tools: the workspace decides those.
type Options struct {
	// OnBehalfOf and Task are shown to reviewers and auditors, and to no upstream.
	OnBehalfOf, Task string
	// Budget is how many calls the attempt may send; 100 if zero.
	Budget int64
	// Timeout is how long it may run; an hour if zero.
	Timeout time.Duration
	// Planning leaves it no tool but github.read_issue.
	Planning bool
}

func (o Options) timeout() *durationpb.Duration {
	if o.Timeout == 0 {
		return nil
	}
	return durationpb.New(o.Timeout)
}

// Start composes an attempt and starts it. ctx bounds only the start.
func (c *Client) Start(ctx context.Context, options Options) (*Attempt, error) {
	id, err := c.Compose(ctx, options)
	if err != nil {
		return nil, err
	}
	a, err := c.Resume(ctx, id)
	if err != nil {
		// Nobody has its ID, and it would count against the workspace's open attempts until its deadline.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = c.End(ctx, id)
	}
	return a, err
}

// Compose freezes an attempt without starting it, and returns its ID. Store the
// ID before calling Resume, and a worker that crashes finds its attempt again.
func (c *Client) Compose(ctx context.Context, options Options) (string, error) {
	request := &policyv1.ComposeAttemptRequest{
		Workspace: c.workspace, Planning: options.Planning, Budget: options.Budget,
		OnBehalfOf: options.OnBehalfOf, Task: options.Task, Timeout: options.timeout(),
	}
	// A repeat may leave an unstarted attempt behind, which has no capability.
	response, err := invoke(ctx, c, c.services.Attempts.ComposeAttempt, request)
	return response.GetAttempt().GetId(), err
}

// Resume starts an attempt that this worker's identity composed, for the first
// time or again. Any earlier capability for it stops working.
func (c *Client) Resume(ctx context.Context, id string) (*Attempt, error) {
	started, err := c.start(ctx, id)
	if err != nil {
		return nil, err
	}
	a := c.attempt(started, "")
	go a.keepFresh(started.GetCapabilityTtl().AsDuration())
	return a, nil
}

func (c *Client) start(ctx context.Context, id string) (*policyv1.StartAttemptResponse, error) {
	started, err := invoke(ctx, c, c.services.Attempts.StartAttempt, &policyv1.StartAttemptRequest{Workspace: c.workspace, AttemptId: id})
	if err == nil {
		// An attempt's other tools must not wait for the apis service.
		_ = c.services.HideFilledParameters(ctx, c.workspace, started.GetManifest())
	}
	return started, err
}

// End closes an attempt by its ID. Calls in flight may finish.
func (c *Client) End(ctx context.Context, id string) error {
	_, err := invoke(ctx, c, c.services.Attempts.EndAttempt, &policyv1.EndAttemptRequest{Workspace: c.workspace, AttemptId: id})
	return err
}

// Cancel stops an attempt by its ID, with its unsent calls and those in flight.
// The note goes to the audit log.
func (c *Client) Cancel(ctx context.Context, id, note string) error {
	_, err := invoke(ctx, c, c.services.Attempts.CancelAttempt, &policyv1.CancelAttemptRequest{Workspace: c.workspace, AttemptId: id, Note: note})
	return err
}
