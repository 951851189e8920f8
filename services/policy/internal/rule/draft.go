package rule

import (
	"slices"
	"time"
)

// Draft is a workspace's authority in memory. Commands change it and note their
// effects, so that all of a plan is decided before anything is locked or written.
type Draft struct {
	Workspace string
	// Revision and Switches are what the draft was made in sight of.
	Revision int64
	Switches []Switch

	Actor string
	Now   time.Time
	NewID func(prefix string) string

	// Installations are by extension, and include those that were uninstalled.
	Installations map[string]*Installation
	// Versions are by digest, and hold the installed version of each extension that a command names.
	Versions map[string]*Version
	// Tools are by ID, and hold each tool that was ever enabled.
	Tools map[string]*InstalledTool
	// StandingTools gives the tool of each standing approval that a command names,
	// and ActiveStanding the IDs of each tool's active ones.
	StandingTools  map[string]string
	ActiveStanding map[string][]string

	// Effects are in the order in which they came about.
	Effects []Effect
}

// Command is one change of a workspace's authority. It follows the same rules
// whether it is run by itself or as part of a plan.
type Command interface{ run(*Draft) error }

// Effect is something that a command did: Installed, Uninstalled, Enabled,
// Disabled, StandingGranted or StandingRevoked.
type Effect interface{ effect() }

func (Installed) effect()       {}
func (Uninstalled) effect()     {}
func (Enabled) effect()         {}
func (Disabled) effect()        {}
func (StandingGranted) effect() {}
func (StandingRevoked) effect() {}

// Run runs commands in order, and returns how many succeeded, which is all of
// them if only their sum is refused. After an error the draft means nothing.
func (d *Draft) Run(commands ...Command) (int, error) {
	before := d.manifestBytes()
	for i, c := range commands {
		if err := c.run(d); err != nil {
			return i, err
		}
	}
	// A workspace that is too large already can still be made smaller.
	if after := d.manifestBytes(); after > before {
		return len(commands), CheckManifestBytes(d.Workspace, after)
	}
	return len(commands), nil
}

// Named returns the extensions and the standing approvals that a draft must know for commands.
func Named(commands []Command) (extensions, standingIDs []string) {
	for _, c := range commands {
		switch c := c.(type) {
		case Install:
			extensions = append(extensions, c.Version.Extension)
		case Enable:
			extensions = append(extensions, c.extension())
		case Disable:
			extensions = append(extensions, c.extension())
		case RevokeStanding:
			standingIDs = append(standingIDs, c.ID)
		}
	}
	slices.Sort(extensions)
	return slices.Compact(extensions), standingIDs
}

func (d *Draft) note(e Effect) { d.Effects = append(d.Effects, e) }
