//go:build unix

package skilltree

import (
	"io/fs"
	"syscall"
)

// hasOtherNames reports whether a file may be a hard link.
func hasOtherNames(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return !ok || stat.Nlink > 1
}
