package openapicmd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/platform/backoff"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

func importCommand(a *app.App) *cobra.Command {
	var in inputs
	header := &catalogv1.OpenAPIHeader{Source: &catalogv1.Source{}}
	cmd := &cobra.Command{
		Use:   "import-openapi --document FILE --document-sha256 DIGEST --source-name NAME",
		Short: "Import a reviewed OpenAPI document into the catalog",
		Long: `Import a reviewed OpenAPI document as one immutable version, with a tool for
each operation. The path is absolute, and the catalog checks the digest itself.
With --workspace, only that workspace sees the version. Importing the same
inputs again changes nothing.`,
		Example: `  lumen import-openapi --document /srv/review/pokeapi.yaml --document-sha256 sha256:HEX --source-name pokeapi`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := app.Require(cmd, "lumen check-openapi prints the whole command", "document", "document-sha256", "source-name"); err != nil {
				return err
			}
			if !filepath.IsAbs(in.document) {
				return app.Usagef("--document must be the absolute path of a local file; Lumen never fetches one")
			}
			if _, err := digest.Parse(header.GetDocumentDigest()); err != nil {
				return app.Usagef("--document-sha256 is not valid: %v", err)
			}
			text, err := in.read()
			if err != nil {
				return err
			}
			header.Profile, header.ServerUrl, header.Source.Workspace = in.profile, in.serverURL, a.Scope()
			header.PrivateServers = in.servers.Private
			response, err := uploadInTurn(cmd.Context(), a, header, text)
			if err != nil {
				return err
			}
			return a.Print(response, func() { printReceipt(a, response.GetReceipt()) })
		},
	}
	in.bind(cmd.Flags())
	cmd.Flags().StringVar(&header.DocumentDigest, "document-sha256", "", "the file's `digest`, as sha256:HEX")
	cmd.Flags().StringVar(&header.Source.Name, "source-name", "", "the extension's `name` in Lumen")
	cmd.Flags().StringVar(&header.Source.Revision, "source-revision", "", "the `commit` or tag that was reviewed")
	return cmd
}

// busyPatience is how long an import waits for the catalog to have room.
const busyPatience = 2 * time.Minute

func uploadInTurn(
	ctx context.Context, a *app.App, header *catalogv1.OpenAPIHeader, text []byte,
) (*catalogv1.ImportOpenAPIResponse, error) {
	for giveUp := time.Now().Add(busyPatience); ; {
		response, err := upload(ctx, a, header, text)
		if fault.ReasonOf(err) != corev1.Reason_REASON_BUSY || time.Now().After(giveUp) {
			return response, err
		}
		wait, unstated := time.ParseDuration(fault.From(err).Metadata[fault.RetryAfter])
		if unstated != nil {
			return nil, err
		}
		a.Warnf("The catalog is busy; trying again in %s.", wait)
		if !backoff.Sleep(ctx, wait) {
			return nil, err
		}
	}
}

func upload(ctx context.Context, a *app.App, header *catalogv1.OpenAPIHeader, text []byte) (*catalogv1.ImportOpenAPIResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := a.Catalog().ImportOpenAPI(ctx)
	if err != nil {
		return nil, err
	}
	if err = stream.Send(&catalogv1.ImportOpenAPIRequest{Part: &catalogv1.ImportOpenAPIRequest_Header{Header: header}}); err == nil {
		err = a.Upload("document", bytes.NewReader(text), int64(len(text)), func(chunk []byte) error {
			return stream.Send(&catalogv1.ImportOpenAPIRequest{Part: &catalogv1.ImportOpenAPIRequest_DocumentChunk{DocumentChunk: chunk}})
		})
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return stream.CloseAndRecv()
}

func printReceipt(a *app.App, r *catalogv1.Receipt) {
	if r.GetCreated() {
		a.Printf("Imported %s.\n", r.GetExtension())
	} else {
		a.Printf("The catalog already holds this version of %s; it is unchanged.\n", r.GetExtension())
	}
	status, seenBy := "reviewable", "every workspace"
	if r.GetStatus() != catalogv1.VersionStatus_VERSION_STATUS_REVIEWABLE {
		status = "quarantined (no operation can be called, so it cannot be installed; its findings say why)"
	}
	if a.Scope() != "" {
		seenBy = "workspace " + a.Scope()
	}
	var findings []string
	for _, code := range slices.Sorted(maps.Keys(r.GetFindingCounts())) {
		findings = append(findings, fmt.Sprintf("%d %s", r.GetFindingCounts()[code], code))
	}
	a.Fields("version", r.GetVersionDigest(), "status", status, "document", r.GetArchiveDigest(), "imported for", seenBy,
		"tools", strconv.Itoa(int(r.GetToolCount())), "findings", strings.Join(findings, ", "))
	a.NextForOthers("a reviewer inspects it", a.InScope("catalog", "show", r.GetVersionDigest())...)
}
