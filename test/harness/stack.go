package harness

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"go.yaml.in/yaml/v4"
	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/dev/githubsim"
	"github.com/lumen/lumen/internal/dev/localstack"
	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/pki"
)

// Service is one of Lumen's seven.
type Service = localstack.Service

// Grant is one entry of the access file.
type Grant = access.Entry

// The services.
const (
	Catalog = localstack.Catalog
	Policy  = localstack.Policy
	Egress  = localstack.Egress
	GitHub  = localstack.GitHub
	APIs    = localstack.APIs
	Gateway = localstack.Gateway
	Console = localstack.Console
)

// Repository is in the GitHub allowlist, for every workspace.
const Repository = "acme/widgets"

// Options describe a stack. The zero value is a usable one.
type Options struct {
	// Services to run; by default catalog, policy and egress.
	Services []Service
	// Replicas of a service that runs; by default 1.
	Replicas map[Service]int
	// Workspaces, each with a reviewer and a worker; by default alpha and beta.
	Workspaces []string
	// Grants are further entries of the access file.
	Grants []Grant
	// People are those who may sign in to the console.
	People []access.Grant
	// Flags and Env (NAME=value) override the harness's own.
	Flags, Env map[Service][]string

	// Upstreams each get a development route, at egress and at apis.
	Upstreams []*Upstream
	// Routes are further ones, from a host name to 127.0.0.1:PORT, for servers
	// that present WebCertificate.
	Routes map[string]string
	// AllowedHosts is egress's protocol_adapters.allowed_hosts.
	AllowedHosts []string
	// GitHubSim is the stand-in that github talks to; by default a new one.
	GitHubSim *githubsim.Server

	// OwnPostgres gives the stack a local server of its own, to crash or pause.
	OwnPostgres bool
	// Standby is OwnPostgres with a synchronous standby, for Failover.
	Standby bool
	// Link is localstack.Config.Link.
	Link func(from, to Service, address string) (string, error)
}

// Stack is a running stack, which stops when its test ends. From the embedded
// one come Peer(service), Database.URL(role), Database.SuperuserURL(), and
// Identities with the CA and the paths of the bundle and the access file.
type Stack struct {
	*localstack.Stack
	Dir        string
	Workspaces []string
	Postgres   *postgres.Server
	// GitHubSim and the two files are set when github runs.
	GitHubSim                             *githubsim.Server
	GitHubCredentialFile, GitHubAllowlist string
	// EgressConfig is egress's --config-file, when there are AllowedHosts.
	EgressConfig string

	mu       sync.Mutex
	servers  [2]*postgres.Server // the primary, then the standby
	clients  map[string]*Client
	conns    []*grpc.ClientConn
	contexts map[string]map[string]any
}

// Start returns a stack whose services are ready.
func Start(t testing.TB, o Options) *Stack {
	t.Helper()
	if o.Services == nil {
		o.Services = []Service{Catalog, Policy, Egress}
	}
	if o.Workspaces == nil {
		o.Workspaces = []string{"alpha", "beta"}
	}
	s := &Stack{Dir: t.TempDir(), Workspaces: o.Workspaces, clients: map[string]*Client{}, contexts: map[string]map[string]any{}}
	s.Postgres = s.openPostgres(t, o.OwnPostgres || o.Standby)
	if o.Standby {
		s.startStandby(t)
	}

	routes := s.routeFlags(t, o)
	config := localstack.Config{
		Dir: s.Dir, Postgres: s.Postgres, Grants: slices.Concat(usualGrants(o.Workspaces), o.Grants),
		People: o.People, Replicas: map[Service]int{}, Env: o.Env, Link: o.Link,
		Flags: map[Service][]string{Egress: slices.Concat(routes, s.egressFlags(t, o)), APIs: routes},
	}
	// So that a test can play an optional service with AsService.
	for _, service := range localstack.Services() {
		if service.Optional() && !slices.Contains(o.Services, service) {
			config.Grants = append(config.Grants, service.Entry(service.ID()))
		}
	}
	if slices.Contains(o.Services, GitHub) {
		config.Flags[GitHub] = s.githubFlags(t, o.GitHubSim)
		config.Flags[Policy] = []string{"--github-host", githubsim.Host}
	}
	var programs []string
	for _, service := range o.Services {
		config.Replicas[service] = cmp.Or(o.Replicas[service], 1)
		config.Flags[service] = append(config.Flags[service], o.Flags[service]...)
		programs = append(programs, service.Binary())
	}
	config.BinDir = Build(t, programs...)

	var err error
	s.Stack, err = localstack.Start(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { s.close(t) })
	return s
}

