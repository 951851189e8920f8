package doctorcmd

import (
	"crypto/x509"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/identity"
)

func checkAccessFile(path string) (*access.File, []finding) {
	const subject = "access file"
	source, err := access.Load(path)
	if err != nil {
		return nil, []finding{fail(subject, "%v", cause(err))}
	}
	file := source.File()
	entries := file.Entries()
	has := func(role access.Role) bool {
		return slices.ContainsFunc(entries, func(e access.Entry) bool { return e.Role == role }) ||
			slices.ContainsFunc(file.People(), func(g access.Grant) bool { return g.Role == role })
	}
	counts := fmt.Sprintf("identities: %d, workspaces: %d", len(entries), len(file.Workspaces()))
	if n := len(file.People()); n > 0 {
		counts += fmt.Sprintf(", entries of people: %d", n)
	}
	findings := []finding{pass(subject, "%s, digest %s", counts, file.Digest())}
	if len(file.People()) > 0 && !has(access.Console) {
		findings = append(findings, warn(subject, "no identity has the role console, so none of its people can sign in; add one"))
	}
	for _, need := range []struct {
		role    access.Role
		without string
	}{
		{access.Policy, "policy cannot read the catalog"},
		{access.Egress, "no MCP or OpenAPI tool can be called"},
		{access.Operator, "nobody can import or suspend"},
		{access.Reviewer, "nobody can install or approve"},
	} {
		if !has(need.role) {
			findings = append(findings, warn(subject, "no identity has the role %s, so %s; add one", need.role, need.without))
		}
	}
	return file, findings
}

// cause drops an error's outermost label, which a finding's subject repeats.
func cause(err error) error {
	if wrapper, ok := err.(interface{ Unwrap() error }); ok {
		return wrapper.Unwrap()
	}
	return err
}

// checkIdentity returns no source if the files cannot be used at all.
func checkIdentity(files identity.Files, now time.Time) (*identity.Source, []finding) {
	source, err := identity.Load(files)
	if err != nil {
		return nil, []finding{fail("identity", "%v", err)}
	}
	leaf := source.Certificate().Leaf
	findings := []finding{pass("certificate", "%s, valid until %s", source.ID(), stamp(leaf.NotAfter))}
	if renewalDue(leaf, now) {
		findings[0] = warn("certificate", "%s expires at %s; renew %s", source.ID(), stamp(leaf.NotAfter), files.Cert)
	}
	if info, err := os.Stat(files.Key); err == nil && info.Mode().Perm()&0o004 != 0 {
		findings = append(findings, warn("key", "every user of this machine can read %s; run chmod o-r on it", files.Key))
	}
	return source, append(findings, checkBundle(source, files.Bundle, now))
}

func checkBundle(source *identity.Source, path string, now time.Time) finding {
	const subject = "trust bundle"
	authorities := source.Bundle().X509Authorities()
	last := slices.MaxFunc(authorities, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	if now.After(last.NotAfter) {
		return fail(subject, "the last authority in %s expired at %s; get the current bundle", path, stamp(last.NotAfter))
	}
	chain, err := x509.ParseCertificates(slices.Concat(source.Certificate().Certificate...))
	if err == nil {
		_, _, err = identity.Verify(chain, source.Bundle())
	}
	switch {
	case err != nil:
		return warn(subject, "%s does not verify this context's own certificate (%v); check that the certificate's file holds its intermediates, and that both are current", path, err)
	case renewalDue(last, now):
		return warn(subject, "the last authority in %s expires at %s; add its successor to every bundle", path, stamp(last.NotAfter))
	}
	return pass(subject, "authorities: %d, valid until %s", len(authorities), stamp(last.NotAfter))
}

// renewalDue reports whether a certificate is in the last fifth of its life
// and its last 30 days. Issuers that renew by themselves do so earlier.
func renewalDue(cert *x509.Certificate, now time.Time) bool {
	return cert.NotAfter.Sub(now) < min(cert.NotAfter.Sub(cert.NotBefore)/5, 30*24*time.Hour)
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
