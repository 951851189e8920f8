package stack

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/review/proof"
	"github.com/lumen/lumen/test/harness"
)

func (u *user) pki(name string) string { return filepath.Join(u.home, "lumen-pki", name) }

func (u *user) identityFlags(name string) []string {
	return []string{"--cert", u.pki(name + "/tls.crt"), "--key", u.pki(name + "/tls.key"), "--bundle", u.pki(name + "/ca.crt")}
}

func TestPKIFilesRunAServiceAndLetPeopleIn(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.want(0, "spiffe://example.org/lumen/catalog", "pki", "init", "--trust-domain", "example.org", "--host", "lumen.example.org")
	s := harness.Start(t, harness.Options{
		Services: []harness.Service{harness.Catalog},
		Flags:    map[harness.Service][]string{harness.Catalog: append(u.identityFlags("catalog"), "--access-file", u.pki("access.yaml"))},
	})

	u.want(0, "spiffe://example.org/people/first", "pki", "issue", "first", "--role", "reviewer", "--workspaces", "support")
	u.want(0, "", slices.Concat([]string{"context", "set", "first", "--catalog", s.Peer(harness.Catalog).Address}, u.identityFlags("first"))...)
	list := []string{"--context", "first", "catalog", "list", "-w"}
	harness.Eventually(t, "the catalog to let the reviewer in", func() bool { return u.command(append(list, "support")...).Run() == nil })
	u.want(3, "WORKSPACE_DENIED", append(list, "billing")...)

	t.Log("renewal changes the keys and the expiry, and nothing else")
	load := func() tls.Certificate {
		return must(tls.LoadX509KeyPair(u.pki("catalog/tls.crt"), u.pki("catalog/tls.key")))
	}
	before := load().Leaf
	must(0, os.Remove(u.pki("first/tls.key"))) // as once its owner has it
	u.want(0, "people/first", "pki", "renew", "--days", "7")
	after := load().Leaf
	if slices.Equal(before.RawSubjectPublicKeyInfo, after.RawSubjectPublicKeyInfo) || time.Until(after.NotAfter).Round(time.Hour) != 7*24*time.Hour ||
		after.URIs[0].String() != before.URIs[0].String() || after.VerifyHostname("lumen.example.org") != nil || after.VerifyHostname("127.0.0.1") != nil {
		t.Errorf("renewed as %v %v %v until %s", after.URIs, after.DNSNames, after.IPAddresses, after.NotAfter)
	}
	u.want(0, "", append(list, "support")...)
}

func TestPKIRefusalsChangeNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.want(2, "holds no CA", "pki", "issue", "first", "--role", "operator")
	u.want(2, "use a domain of your own", "pki", "init", "--trust-domain", "dev.lumen.invalid")
	u.want(2, "trust domain", "pki", "init", "--trust-domain", "Example Org")
	u.want(2, "leave out any scheme and port", "pki", "init", "--trust-domain", "example.org", "--host", "lumen.example.org:7401")
	u.want(0, "", "pki", "init", "--trust-domain", "example.org")
	u.want(0, "", "pki", "init", "--trust-domain", "example.org", "--dir", "other")
	must(0, os.Rename(filepath.Join(u.home, "other", "policy"), u.pki("stranger")))

	snapshot := func() string {
		var all strings.Builder
		for _, file := range slices.Concat(must(filepath.Glob(u.pki("*.*"))), must(filepath.Glob(u.pki("*/*")))) {
			fmt.Fprintf(&all, "%s %s", file, must(os.ReadFile(file)))
		}
		return all.String()
	}
	before := snapshot()
	u.want(5, "is not empty", "pki", "init", "--trust-domain", "example.org")
	u.want(5, "exists", "pki", "issue", "policy", "--role", "operator")
	u.want(2, "is not a name", "pki", "issue", "../first", "--role", "operator")
	u.want(2, "--role must be", "pki", "issue", "first", "--role", "egress")
	u.want(2, "needs workspaces", "pki", "issue", "first", "--role", "worker")
	u.want(2, "only an auditor", "pki", "issue", "first", "--role", "reviewer", "--workspaces", "*")
	u.want(2, "--days must be", "pki", "renew", "--days", "0")
	u.want(4, `no certificate for "nobody"`, "pki", "renew", "policy", "nobody")
	u.want(1, "was not issued by this CA", "pki", "renew")
	if snapshot() != before {
		t.Error("the folder changed")
	}
}

func TestPKIGivesAnAuditKeyAndAddsAService(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.want(0, "audit.key", "pki", "init", "--trust-domain", "example.org")
	public := must(proof.PublicKey(must(os.ReadFile(u.pki("audit.key")))))
	if mode := must(os.Stat(u.pki("audit.key"))).Mode(); mode != 0o600 {
		t.Errorf("audit.key has the mode %s", mode)
	}
	u.want(0, public, "pki", "issue", "compliance", "--role", "auditor", "--workspaces", "*")
	set := append([]string{"context", "set", "compliance"}, u.identityFlags("compliance")...)
	u.want(2, "--audit-key", append(set, "--audit-key", u.pki("audit.pub"))...)
	u.want(0, "", append(set, "--audit-key", public)...)

	u.want(2, "needs workspaces", "pki", "issue", "gateway-eu", "--role", "gateway")
	u.want(0, "doctor", "pki", "issue", "gateway-eu", "--role", "gateway", "--workspaces", "support")
	gateway, _ := must(access.Parse(must(os.ReadFile(u.pki("access.yaml"))))).Lookup("spiffe://example.org/lumen/gateway-eu")
	if gateway.Role != access.Gateway || !slices.Equal(gateway.Workspaces(), []string{"support"}) {
		t.Errorf("it is listed as %+v", gateway)
	}
}

func TestPKISaysThatWorkspacesDoNotLimitAnOperator(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.want(0, "", "pki", "init", "--trust-domain", "example.org")
	u.want(0, "reaches every workspace", "pki", "issue", "first", "--role", "operator", "--workspaces", "support")
}

func TestPKIIssuesThatOverlapAreAllListed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.want(0, "", "pki", "init", "--trust-domain", "example.org")
	var runs sync.WaitGroup
	for i := range 12 {
		runs.Go(func() {
			if out, err := u.command("pki", "issue", fmt.Sprint("runner-", i), "--role", "worker", "-w", "support").CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	runs.Wait()
	if entries := must(access.Parse(must(os.ReadFile(u.pki("access.yaml"))))).Entries(); len(entries) != 7+12 {
		t.Errorf("the access file lists %v", entries)
	}
}
