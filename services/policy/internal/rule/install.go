package rule

import (
	"cmp"
	"slices"
	"time"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Installation is an extension in a workspace.
type Installation struct {
	ID, Workspace, Extension string
	// InstallationVersion rises by one with each command on it.
	InstallationVersion int64
	// VersionDigest is empty once it is uninstalled.
	VersionDigest, DiffDigest   string
	SourceRevision, InstalledBy string
	InstalledAt                 time.Time
	// VersionBytes is the installed version's Bytes.
	VersionBytes int64
	Revoked      bool
}

// InstallRecord is one accepted install or upgrade.
type InstallRecord struct {
	Diff                    Diff
	InstallationVersion     int64
	InstalledBy, ImportedBy string
	InstalledAt, ImportedAt time.Time
}

// NotInstalled is the refusal of a command on an extension that a workspace lacks.
func NotInstalled(workspace, extension string) error {
	if extension == tool.GitHubExtension {
		return fault.NotFound("the built-in github extension is not installed in %s; start with lumen preview github",
			workspace)
	}
	return fault.NotFound("%.80q is not installed in %s; lumen installation list shows what is", extension, workspace)
}

// isAt checks that a command was made in sight of the installation as it is.
func (in *Installation) isAt(presented int64) error {
	if presented != in.InstallationVersion {
		return fault.New(corev1.Reason_REASON_STALE_INSTALLATION_VERSION,
			"%s in %s is at installation version %d, not %d; look at it again, then repeat the command",
			in.Extension, in.Workspace, in.InstallationVersion, presented)
	}
	return nil
}

func (d *Draft) installed(extension string) (*Installation, error) {
	if in := d.Installations[extension]; in != nil && in.VersionDigest != "" {
		return in, nil
	}
	return nil, NotInstalled(d.Workspace, extension)
}

// EnabledTools returns the enabled tools of an extension, sorted by ID.
func (d *Draft) EnabledTools(extension string) []InstalledTool {
	var enabled []InstalledTool
	for id, t := range d.Tools {
		if t.Enabled && tool.Extension(id) == extension {
			enabled = append(enabled, *t)
		}
	}
	slices.SortFunc(enabled, func(a, b InstalledTool) int { return cmp.Compare(a.ToolID, b.ToolID) })
	return enabled
}

func (d *Draft) disableAll(extension, cause string) {
	for _, t := range d.EnabledTools(extension) {
		d.disable(d.Tools[t.ToolID], cause, "")
	}
}

// Install installs a version, or replaces the installed one.
type Install struct {
	Version *Version
	// DiffDigest and InstallationVersion are those of the preview that was reviewed.
	DiffDigest          string
	InstallationVersion int64
}

// Installed is the effect of Install.
type Installed struct {
	Version *Version
	Record  InstallRecord
}

func (c Install) run(d *Draft) error {
	v := c.Version
	if err := cmp.Or(v.Installable(), Stopped(d.Switches, v.switchesOver(d.Workspace)...)); err != nil {
		return err
	}
	in := cmp.Or(d.Installations[v.Extension], &Installation{Workspace: d.Workspace, Extension: v.Extension})
	if in.VersionDigest == v.Digest {
		return fault.New(corev1.Reason_REASON_ALREADY_DONE, "%s already has this version of %s; nothing was changed",
			d.Workspace, v.Extension)
	}
	diff, err := DiffOf(d.Workspace, d.Versions[in.VersionDigest], v)
	if err := cmp.Or(err, in.isAt(c.InstallationVersion)); err != nil {
		return err
	}
	if c.DiffDigest != diff.Digest {
		return fault.New(corev1.Reason_REASON_STALE_DIFF_DIGEST,
			"the diff digest is not that of this version in this workspace as it is now; preview the install again")
	}

	if in.VersionDigest == "" {
		in.ID = d.NewID("in_")
	}
	in.InstallationVersion++
	in.VersionDigest, in.DiffDigest, in.SourceRevision = v.Digest, diff.Digest, v.SourceRevision
	in.InstalledBy, in.InstalledAt, in.VersionBytes, in.Revoked = d.Actor, d.Now, v.Bytes, false
	d.Installations[v.Extension], d.Versions[v.Digest] = in, v
	d.note(Installed{v, InstallRecord{
		Diff: diff, InstallationVersion: in.InstallationVersion,
		InstalledBy: d.Actor, InstalledAt: d.Now, ImportedBy: v.ImportedBy, ImportedAt: v.ImportedAt,
	}})
	d.disableAll(v.Extension, "upgrade")
	return nil
}

// Uninstall removes an extension.
type Uninstall struct {
	Extension           string
	InstallationVersion int64
}

// Uninstalled is the effect of Uninstall.
type Uninstalled struct {
	Extension, VersionDigest string
	InstallationVersion      int64
}

func (c Uninstall) run(d *Draft) error {
	in, err := d.installed(c.Extension)
	if err != nil {
		return err
	}
	if err := in.isAt(c.InstallationVersion); err != nil {
		return err
	}
	in.InstallationVersion++
	d.note(Uninstalled{in.Extension, in.VersionDigest, in.InstallationVersion})
	in.VersionDigest, in.VersionBytes = "", 0
	d.disableAll(in.Extension, "uninstall")
	return nil
}
