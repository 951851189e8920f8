package stackcmd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/dev/localstack"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/pki"
	"github.com/lumen/lumen/internal/platform/reload"
)

const maxAccessBytes = 16 << 20

func (s *pkiSettings) issueCommand() *cobra.Command {
	var entry access.Entry
	cmd := &cobra.Command{
		Use:   "issue NAME --role ROLE",
		Short: "Give a person, a worker or an optional service a certificate and an entry in the access file",
		Example: `  lumen pki issue admin --role operator
  lumen pki issue runner --role worker --workspaces support,billing
  lumen pki issue compliance --role auditor --workspaces '*'
  lumen pki issue gateway --role gateway --workspaces '*'   # in a folder from before it had one`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if s.Scope() != "" {
				entry.Workspaces = append(entry.Workspaces, s.Scope())
			}
			au, err := openAuthority(s.dir)
			if err != nil {
				return err
			}
			cert, err := au.addIdentity(args[0], entry, s.lifetime())
			if err != nil {
				return err
			}
			if entry.Role == access.Operator && len(entry.Workspaces) > 0 {
				s.Warnf("An operator reaches every workspace. Naming some makes them exist, and does not limit it.")
			}
			return s.report([]issued{cert}, func() {
				s.Printf("\nAdded to %s; the services need the new file.\n", au.path("access.yaml"))
				if entry.Role.IsService() {
					s.NextForOthers("see that every replica can read it", "doctor", "--access-file", au.path("access.yaml"))
				} else {
					s.NextForOthers("its owner makes a context, with any of --apis, --gateway and --console that run",
						au.contextCommand(cert.Name)...)
				}
			})
		},
	}
	cmd.Flags().StringVar((*string)(&entry.Role), "role", "", "operator, reviewer, auditor, worker, apis, gateway or console")
	cmd.Flags().StringSliceVar(&entry.Workspaces, "workspaces", nil, "the `names` of its workspaces; an auditor or a gateway may have '*'")
	cobra.CheckErr(cmd.MarkFlagRequired("role"))
	return cmd
}

func (au *authority) contextCommand(name string) []string {
	files := au.files(name)
	args := []string{
		"context", "set", name, "--cert", files.Cert, "--key", files.Key, "--bundle", files.Bundle,
		"--catalog", "HOST:7401", "--policy", "HOST:7402", "--egress", "HOST:7403", "--github", "HOST:7404",
	}
	if key, err := reload.Text(au.path(auditPublicKeyFile)); err == nil {
		args = append(args, "--audit-key", key)
	}
	return args
}

// addIdentity checks everything first, and grants access last.
func (au *authority) addIdentity(name string, entry access.Entry, lifetime time.Duration) (issued, error) {
	if !identityName.MatchString(name) {
		return issued{}, app.Usagef("%q is not a name; use up to 63 of a-z, 0-9, '_' and '-', starting with a letter or digit", name)
	}
	var hosts []string
	switch {
	case entry.Role.IsOptional():
		entry.ID, hosts = au.id("lumen/"+name), usualHosts(localstack.Service(entry.Role))
	case entry.Role == access.Worker:
		entry.ID = au.id("workers/" + name)
	case entry.Role.IsPerson():
		entry.ID = au.id("people/" + name)
	default:
		return issued{}, app.Usagef("--role must be operator, reviewer, auditor, worker, apis, gateway or console")
	}
	if err := checkEntry(entry); err != nil {
		return issued{}, app.Usagef("--workspaces: %s", err)
	}
	// Two runs at once would each write the access file without the other's entry.
	lock, err := os.Open(au.dir)
	if err != nil {
		return issued{}, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return issued{}, err
	}
	if _, err := os.Lstat(au.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return issued{}, app.Exit(app.ExitRefused, fmt.Errorf("%s exists; renew it with `lumen pki renew %s`, or change its role in access.yaml", au.path(name), name))
	}
	text, err := app.ReadFile(au.path("access.yaml"), maxAccessBytes)
	if err != nil {
		return issued{}, err
	}
	if text, err = withEntry(text, entry); err != nil {
		return issued{}, app.Usagef("%s: %s", au.path("access.yaml"), err)
	}
	cert, err := au.issue(issued{Name: name, ID: entry.ID, Hosts: hosts}, lifetime)
	if err == nil {
		err = pki.Replace(au.path("access.yaml"), text, 0o644)
	}
	if err != nil {
		return issued{}, errors.Join(err, os.RemoveAll(au.path(name)))
	}
	return cert, nil
}
