package web

import (
	"slices"
	"strconv"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const textsPerPage = 20

// seen is what a page showed of an installation. Its form carries it, so that a
// command is bound to it, and a refusal can say what has changed since.
type seen struct {
	InstallationVersion       int64
	VersionDigest, DiffDigest string
	Enabled                   []string
}

var errStalePage = fault.New(corev1.Reason_REASON_STALE_INSTALLATION_VERSION,
	"the extension changed while you were reading, so nothing was done. This page shows it as it is now")

func (r *request) seen() (seen, error) {
	n, err := strconv.ParseInt(r.Form("installation_version"), 10, 64)
	if err != nil {
		return seen{}, fault.Invalid("the form does not say what was reviewed; open the page again")
	}
	return seen{n, r.Form("version_digest"), r.Form("diff_digest"), r.form["enabled"]}, nil
}

// changedSince says how now differs from what the refused form had seen.
func (r *request) changedSince(now seen) []string {
	was, err := r.seen()
	switch {
	case err != nil || was.InstallationVersion == now.InstallationVersion:
		return nil
	case was.VersionDigest == "" && now.VersionDigest != "":
		return []string{"Version " + review.Short(now.VersionDigest) + " was installed."}
	case was.VersionDigest != "" && now.VersionDigest == "":
		return []string{"The extension was uninstalled."}
	case was.VersionDigest != now.VersionDigest:
		return []string{"Version " + review.Short(was.VersionDigest) + " was replaced by " + review.Short(now.VersionDigest) + "."}
	}
	changes := append(lacking(was.Enabled, now.Enabled, " was enabled."), lacking(now.Enabled, was.Enabled, " was disabled.")...)
	if len(changes) == 0 {
		return []string{"A tool's terms changed, or a change was made and undone. The audit log has each step."}
	}
	return changes
}

// lacking returns a sentence for each of ids that is not among others.
func lacking(others, ids []string, predicate string) (sentences []string) {
	others = slices.Sorted(slices.Values(others))
	for _, id := range ids {
		if _, found := slices.BinarySearch(others, id); !found {
			sentences = append(sentences, id+predicate)
		}
	}
	return sentences
}

// explainStale gives the refusals of a stale page one message, in the page's own terms.
func explainStale(err error) error {
	switch fault.ReasonOf(err) {
	case corev1.Reason_REASON_STALE_INSTALLATION_VERSION, corev1.Reason_REASON_STALE_DIFF_DIGEST,
		corev1.Reason_REASON_STALE_VERSION_DIGEST, corev1.Reason_REASON_STALE_PLAN:
		return errStalePage.Because(err)
	default:
		return err
	}
}

type installPage struct {
	*request
	Diff    *policyv1.CapabilityDiff
	Seen    seen
	Changed []string
	Changes []review.Change
	Texts   []review.TextDiff
	// TextCount is how many texts change, on all pages.
	TextCount int
	Next      string
}

func showInstall(r *request) error {
	r.under = "/catalog"
	preview, err := r.installations.PreviewInstall(r.ctx, &policyv1.PreviewInstallRequest{
		Workspace: r.Query("workspace"), VersionDigest: r.Query("version"),
	})
	if err != nil {
		return err
	}
	diff := preview.GetDiff()
	page := installPage{request: r, Diff: diff, Changes: review.Changes(diff)}
	page.Seen = seen{preview.GetInstallationVersion(), diff.GetFromVersionDigest(), diff.GetDigest(), preview.GetEnabledToolIds()}
	page.Changed = r.changedSince(page.Seen)
	all := review.ChangesWithText(diff, true)
	changes, next := pageOf(r, all, textsPerPage)
	page.TextCount, page.Next = len(all), next
	if page.Texts, err = review.TextDiffs(r.ctx, r.catalog, diff, changes); err != nil {
		return err
	}
	return r.render("install", page)
}

// BuiltIn reports whether the extension is Lumen's own, and so not in the catalog.
func (p installPage) BuiltIn() bool { return p.Diff.GetExtension() == tool.GitHubExtension }

func install(r *request) error {
	was, err := r.seen()
	if err != nil {
		return err
	}
	reply, err := r.installations.Install(r.ctx, &policyv1.InstallRequest{
		Workspace: r.Query("workspace"), VersionDigest: r.Query("version"),
		DiffDigest: was.DiffDigest, InstallationVersion: was.InstallationVersion,
	})
	if err != nil {
		return explainStale(err)
	}
	in := reply.GetInstallation()
	return r.done("/extensions/"+in.GetWorkspace()+"/"+in.GetExtension(),
		"Installed %s in %s. Every tool is disabled until you enable it.", in.GetExtension(), in.GetWorkspace())
}
