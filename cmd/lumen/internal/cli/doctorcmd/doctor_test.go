package doctorcmd_test

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/doctorcmd"
	"github.com/lumen/lumen/internal/dev/identitytest"
	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/pki"
	"github.com/lumen/lumen/internal/platform/serve"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const accessFile = `identities:
  - {id: "spiffe://dev.lumen.invalid/lumen/operator", role: operator}
  - {id: "spiffe://dev.lumen.invalid/lumen/reviewer", role: reviewer, workspaces: [alpha]}
  - {id: "spiffe://dev.lumen.invalid/lumen/policy", role: policy}
  - {id: "spiffe://dev.lumen.invalid/lumen/egress", role: egress}
`

// scene is an operator's context with one healthy policy replica.
type scene struct {
	t                  *testing.T
	domain             *identitytest.Domain
	own                identity.Files
	policy             *serve.Server
	address            string
	args               []string
	problems, warnings []string
}

func (s *scene) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) file(text string) string {
	path := filepath.Join(s.t.TempDir(), "access.yaml")
	identitytest.Write(s.t, path, text)
	return path
}

func (s *scene) serve(service string, files identity.Files, access string, problem error) *serve.Server {
	server, err := serve.Open(s.t.Context(), service, serve.Config{
		Listen: "127.0.0.1:0", AdminListen: "127.0.0.1:0", Identity: files, AccessFile: s.file(access), LogOutput: io.Discard,
	})
	s.check(err)
	server.Ready("database", func(context.Context) error { return problem })
	server.Problems(func(context.Context) []string { return s.problems })
	server.Warnings(func(context.Context) []string { return s.warnings })
	done := make(chan error, 1)
	go func() { done <- server.Serve(s.t.Context()) }()
	s.t.Cleanup(func() { s.check(<-done) })
	return server
}

// olderPolicy answers as a release that knows only the first format of access file.
type olderPolicy struct {
	corev1.UnimplementedIdentityServiceServer
	digest string
}

func (o olderPolicy) WhoAmI(context.Context, *corev1.WhoAmIRequest) (*corev1.WhoAmIResponse, error) {
	return &corev1.WhoAmIResponse{Service: "policy", AccessDigest: o.digest}, nil
}

func (s *scene) addOlderReplica() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(identitytest.Load(s.t, s.domain.Files("policy")).ServerTLS())))
	corev1.RegisterIdentityServiceServer(server, olderPolicy{digest: s.policy.Access.File().Digest()})
	go server.Serve(listener) //nolint:errcheck // It ends at Stop.
	s.t.Cleanup(server.Stop)
	s.address += "," + listener.Addr().String()
}

// doctor returns each check as a line, and whether the command succeeded.
func (s *scene) doctor() ([]string, bool) {
	path := filepath.Join(s.t.TempDir(), "contexts.yaml")
	config := app.Config{Current: "it", Contexts: map[string]app.Context{
		"it": {Cert: s.own.Cert, Key: s.own.Key, Bundle: s.own.Bundle, Policy: app.Endpoint{Address: s.address}},
	}}
	s.check(config.Save(path))
	s.t.Setenv("LUMEN_CONFIG", path)
	s.t.Setenv("LUMEN_CONTEXT", "it")

	var out strings.Builder
	a := app.New(strings.NewReader(""), &out, io.Discard)
	root := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
	a.Bind(root.PersistentFlags())
	root.AddCommand(doctorcmd.Commands(a)...)
	root.SetArgs(append([]string{"doctor", "--json"}, s.args...))
	err := root.ExecuteContext(s.t.Context())
	var report struct {
		OK     bool
		Checks []struct{ Status, Subject, Detail string }
	}
	s.check(json.Unmarshal([]byte(out.String()), &report))
	if report.OK != (err == nil) {
		s.t.Errorf("ok is %t, and the command gave %v", report.OK, err)
	}
	var lines []string
	for _, c := range report.Checks {
		lines = append(lines, c.Status+" "+c.Subject+": "+c.Detail)
	}
	return lines, report.OK
}

