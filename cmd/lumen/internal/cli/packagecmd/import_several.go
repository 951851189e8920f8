package packagecmd

import (
	"cmp"
	"context"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/cmd/lumen/internal/cli/render"
	"github.com/lumen/lumen/pkg/agentplugin"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
)

// importSeveral imports plugins of one archive, unless one of them would be refused.
// If the catalog fails on the way, the same command finishes what is left.
func importSeveral(ctx context.Context, a *app.App, plugins []inputs) error {
	for _, in := range plugins {
		if err := in.checkForImport(); err != nil {
			return inPlugin(in.root, err)
		}
	}
	err := plugins[0].withArchive(func(archive *agentplugin.Archive) error {
		for _, in := range plugins {
			if _, err := in.check(archive); err != nil {
				return inPlugin(in.root, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}

	var receipts []*catalogv1.Receipt
	for _, in := range plugins {
		response, failure := upload(ctx, a, &in)
		if failure != nil {
			err = inPlugin(in.root, failure)
			break
		}
		receipts = append(receipts, response.GetReceipt())
	}
	if len(receipts) == 0 {
		return err
	}
	return cmp.Or(a.Print(map[string][]*catalogv1.Receipt{"receipts": receipts}, func() {
		a.Printf("The catalog has %d of %s from the archive %s:\n\n", len(receipts), count(len(plugins), "plugin"), plugins[0].archiveDigest)
		printReceipts(a, receipts)
		if err != nil {
			a.Warnf("Run the same command again to import the rest.")
		}
	}), err)
}

func printReceipts(a *app.App, receipts []*catalogv1.Receipt) {
	var rows [][]string
	var usable []string
	for _, r := range receipts {
		outcome := "unchanged"
		if r.GetCreated() {
			outcome = "imported"
		}
		rows = append(rows, []string{
			r.GetExtension(), outcome, render.Enum(r.GetStatus()), render.Number(r.GetSkillCount()),
			render.Number(r.GetServerCount()), render.Number(r.GetToolCount()), r.GetVersionDigest(),
		})
		if r.GetStatus() == catalogv1.VersionStatus_VERSION_STATUS_REVIEWABLE {
			usable = append(usable, r.GetVersionDigest())
		}
	}
	a.Table([]string{"EXTENSION", "OUTCOME", "STATUS", "SKILLS", "SERVERS", "TOOLS", "VERSION"}, rows)
	if len(usable) > 0 {
		a.Next("put them in a fleet file for reviewers to plan and apply; --tool picks their tools",
			append(append([]string{"fleet", "add", "fleet.yaml"}, usable...), "--workspaces", cmp.Or(a.Scope(), "WORKSPACES"))...)
	}
}