func (s *Stack) openPostgres(t testing.TB, own bool) *postgres.Server {
	if !own {
		return Postgres(t)
	}
	server, err := postgres.Start(t.Context(), postgres.Config{Dir: filepath.Join(s.Dir, "postgres"), Disposable: true})
	check(t, err)
	t.Cleanup(func() { check(t, server.Stop()) })
	return server
}

func (s *Stack) routeFlags(t testing.TB, o Options) []string {
	// With one route, even one that leads nowhere, egress looks up no name.
	nowhere := must(child.ReservePort(0))
	t.Cleanup(nowhere.Release)
	routes := map[string]string{"nowhere.example.com": nowhere.Address()}
	for _, upstream := range o.Upstreams {
		routes[upstream.Host] = upstream.Address
	}
	maps.Copy(routes, o.Routes)

	flags := []string{"--dev-route-ca", s.write(t, "web-ca.pem", WebCA().CertPEM())}
	for host, address := range routes {
		flags = append(flags, "--dev-route", host+"="+address)
	}
	return flags
}

func (s *Stack) egressFlags(t testing.TB, o Options) []string {
	if o.AllowedHosts == nil {
		return nil
	}
	config := map[string]map[string][]string{"protocol_adapters": {"allowed_hosts": o.AllowedHosts}}
	s.EgressConfig = s.write(t, "egress.yaml", must(yaml.Dump(config)))
	return []string{"--config-file", s.EgressConfig}
}

func (s *Stack) githubFlags(t testing.TB, sim *githubsim.Server) []string {
	if sim == nil {
		sim = must(githubsim.Start(githubsim.Options{}))
		t.Cleanup(sim.Close)
	}
	type entry struct {
		Name       string   `yaml:"name"`
		Workspaces []string `yaml:"workspaces"`
	}
	s.GitHubSim = sim
	s.GitHubCredentialFile = s.write(t, "github-credential", sim.AppCredential())
	s.GitHubAllowlist = s.write(t, "github-allowlist.yaml", must(yaml.Dump(map[string][]entry{"repositories": {{Repository, s.Workspaces}}})))
	return []string{"--base-url", sim.URL(), "--ca-file", s.write(t, "github-ca.pem", sim.CA()),
		"--credential-file", s.GitHubCredentialFile, "--allowlist-file", s.GitHubAllowlist}
}

func (s *Stack) write(t testing.TB, name string, data []byte) string {
	path := filepath.Join(s.Dir, name)
	check(t, pki.Replace(path, data, 0o600))
	return path
}

// close kills rather than drains: a test of draining stops its process itself.
func (s *Stack) close(t testing.TB) {
	for _, conn := range s.conns {
		conn.Close()
	}
	for _, p := range s.Processes() {
		p.Kill(t)
		p.checkLog(t)
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", p.Name, child.Tail(p.LogFile))
		}
	}
	check(t, s.Stop())
	drop(t, s.Postgres, s.Database)
}

// WaitReady waits until every running process is ready, as after a restart.
// Resume a paused one first.
func (s *Stack) WaitReady(t testing.TB) {
	t.Helper()
	check(t, s.Stack.WaitReady(context.Background()))
	s.reconnect()
}

// reconnect spares the harness's clients the rest of their back-off.
func (s *Stack) reconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.conns {
		conn.ResetConnectBackoff()
	}
}

// Corpus returns the path of a file or folder of the corpus beside the
// repository, and skips the test when it is not there.
func Corpus(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", "corpus", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("no corpus beside the repository: %v", err)
	}
	return path
}
