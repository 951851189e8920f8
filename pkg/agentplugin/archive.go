package agentplugin

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// entry is a file of the archive, and what has become of it.
type entry struct {
	// path is clean, and relative to the tree that holds the entry.
	path string
	file *zip.File
	// kept is set on a skill's file, and settled on one that was read as
	// configuration or that a finding already covers.
	kept, settled bool
}

// openArchive checks every entry, whether or not it would be kept, and returns
// the files. It inflates nothing.
func openArchive(r io.ReaderAt, size int64) (tree, error) {
	meter := &directoryMeter{ReaderAt: r}
	archive, err := zip.NewReader(meter, size)
	meter.done = true
	switch {
	case errors.Is(err, ErrLimit):
		return nil, err
	case err != nil && !errors.Is(err, zip.ErrInsecurePath):
		return nil, reject(ErrPackage, "the archive is not a ZIP file, or is cut short; pack the plugin's folder with `zip -r plugin.zip .`")
	case len(archive.File) > maxEntries:
		return nil, tooManyEntries()
	}
	var files tree
	var links []string
	unclaimed := uint64(size)
	for _, f := range archive.File {
		name, err := entryPath(f)
		if err != nil {
			return nil, err
		}
		// Entries that share their data could make a small archive take hours.
		if f.CompressedSize64 > unclaimed {
			return nil, reject(ErrPackage, "entry %s claims more data than the archive holds; repack the archive", quote(f.Name))
		}
		unclaimed -= f.CompressedSize64
		switch {
		case isSymlink(f):
			links = append(links, name)
		case !isFolder(f) && !isLitter(name):
			files = append(files, &entry{path: name, file: f})
		}
	}
	if len(links) > 0 {
		return nil, reject(ErrPackage, "the archive holds symlinks, which Lumen never follows: %s; unpack it, then delete them "+
			"(`find . -type l -delete`) or check where they lead, and repack with `zip -r plugin.zip .`, which stores a copy of each target",
			quoteSome(links, 10))
	}
	slices.SortFunc(files, byPath)
	for i := 1; i < len(files); i++ {
		if files[i].path == files[i-1].path {
			return nil, reject(ErrPackage, "the archive holds a duplicate entry %s, so readers may differ on its content; repack it into a new file", quote(files[i].path))
		}
	}
	return files, nil
}

func entryPath(f *zip.File) (string, error) {
	const encrypted = 0x1
	if f.Name == "/" {
		return "", nil
	}
	name, err := cleanPath(f.Name)
	switch {
	case errors.Is(err, errLongPath):
		return "", reject(ErrLimit, "entry %s %v; shorten it or leave it out", quote(f.Name), err)
	case err != nil:
		return "", reject(ErrPackage, "entry %s %v; repack the archive from inside the plugin's folder", quote(f.Name), err)
	case f.Flags&encrypted != 0:
		return "", reject(ErrPackage, "entry %s is encrypted; repack the archive without a password", quote(f.Name))
	case name == "" && !isFolder(f):
		return "", reject(ErrPackage, "entry %s has no name; repack the archive", quote(f.Name))
	}
	return name, nil
}

var errLongPath = fmt.Errorf("is past the limit of %d bytes or %d folders deep", maxPathBytes, maxPathDepth)

// cleanPath returns a relative path with single forward slashes and no dot
// segments. The top folder is "". Its error is a predicate, such as "is absolute".
func cleanPath(name string) (string, error) {
	name = strings.ReplaceAll(name, `\`, "/")
	clean := path.Clean(name)
	switch {
	case strings.HasPrefix(name, "/"):
		return "", errors.New("is an absolute path")
	case hasDrive(clean):
		return "", errors.New("is an absolute path, with a drive letter")
	case strings.Contains("/"+name+"/", "/../"):
		return "", errors.New(`escapes its folder with ".."`)
	case strings.ContainsRune(name, 0):
		return "", errors.New("has a NUL in its name")
	case len(clean) > maxPathBytes || strings.Count(clean, "/") >= maxPathDepth:
		return "", errLongPath
	case clean == ".":
		return "", nil
	}
	return clean, nil
}

func hasDrive(name string) bool {
	return len(name) >= 2 && name[1] == ':' && 'a' <= name[0]|0x20 && name[0]|0x20 <= 'z'
}

// isSymlink reads the Unix mode whichever system the entry claims to come from,
// as some unpackers do.
func isSymlink(f *zip.File) bool {
	const typeMask, link = 0o170000, 0o120000
	return f.ExternalAttrs>>16&typeMask == link
}

func isFolder(f *zip.File) bool { return f.Mode().IsDir() || strings.HasSuffix(f.Name, `\`) }

// isLitter reports whether macOS added the file while packing.
func isLitter(name string) bool {
	return path.Base(name) == ".DS_Store" || strings.Contains("/"+name, "/__MACOSX/")
}

func (e *entry) regular() bool { return e.file.Mode()&fs.ModeType == 0 }

func (e *entry) fits(limit uint64) error {
	if e.file.UncompressedSize64 > limit {
		return reject(ErrLimit, "%s inflates to %d bytes, past the limit of %d MiB; shorten it or leave it out",
			quote(e.path), e.file.UncompressedSize64, limit>>20)
	}
	return nil
}

// read inflates the entry, and no further than its header says.
func (e *entry) read(limit uint64) ([]byte, error) {
	if err := e.fits(limit); err != nil {
		return nil, err
	}
	r, err := e.file.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, reject(ErrPackage, "%s uses compression method %d; repack the archive with Deflate, as `zip -r` does", quote(e.path), e.file.Method)
	}
	content := bytes.NewBuffer(make([]byte, 0, e.file.UncompressedSize64+bytes.MinRead))
	if err == nil {
		defer r.Close()
		_, err = content.ReadFrom(r)
	}
	if _, disk := errors.AsType[*fs.PathError](err); disk {
		return nil, fmt.Errorf("read the archive: %w", err)
	}
	if err != nil {
		return nil, reject(ErrPackage, "%s is corrupt: its data does not have the size and checksum that its header states; repack the archive", quote(e.path))
	}
	return content.Bytes(), nil
}

// directoryMeter stops archive/zip, which holds the whole central directory in
// memory before it can be counted, from loading one that is far past the limits.
type directoryMeter struct {
	io.ReaderAt
	bytes, headers int
	done           bool
}

func (m *directoryMeter) ReadAt(p []byte, off int64) (int, error) {
	n, err := m.ReaderAt.ReadAt(p, off)
	if m.done {
		return n, err
	}
	m.bytes += n
	m.headers += bytes.Count(p[:n], []byte("PK\x01\x02"))
	switch {
	// The archive's tail is read more than once, so this count runs high.
	case m.headers > 2*maxEntries:
		return 0, tooManyEntries()
	case m.bytes > maxDirectoryBytes:
		return 0, reject(ErrLimit, "the archive's list of entries is larger than the limit of %d MiB; repack the plugin's folder alone", maxDirectoryBytes>>20)
	}
	return n, err
}

func tooManyEntries() error {
	return reject(ErrLimit, "the archive has more than the limit of %d entries; repack the plugin's folder alone, without .git and node_modules", maxEntries)
}