func TestDoctorSaysWhatToMend(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		status, text string
		spoil        func(*scene)
	}{
		"nothing": {"ok", "knows you as operator", func(s *scene) { s.args = []string{"--access-file", s.file("# the same\n" + accessFile)} }},
		"an expired certificate": {"fail", "renew it", func(s *scene) {
			s.domain.Reissue(s.own, "operator", pki.Validity{NotBefore: now.Add(-time.Hour), NotAfter: now.Add(-time.Minute)})
		}},
		"a certificate near its end": {"warn", "expires at", func(s *scene) {
			s.domain.Reissue(s.own, "operator", pki.Validity{NotBefore: now.Add(-9 * time.Hour), NotAfter: now.Add(time.Hour)})
		}},
		"a foreign certificate": {"fail", "add the issuer to its trust bundle", func(s *scene) {
			identitytest.New(s.t).Reissue(s.own, "operator", pki.ValidFor(time.Hour))
		}},
		"a foreign bundle":    {"fail", "check its trust bundle", func(s *scene) { identitytest.Trust(s.own, identitytest.New(s.t)) }},
		"an unknown identity": {"fail", "not in the access file", func(s *scene) { s.own = s.domain.Files("stranger") }},
		"the admin port":      {"fail", "not its --admin-listen", func(s *scene) { s.address = s.policy.AdminAddr().String() }},
		"another service's port": {"fail", "the server is " + identitytest.ID("egress"), func(s *scene) {
			s.address = s.serve("egress", s.domain.Files("egress"), accessFile, nil).Addr().String()
		}},
		"one replica down": {"fail", "start the service", func(s *scene) {
			port, err := child.ReservePort(0)
			s.check(err)
			s.t.Cleanup(port.Release)
			s.address += "," + port.Address()
		}},
		"one replica not ready": {"fail", "database: run the migration", func(s *scene) {
			s.address += "," + s.serve("policy", s.domain.Files("policy"), accessFile, fault.Invalid("run the migration")).Addr().String()
		}},
		"replicas with different access files": {"fail", "give them all one access file", func(s *scene) {
			s.address += "," + s.serve("policy", s.domain.Files("policy"), strings.Replace(accessFile, "alpha", "beta", 1), nil).Addr().String()
		}},
		"an access file that is not in force": {"fail", "deploy that file", func(s *scene) {
			s.args = []string{"--access-file", s.file(strings.Replace(accessFile, "alpha", "beta", 1))}
		}},
		"a broken part":    {"fail", "connection billing", func(s *scene) { s.problems = []string{"connection billing: mend it"} }},
		"a warning":        {"warn", "unsealed", func(s *scene) { s.warnings = []string{"audit log: it is unsealed"} }},
		"an older replica": {"warn", "would refuse an access file that has people", (*scene).addOlderReplica},
		"people, and an older replica": {"fail", "would refuse this access file", func(s *scene) {
			s.addOlderReplica()
			s.args = []string{"--access-file", s.file(accessFile + "people: [{group: sre, role: operator}]")}
		}},
		"people, and no console": {"warn", "none of its people can sign in", func(s *scene) {
			s.args = []string{"--offline", "--access-file", s.file(accessFile + "people: [{group: sre, role: operator}]")}
		}},
		"a faulty access file": {"fail", "is not a role", func(s *scene) {
			s.args = []string{"--offline", "--access-file", s.file(strings.Replace(accessFile, "role: policy", "role: root", 1))}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &scene{t: t, domain: identitytest.New(t)}
			s.own = s.domain.Files("operator")
			s.policy = s.serve("policy", s.domain.Files("policy"), accessFile, nil)
			s.address = s.policy.Addr().String()
			c.spoil(s)
			lines, ok := s.doctor()
			found := slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, c.status) && strings.Contains(line, c.text) })
			if !found || ok != (c.status != "fail") {
				t.Errorf("want %s with %q; success is %t after:\n%s", c.status, c.text, ok, strings.Join(lines, "\n"))
			}
		})
	}
}
