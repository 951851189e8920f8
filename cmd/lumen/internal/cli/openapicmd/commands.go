// Package openapicmd holds the commands that check and import OpenAPI documents.
package openapicmd

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/review/openapiproto"
	"github.com/lumen/lumen/pkg/openapi"
)

// Commands returns the package's top-level commands.
func Commands(a *app.App) []*cobra.Command {
	return []*cobra.Command{checkCommand(a), importCommand(a)}
}

// inputs are the flags that say which document is read, and how.
type inputs struct {
	document, profile, serverURL string
	servers                      openapiproto.Servers
}

func (in *inputs) bind(fs *pflag.FlagSet) {
	fs.StringVar(&in.document, "document", "", "the OpenAPI 2.0 or 3.x `file`, in JSON or YAML")
	fs.StringVar(&in.profile, "profile", string(openapi.Bounded), "bounded rejects what it does not support; extended reads more, and skips the rest")
	fs.StringVar(&in.serverURL, "server-url", "", "the API's base `URL`, in place of the document's")
	fs.BoolVar(&in.servers.Private, "private-servers", false, "keep the operations at private hosts, for a connection with networks")
}

func (in *inputs) read() ([]byte, error) {
	if p := openapi.Profile(in.profile); p != openapi.Bounded && p != openapi.Extended {
		return nil, app.Usagef("there is no profile %q; use --profile bounded or --profile extended", in.profile)
	}
	if strings.Contains(in.document, "://") {
		return nil, app.Usagef("--document is a URL, and Lumen fetches nothing; download it, review it and give the local file")
	}
	return app.ReadFile(in.document, openapi.MaxDocumentBytes)
}

// args repeats the flags that are not at their defaults, for a next command.
func (in *inputs) args() (args []string) {
	if in.profile != string(openapi.Bounded) {
		args = append(args, "--profile", in.profile)
	}
	if in.serverURL != "" {
		args = append(args, "--server-url", in.serverURL)
	}
	if in.servers.Private {
		args = append(args, "--private-servers")
	}
	return args
}
