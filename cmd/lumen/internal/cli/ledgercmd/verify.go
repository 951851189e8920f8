package ledgercmd

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/platform/printable"
	"github.com/lumen/lumen/internal/review"
	"github.com/lumen/lumen/internal/review/proof"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

func sealService(a *app.App) policyv1.SealServiceClient {
	return policyv1.NewSealServiceClient(a.Conn(app.Policy))
}

func checkpoint(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "checkpoint",
		Short: "Print the log's signed checkpoint, to be kept elsewhere",
		Long: `Prints what the log adds up to now, signed by policy. Only a checkpoint that is kept
outside the database can later show that the log's end was cut off.`,
		Example: "  lumen audit checkpoint > 2030-01-31.checkpoint",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			key, err := contextKey(a)
			if err != nil {
				return err
			}
			reply, err := sealService(a).GetCheckpoint(cmd.Context(), &policyv1.GetCheckpointRequest{})
			if err != nil {
				return err
			}
			if key.String() != "" {
				if _, err := proof.CheckSeal(reply.GetSeal(), key); err != nil {
					return err
				}
			}
			signed := reply.GetSeal().GetCheckpoint()
			return a.Print(map[string]string{"checkpoint": signed}, func() { fmt.Fprint(a.Out, printable.Block(signed)) })
		},
	}
}

// readLog passes on the parts of an export as they arrive.
func readLog(ctx context.Context, a *app.App, begin func(*policyv1.ExportHeader) error, each func(*policyv1.Leaf) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := sealService(a).ExportLog(ctx, &policyv1.ExportLogRequest{})
	if err != nil {
		return err
	}
	part, err := stream.Recv()
	if err == nil {
		err = begin(part.GetHeader())
	}
	leaves := func(part *policyv1.ExportLogResponse) error {
		for _, leaf := range part.GetLeaves() {
			if err := each(leaf); err != nil {
				return err
			}
		}
		return nil
	}
	if err == nil {
		err = leaves(part)
	}
	if err != nil {
		return err
	}
	return app.Drain(stream, leaves)
}

func export(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:     "export",
		Short:   "Print the whole sealed log, with all that verifying it offline takes",
		Example: "  lumen audit export > audit.export\n  lumen audit verify --export audit.export",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return readLog(cmd.Context(), a,
				func(header *policyv1.ExportHeader) error { return a.PrintJSONLine(header) },
				func(leaf *policyv1.Leaf) error { return a.PrintJSONLine(leaf) })
		},
	}
}

func verify(a *app.App) *cobra.Command {
	var checkpointFiles []string
	var exportFile, keyText string
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Recompute the sealed log here, and name the first bad place",
		Long: `Recomputes every event's hash and the tree above them, and checks the signatures under the
context's audit key. Each erased or missing event must be accounted for by a sealed one.
It exits with 1 on a fault. Without --checkpoint it cannot tell that the end was cut off.`,
		Example: "  lumen audit verify --checkpoint 2030-01-31.checkpoint\n  lumen audit verify --export audit.export --audit-key \"$(cat audit.pub)\"",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			key, err := trustedKey(a, keyText)
			if err != nil {
				return err
			}
			kept, err := readCheckpoints(checkpointFiles)
			if err != nil {
				return err
			}
			var report *proof.Report
			if cmd.Flag("export").Changed {
				report, err = verifyFile(a, exportFile, key, kept)
			} else {
				report, err = verifyLive(cmd.Context(), a, key, kept)
			}
			if found, ok := errors.AsType[*proof.Fault](err); ok {
				return errors.Join(a.Print(verification{Fault: found}, func() {}), fmt.Errorf("the audit log does not verify: %w", found))
			}
			if err != nil {
				return err
			}
			return a.Print(verification{Verified: true, Report: report}, func() { printReport(a, report, checkpointFiles) })
		},
	}
	cmd.Flags().StringArrayVar(&checkpointFiles, "checkpoint", nil, "a `file` that \"lumen audit checkpoint\" wrote earlier (repeatable)")
	cmd.Flags().StringVar(&exportFile, "export", "", "verify this `file` from \"lumen audit export\", or - for standard input, and call no service")
	cmd.Flags().StringVar(&keyText, "audit-key", "", "the public `key` to trust (default: the context's)")
	return cmd
}

