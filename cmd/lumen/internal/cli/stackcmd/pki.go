package stackcmd

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/dev/localstack"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/pki"
	"github.com/lumen/lumen/internal/review/proof"
)

const (
	day    = 24 * time.Hour
	caDays = 3650

	auditKeyFile       = "audit.key"
	auditPublicKeyFile = "audit.pub"
)

var dnsName = regexp.MustCompile(`^(\*\.)?([A-Za-z0-9_-]{1,63}\.)*[A-Za-z0-9_-]{1,63}$`)

// pkiSettings are the flags that the pki commands share.
type pkiSettings struct {
	*app.App
	dir  string
	days int
}

func (s *pkiSettings) lifetime() time.Duration { return time.Duration(s.days) * day }

func pkiCommand(a *app.App) *cobra.Command {
	s := &pkiSettings{App: a}
	cmd := &cobra.Command{
		Use:   "pki",
		Short: "Issue certificates, for those who have no CA",
		Long: `Keeps a CA and an access file in one folder. Each identity gets a folder of its
own there, with tls.crt, tls.key and ca.crt, which is all that it needs.`,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if s.days < 1 || s.days > caDays {
				return app.Usagef("--days must be from 1 to %d", caDays)
			}
			return nil
		},
	}
	cmd.PersistentFlags().StringVar(&s.dir, "dir", "lumen-pki", "the CA's `folder`")
	cmd.PersistentFlags().IntVar(&s.days, "days", 365, "how long the certificates last")
	cmd.AddCommand(s.initCommand(), s.issueCommand(), s.renewCommand())
	return cmd
}

func (s *pkiSettings) initCommand() *cobra.Command {
	var domain string
	var hosts []string
	cmd := &cobra.Command{
		Use:     "init --trust-domain DOMAIN",
		Short:   "Make a CA, the services' certificates, an access file and the audit log's key",
		Example: "  lumen pki init --trust-domain example.org --host lumen.example.org",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			certs, err := s.initialise(domain, hosts)
			if err != nil {
				return err
			}
			return s.report(certs, func() {
				s.Printf("\nKeep %s secret: it can sign any identity. Give every service %s.\n", filepath.Join(s.dir, "ca.key"), filepath.Join(s.dir, "access.yaml"))
				s.Printf("Give %s to policy alone, as --audit-key-file, and %s to auditors.\n",
					filepath.Join(s.dir, auditKeyFile), filepath.Join(s.dir, auditPublicKeyFile))
				s.NextForOthers("add the first person", "pki", "issue", "NAME", "--dir", s.dir, "--role", "operator")
			})
		},
	}
	cmd.Flags().StringVar(&domain, "trust-domain", "", "the `domain` of every SPIFFE ID, such as example.org")
	cmd.Flags().StringSliceVar(&hosts, "host", nil, "a further DNS `name` or address of the services, for curl and grpcurl (repeatable)")
	cobra.CheckErr(cmd.MarkFlagRequired("trust-domain"))
	return cmd
}

func (s *pkiSettings) initialise(domain string, hosts []string) ([]issued, error) {
	ca, err := pki.NewCA(domain, pki.ValidFor(caDays*day))
	if err != nil {
		return nil, app.Usagef("%s", err)
	}
	if ca.TrustDomain() == identity.DevTrustDomain {
		return nil, app.Usagef("%s is for lumen dev, and lets egress reach loopback; use a domain of your own", identity.DevTrustDomain)
	}
	for _, host := range hosts {
		if ip, err := netip.ParseAddr(host); (err != nil || ip.Zone() != "") && !dnsName.MatchString(host) {
			return nil, app.Usagef("--host %q is not a DNS name or an IP address; leave out any scheme and port", host)
		}
	}
	dir, err := filepath.Abs(s.dir)
	if err != nil {
		return nil, err
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, app.Exit(app.ExitRefused, fmt.Errorf("%s is not empty; `lumen pki renew` renews certificates, and a new CA needs a new --dir", dir))
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	certs, err := (&authority{dir: dir, ca: ca}).populate(hosts, s.lifetime())
	if err != nil {
		return nil, fmt.Errorf("%w; remove %s and try again", err, dir)
	}
	return certs, nil
}

// populate writes the CA last: without it, no other command takes the folder for whole.
func (au *authority) populate(hosts []string, lifetime time.Duration) ([]issued, error) {
	var certs []issued
	var document access.Document
	for _, service := range localstack.Services() {
		name := string(service)
		cert, err := au.issue(issued{Name: name, ID: au.id("lumen/" + name), Hosts: append(usualHosts(service), hosts...)}, lifetime)
		if err != nil {
			return nil, err
		}
		certs = append(certs, cert)
		document.Identities = append(document.Identities, service.Entry(cert.ID))
	}
	text, err := yaml.Dump(document)
	if err != nil {
		return nil, err
	}
	text = slices.Concat([]byte("# Who may use Lumen. `lumen pki issue` adds an entry; removing one takes its access away.\n"), text)
	if err := pki.Replace(au.path("access.yaml"), text, 0o644); err != nil {
		return nil, err
	}
	if err := au.writeAuditKey(); err != nil {
		return nil, err
	}
	return certs, au.ca.Write(au.path("ca.crt"), au.path("ca.key"))
}

func usualHosts(service localstack.Service) []string {
	return []string{string(service), service.Binary(), "localhost", "127.0.0.1"}
}

func (au *authority) writeAuditKey() error {
	secret, public, err := proof.AddKey(nil, au.ca.TrustDomain())
	if err != nil {
		return err
	}
	if err := pki.Replace(au.path(auditKeyFile), secret, 0o600); err != nil {
		return err
	}
	return pki.Replace(au.path(auditPublicKeyFile), []byte(public+"\n"), 0o644)
}

func (s *pkiSettings) renewCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "renew [NAME...]",
		Short: "Replace the keys and certificates of some identities, or of all",
		RunE: func(_ *cobra.Command, names []string) error {
			au, err := openAuthority(s.dir)
			if err == nil && len(names) == 0 {
				names, err = au.names()
			}
			if err != nil {
				return err
			}
			certs := make([]issued, len(names))
			for i, name := range names {
				if certs[i], err = au.read(name); err != nil {
					return err
				}
			}
			for i := range certs {
				if certs[i], err = au.issue(certs[i], s.lifetime()); err != nil {
					return err
				}
			}
			return s.report(certs, func() { s.Printf("\nServices and workers pick up new files without a restart.\n") })
		},
	}
}

func (s *pkiSettings) report(certs []issued, advice func()) error {
	return s.Print(map[string][]issued{"certificates": certs}, func() {
		var rows [][]string
		for _, c := range certs {
			rows = append(rows, []string{c.ID, c.NotAfter.Format(time.DateOnly), filepath.Join(s.dir, c.Name), strings.Join(c.Hosts, ",")})
		}
		s.Table([]string{"IDENTITY", "EXPIRES", "FOLDER", "HOSTS"}, rows)
		advice()
	})
}
