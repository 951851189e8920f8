// Package buildinfo says which release a binary is.
package buildinfo

import "runtime/debug"

// version is set by a release build, with -ldflags "-X".
var version string

// Version returns the release: the one set at link time, else the module's
// version as the Go toolchain recorded it.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
