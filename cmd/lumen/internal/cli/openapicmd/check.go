package openapicmd

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/findingview"
	"github.com/lumen/lumen/internal/review/openapiproto"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/pkg/openapi"
)

// report is what check-openapi prints with --json.
type report struct {
	Digest         string               `json:"digest"`
	DocumentDigest string               `json:"document_digest"`
	Title          string               `json:"title"`
	Version        string               `json:"version"`
	Profile        openapi.Profile      `json:"profile"`
	Operations     []openapi.Operation  `json:"operations"`
	Skipped        []openapi.Skipped    `json:"skipped"`
	Findings       []*catalogv1.Finding `json:"findings"`
	Request        *request             `json:"request,omitzero"`
}

type request struct {
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
}

func checkCommand(a *app.App) *cobra.Command {
	var in inputs
	var operation, arguments string
	var allFindings bool
	cmd := &cobra.Command{
		Use:   "check-openapi --document FILE",
		Short: "Judge an OpenAPI document offline, or show one operation's request",
		Long: `Judge an OpenAPI document as an import would, with no service and no network.
With --operation, also check the arguments and show the request that they make.
Nothing is sent.`,
		Example: `  lumen check-openapi --document api.yaml --profile extended
  lumen check-openapi --document api.yaml --operation getPet --arguments '{"path":{"petId":7}}'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := app.Require(cmd, "it is the JSON or YAML file to check", "document"); err != nil {
				return err
			}
			if arguments != "" && operation == "" {
				return app.Usagef("--arguments needs --operation; run without either to list the operations")
			}
			v, err := judge(&in, operation, arguments)
			if err != nil {
				return err
			}
			return a.Print(v, func() {
				if v.Request != nil {
					printRequest(a, v.Request)
				} else {
					printReport(a, &in, v, allFindings)
				}
			})
		},
	}
	in.bind(cmd.Flags())
	cmd.Flags().StringVar(&operation, "operation", "", "the `ID` of the operation whose request to show")
	cmd.Flags().StringVar(&arguments, "arguments", "", "its arguments, as `JSON` with path, query, headers and body")
	cmd.Flags().BoolVar(&allFindings, "all-findings", false, "list every finding, not a few of each kind")
	return cmd
}

func judge(in *inputs, operation, arguments string) (*report, error) {
	text, err := in.read()
	if err != nil {
		return nil, err
	}
	m, err := openapi.Ingest(text, openapi.Options{Profile: openapi.Profile(in.profile), ServerURL: in.serverURL})
	if err != nil {
		return nil, openapiproto.Fault(err)
	}
	info := m.Info()
	v := &report{
		Digest: m.Digest().String(), DocumentDigest: digest.Bytes(text).String(), Title: info.Title, Version: info.Version, Profile: info.Profile,
		Operations: m.Operations(), Skipped: m.Skipped(),
		Findings: openapiproto.Advise(openapiproto.Findings(m, in.servers), m),
	}
	if operation != "" {
		r, err := m.Request(operation, []byte(arguments))
		if err != nil {
			return nil, openapiproto.Fault(err)
		}
		v.Request = &request{r.Method, r.URL, r.Header, string(r.Body)}
	}
	return v, nil
}

func printRequest(a *app.App, r *request) {
	a.Printf("%s %s\n", r.Method, r.URL)
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		a.Printf("%s: %s\n", name, r.Headers[name])
	}
	if r.Body != "" {
		a.Printf("\n%s\n", r.Body)
	}
}

func printReport(a *app.App, in *inputs, v *report, allFindings bool) {
	servers := map[string]bool{}
	rows := make([][]string, len(v.Operations))
	for i, op := range v.Operations {
		servers[op.Server], rows[i] = true, []string{op.ID, op.Method, op.Path, ""}
		if op.NeedsCredential {
			rows[i][3] = "needed"
		}
	}
	fields := []string{"title", v.Title, "version", v.Version, "digest", v.Digest, "document", v.DocumentDigest}
	for _, server := range slices.Sorted(maps.Keys(servers)) {
		fields = append(fields, "server", server)
	}
	a.Printf("The %s profile accepts the document.\n", string(v.Profile))
	a.Fields(fields...)
	a.Heading(fmt.Sprintf("Operations (%d, and %d skipped)", len(v.Operations), len(v.Skipped)))
	a.Table([]string{"ID", "METHOD", "PATH", "CREDENTIAL"}, rows)
	findingview.Print(a, v.Findings, allFindings)
	if path, err := filepath.Abs(in.document); err == nil && len(rows) > 0 {
		args := append([]string{"import-openapi", "--document", path, "--document-sha256", v.DocumentDigest, "--source-name", "NAME"}, in.args()...)
		if in.serverURL == "" && len(servers) == 1 && slices.ContainsFunc(v.Findings, concernsServer) {
			args = append(args, "--server-url", "URL")
		}
		a.NextForOthers("once it is reviewed, an operator imports it", args...)
	}
}

func concernsServer(f *catalogv1.Finding) bool {
	return f.GetCode() == "server-missing" || f.GetCode() == "server-refused"
}