type verification struct {
	Verified bool          `json:"verified"`
	Report   *proof.Report `json:"report,omitzero"`
	Fault    *proof.Fault  `json:"fault,omitzero"`
}

// trustedKey never asks policy for its key, which would prove nothing.
func trustedKey(a *app.App, given string) (proof.Key, error) {
	if given != "" {
		key, err := proof.ParsePublicKey(given)
		if err != nil {
			return key, app.Usagef("--audit-key: %v", err)
		}
		return key, nil
	}
	key, err := contextKey(a)
	if err == nil && key.String() == "" {
		err = app.Usagef("verifying takes the log's public key; pass --audit-key, or keep it with `lumen context set NAME --audit-key KEY`")
	}
	return key, err
}

func readCheckpoints(paths []string) ([]string, error) {
	kept := make([]string, len(paths))
	for i, path := range paths {
		file, err := app.ReadFile(path, maxNoteFileBytes)
		if err != nil {
			return nil, err
		}
		if kept[i], err = proof.ReadCheckpoint(file); err != nil {
			return nil, app.Usagef("%s: %v", path, err)
		}
	}
	return kept, nil
}

func verifyLive(ctx context.Context, a *app.App, key proof.Key, kept []string) (*proof.Report, error) {
	var v *proof.Verifier
	err := readLog(ctx, a, func(header *policyv1.ExportHeader) (err error) {
		v, err = proof.NewVerifier(header, key, kept)
		return err
	}, func(leaf *policyv1.Leaf) error { return v.Add(leaf) })
	if err != nil {
		return nil, err
	}
	return v.End()
}

func verifyFile(a *app.App, path string, key proof.Key, kept []string) (*proof.Report, error) {
	from := a.In
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	}
	report, err := proof.VerifyExport(from, key, kept)
	if _, found := errors.AsType[*proof.Fault](err); err != nil && !found {
		return nil, app.Usagef("%s: %v", path, err)
	}
	return report, err
}

func printReport(a *app.App, r *proof.Report, checkpointFiles []string) {
	a.Printf("%s %s, as sealed.\n", a.Paint(app.Good, "Verified:"), review.Count(r.Size, "event"))
	fields := []string{"Origin", r.Origin, "Root", r.Root, "Signed by", r.Key}
	if r.Erased > 0 {
		fields = append(fields, "Erased", review.Count(r.Erased, "event")+"; lumen audit --action data.erased says by whom")
	}
	if r.Pruned > 0 {
		fields = append(fields, "Pruned", review.Count(r.Pruned, "event")+" from before "+review.Time(timestamppb.New(r.PrunedBefore)),
			"Whole since", review.Time(timestamppb.New(r.WholeSince)))
	}
	if r.Unsealed > 0 {
		fields = append(fields, "Not sealed yet", review.Count(r.Unsealed, "newer event"))
	}
	for _, restore := range r.Restores {
		fields = append(fields, "Restored", fmt.Sprintf("%s, as event %d: %s",
			review.By(restore.Actor, timestamppb.New(restore.Time)), restore.EventID, restore.Note))
	}
	for i, kept := range r.Checkpoints {
		outcome := "its " + review.Count(kept.Size, "event") + " are the start of this log"
		if kept.Lost > 0 {
			outcome = fmt.Sprintf("a restore lost %d of its %d events, so the rest cannot be compared with it; give an older one too", kept.Lost, kept.Size)
		}
		fields = append(fields, "Checkpoint", checkpointFiles[i]+": "+outcome)
	}
	a.Fields(fields...)
	if len(r.Checkpoints) == 0 {
		a.Printf("Only a checkpoint that was kept elsewhere shows that the end was not cut off; pass --checkpoint.\n")
	}
}
