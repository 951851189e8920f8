// Package contextcmd holds the commands that say who you are and where Lumen is.
package contextcmd

import (
	"cmp"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/review/proof"
)

// Commands returns the package's top-level commands.
func Commands(a *app.App) []*cobra.Command {
	group := &cobra.Command{
		Use:   "context",
		Short: "Choose the certificate and the deployment to use",
		Long: `A context names a certificate, the addresses of the services and a default
workspace. Contexts are kept in $LUMEN_CONFIG, else in lumen/contexts.yaml in your
configuration folder. --context and $LUMEN_CONTEXT choose one for a single command.`,
	}
	group.AddCommand(list(a), use(a), set(a), remove(a))
	return []*cobra.Command{group, whoami(a)}
}

// Complete offers the contexts' names to a shell.
func Complete(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	config, _, err := load()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return config.Names(), cobra.ShellCompDirectiveNoFileComp
}

func load() (*app.Config, string, error) {
	path, err := app.ConfigPath()
	if err != nil {
		return nil, "", err
	}
	config, err := app.LoadConfig(path)
	return config, path, err
}

// edit changes the contexts file and reports the change.
func edit(a *app.App, name, done string, change func(*app.Config) error) error {
	config, path, err := load()
	if err != nil {
		return err
	}
	if err := change(config); err != nil {
		return err
	}
	if err := config.Save(path); err != nil {
		return err
	}
	return a.Print(map[string]string{"context": name, "current": config.Current, "file": path}, func() {
		a.Printf("%s context %s in %s.\n", done, name, path)
	})
}

func list(a *app.App) *cobra.Command {
	type entry struct {
		app.Context
		Current bool `json:"current"`
	}
	return &cobra.Command{
		Use:   "list",
		Short: "List the contexts, with a star by the one in use",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			config, path, err := load()
			if err != nil {
				return err
			}
			var entries []entry
			for _, name := range config.Names() {
				c := config.Contexts[name]
				c.Name = name
				entries = append(entries, entry{c, name == a.ContextName(config)})
			}
			return app.Listing[entry]{
				Key: "contexts", Items: entries,
				None:    path + " has no contexts. Start a local stack with `lumen dev`, or add one with `lumen context set`.",
				Headers: []string{"", "NAME", "WORKSPACE", "POLICY", "CERTIFICATE"},
				Row: func(e entry) []string {
					mark := " "
					if e.Current {
						mark = "*"
					}
					return []string{mark, e.Name, e.Workspace, e.Policy.Address, e.Cert}
				},
			}.Print(a)
		},
	}
}

func use(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:               "use NAME",
		Short:             "Make a context the current one",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: Complete,
		RunE: func(_ *cobra.Command, args []string) error {
			if other := os.Getenv("LUMEN_CONTEXT"); other != "" && other != args[0] {
				a.Warnf("warning: LUMEN_CONTEXT is %s, and wins in this shell until you unset it", other)
			}
			return edit(a, args[0], "Chose", func(config *app.Config) error {
				_, err := config.Named(args[0])
				config.Current = args[0]
				return err
			})
		},
	}
}

func remove(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:               "delete NAME",
		Short:             "Forget a context; its certificate and key stay on disk",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: Complete,
		RunE: func(_ *cobra.Command, args []string) error {
			return edit(a, args[0], "Deleted", func(config *app.Config) error {
				_, err := config.Named(args[0])
				delete(config.Contexts, args[0])
				if config.Current == args[0] {
					config.Current = ""
				}
				return err
			})
		},
	}
}

// settings returns the fields of a context by the flags that set them.
func settings(c *app.Context) map[string]*string {
	fields := map[string]*string{
		"cert": &c.Cert, "key": &c.Key, "bundle": &c.Bundle, "workspace": &c.Workspace, "audit-key": &c.AuditKey,
	}
	for _, service := range app.Services() {
		fields[service], fields[service+"-id"] = &c.Endpoint(service).Address, &c.Endpoint(service).ID
	}
	return fields
}

func set(a *app.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Add a context, or change some of its settings",
		Long: `Adds a context, or changes only the settings that you pass. --workspace sets its
default workspace. The first context becomes the current one.`,
		Example: `  lumen context set prod --cert me.crt --key me.key --bundle ca.crt \
    --catalog catalog.lumen.internal:7401 --policy policy.lumen.internal:7402 -w payments`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: Complete,
		RunE: func(cmd *cobra.Command, args []string) error {
			name := args[0]
			if name == "" || !utf8.ValidString(name) {
				return app.Usagef("the context's name is empty or not valid UTF-8; give one such as prod")
			}
			err := edit(a, name, "Saved", func(config *app.Config) error {
				c, known := config.Contexts[name]
				if !known {
					if err := app.Require(cmd, "a new context is known by its certificate", "cert", "key", "bundle"); err != nil {
						return err
					}
				}
				if err := apply(cmd, &c); err != nil {
					return err
				}
				config.Contexts[name], config.Current = c, cmp.Or(config.Current, name)
				return nil
			})
			if err == nil {
				a.NextForOthers("try it", "--context", name, "whoami")
			}
			return err
		},
	}
	cmd.Flags().String("cert", "", "the PEM `file` of your certificate")
	cmd.Flags().String("key", "", "the PEM `file` of its private key")
	cmd.Flags().String("bundle", "", "the PEM `file` of the authorities that sign the services' certificates")
	cmd.Flags().String("audit-key", "", "the public `key` under which lumen audit verify checks the log")
	for _, service := range app.Services() {
		cmd.Flags().String(service, "", "the "+service+" service's `host:port`, or several with commas")
		cmd.Flags().String(service+"-id", "", "its SPIFFE `ID`, if not spiffe://<your trust domain>/lumen/"+service)
	}
	return cmd
}

func apply(cmd *cobra.Command, c *app.Context) error {
	for name, field := range settings(c) {
		flag := cmd.Flag(name)
		if !flag.Changed {
			continue
		}
		*field = flag.Value.String()
		switch {
		case field == &c.Cert || field == &c.Key || field == &c.Bundle:
			_, err := os.Stat(*field)
			if err == nil {
				*field, err = filepath.Abs(*field)
			}
			if err != nil {
				return app.Usagef("--%s: %v", name, err)
			}
		case !utf8.ValidString(*field):
			return app.Usagef("--%s is not valid UTF-8; check the encoding of your terminal", name)
		case field == &c.AuditKey && *field != "":
			if _, err := proof.ParsePublicKey(*field); err != nil {
				return app.Usagef("--audit-key: %v", err)
			}
		}
	}
	return nil
}
