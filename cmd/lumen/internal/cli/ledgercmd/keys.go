package ledgercmd

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/review/proof"
)

// maxNoteFileBytes bounds a key file or a checkpoint.
const maxNoteFileBytes = 64 << 10

// contextKey returns the context's audit key, or the zero key if it has none.
func contextKey(a *app.App) (proof.Key, error) {
	chosen, err := a.Context()
	if err != nil || chosen.AuditKey == "" {
		return proof.Key{}, err
	}
	key, err := proof.ParsePublicKey(chosen.AuditKey)
	if err != nil {
		return key, app.Usagef("the audit_key of context %q: %v", chosen.Name, err)
	}
	return key, nil
}

func printPublicKey(a *app.App, key string, human func()) error {
	return a.Print(map[string]string{"public_key": key}, human)
}

func newKey(a *app.App) *cobra.Command {
	var name string
	var rotate bool
	cmd := &cobra.Command{
		Use:   "new-key FILE",
		Short: "Make or rotate the key that seals the audit log",
		Long: `Writes a key file for policy's --audit-key-file, and prints its public key. With --rotate
it puts the new key above those in the file: policy needs the old one once more, to
sign the handover.`,
		Example: "  lumen audit new-key audit.key --name example.org\n  lumen audit new-key audit.key --rotate",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, mode := args[0], fs.FileMode(0o600)
			var existing []byte
			switch info, err := os.Stat(path); {
			case rotate:
				ring, file, err := readKeyring(path)
				if err != nil {
					return err
				}
				if existing, mode = file, info.Mode().Perm(); !cmd.Flag("name").Changed {
					name = ring[0].Name()
				}
				if path, err = filepath.EvalSymlinks(path); err != nil {
					return err
				}
			case !errors.Is(err, fs.ErrNotExist):
				return app.Usagef("%s exists; pass --rotate to add a key to it", path)
			}
			file, public, err := proof.AddKey(existing, name)
			if err != nil {
				return app.Usagef("--name: %v", err)
			}
			if err := app.WriteFile(path, file, mode); err != nil {
				return err
			}
			return printPublicKey(a, public, func() {
				a.Printf("Wrote %s. Give it to every replica of policy, as --audit-key-file, and to nobody else.\n", args[0])
				a.Fields("Public key", public)
				a.NextForOthers("each auditor trusts it", "context", "set", "NAME", "--audit-key", public)
			})
		},
	}
	cmd.Flags().StringVar(&name, "name", "lumen", "the key's name, such as your trust domain")
	cmd.Flags().BoolVar(&rotate, "rotate", false, "add a key to an existing file")
	return cmd
}

func readKeyring(path string) (proof.Keyring, []byte, error) {
	file, err := app.ReadFile(path, maxNoteFileBytes)
	if err != nil {
		return nil, nil, err
	}
	ring, err := proof.ParseKeyring(file)
	if err != nil {
		return nil, nil, app.Usagef("%s: %v", path, err)
	}
	return ring, file, nil
}

func publicKey(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "public-key FILE",
		Short: "Print the public half of the key that a key file seals with",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			ring, _, err := readKeyring(args[0])
			if err != nil {
				return err
			}
			return printPublicKey(a, ring[0].String(), func() { a.Printf("%s\n", ring[0].String()) })
		},
	}
}
