//go:build !unix

package skilltree

import "io/fs"

// hasOtherNames reports whether a file may be a hard link.
func hasOtherNames(fs.FileInfo) bool { return true }
