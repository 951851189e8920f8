// Package agentplugin reads a plugin archive and says what Lumen keeps of it.
//
// Reading is inert: it opens no socket, starts no process and writes no file.
// The catalog and the offline check both call Read and then Package.Version, so
// they agree on the verdict and on the version digest. All text in a Package
// comes from the archive and is untrusted.
package agentplugin

import (
	"fmt"
	"io"

	"github.com/lumen/lumen/internal/platform/printable"
	"github.com/lumen/lumen/pkg/digest"
)

// Options say which plugin of an archive to read, and how.
type Options struct {
	// ArchiveDigest, unless zero, is checked before any of the archive is parsed.
	ArchiveDigest digest.Digest
	// PluginRoot is the plugin's folder, in an archive that holds several.
	PluginRoot string
	// Layout is detected when empty.
	Layout Layout
}

// Package is the safe subset of one plugin, and the findings on the rest.
type Package struct {
	ArchiveDigest digest.Digest `json:"archive_digest"`
	// Root is the plugin's folder in the archive, escaped; empty at the top.
	Root     string   `json:"plugin_root"`
	Layout   Layout   `json:"layout"`
	Metadata Metadata `json:"metadata"`
	// Skills and Servers hold only what was accepted, sorted by name.
	Skills   []Skill   `json:"skills"`
	Servers  []Server  `json:"servers"`
	Findings []Finding `json:"findings"`
}

// Metadata is what a package claims to be.
type Metadata struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description"`
	License     string `json:"license"`
}

// Skill is a folder of instructions.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Files holds SKILL.md and its references, sorted by path.
	Files []File `json:"files"`
}

// File is a kept file. Its bytes stay in the archive until Bytes is called.
type File struct {
	// Path is slash-separated and relative to the skill.
	Path   string        `json:"path"`
	Digest digest.Digest `json:"digest"`
	Size   int64         `json:"size"`

	entry *entry
}

// Bytes inflates the file from the archive that Read was given.
func (f File) Bytes() ([]byte, error) {
	if f.entry == nil {
		return nil, fmt.Errorf("file %q was not read from an archive", f.Path)
	}
	content, err := f.entry.read(maxFileBytes)
	if err == nil && digest.Bytes(content) != f.Digest {
		return nil, fmt.Errorf("the archive has changed since it was read: %q differs", f.Path)
	}
	return content, err
}

// Server is a remote MCP endpoint whose entry declares no credential.
type Server struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	// Host is in lower case, without a port.
	Host string `json:"host"`
}

// Status says whether a package can be installed.
type Status string

// The statuses. A package that is rejected has none: Read returns an error.
const (
	Reviewable  Status = "reviewable"
	Quarantined Status = "quarantined"
)

// Status is Reviewable if at least one skill or server was accepted.
func (p *Package) Status() Status {
	if len(p.Skills)+len(p.Servers) == 0 {
		return Quarantined
	}
	return Reviewable
}

// Read judges a ZIP archive. It inflates one file at a time, and only files
// whose names allow them to be kept. A rejection wraps ErrDigest, ErrLimit,
// ErrPackage or ErrOption.
func Read(archive io.ReaderAt, size int64, opts Options) (*Package, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	a, err := Open(archive, size, opts.ArchiveDigest)
	if err != nil {
		return nil, err
	}
	return a.Read(opts.PluginRoot, opts.Layout)
}

// Archive is a ZIP archive that has been hashed and listed, for reading several of its plugins.
type Archive struct {
	digest digest.Digest
	files  tree
}

// Open makes those checks of Read that cover the whole archive. It inflates
// nothing. The digest, unless zero, is checked before any of it is parsed.
func Open(archive io.ReaderAt, size int64, want digest.Digest) (*Archive, error) {
	if size > MaxArchiveBytes {
		return nil, ArchiveTooLarge()
	}
	sum, err := digest.Reader(io.NewSectionReader(archive, 0, size))
	if err != nil {
		return nil, fmt.Errorf("read the archive: %w", err)
	}
	if !want.IsZero() && sum != want {
		return nil, mismatch("archive", sum, want)
	}
	files, err := openArchive(archive, size)
	if err != nil {
		return nil, err
	}
	return &Archive{sum, files}, nil
}

// Digest returns the archive's digest.
func (a *Archive) Digest() digest.Digest { return a.digest }

// Roots returns each folder that has a plugin's manifest, sorted, with "." for
// the top. An archive that has none is rejected with ErrPackage.
func (a *Archive) Roots() ([]string, error) {
	if found := roots(a.files); len(found) > 0 {
		return found, nil
	}
	return nil, noManifest(a.files, "")
}

// Read judges one plugin of the archive, as the function Read does.
func (a *Archive) Read(pluginRoot string, layout Layout) (*Package, error) {
	all, opts := a.files, Options{PluginRoot: pluginRoot, Layout: layout}
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	root, err := findRoot(all, opts)
	if err != nil {
		return nil, err
	}
	j := &judge{files: all.within(root)}
	if outside := len(all) - len(j.files); outside > 0 {
		j.note(codeOutsideRoot, ".", "%d files lie outside the plugin's folder", outside)
	}
	p, err := j.plugin(opts.Layout)
	if err != nil {
		return nil, err
	}
	p.ArchiveDigest, p.Root = a.digest, printable.Line(root)
	return p, nil
}

// Validate checks the options alone, so that an upload can be refused early.
func (o Options) Validate() error {
	if _, ok := layoutNamed(o.Layout); !ok && o.Layout != "" {
		return reject(ErrOption, "there is no layout %s; use agent-plugins, claude, codex, cursor or gemini", quote(string(o.Layout)))
	}
	if _, err := cleanPath(o.PluginRoot); err != nil {
		return reject(ErrOption, "the plugin root %v; give a folder within the archive, such as plugins/docs", err)
	}
	return nil
}

// judge applies the one set of rules to the files under a plugin's root.
type judge struct {
	files  tree
	layout layout
	// isolated holds the folders of skills that were refused.
	isolated []string
	findings
	budget
}

func (j *judge) plugin(wanted Layout) (p *Package, err error) {
	if j.layout, err = chooseLayout(j.files, wanted); err != nil {
		return nil, err
	}
	m, err := j.manifest()
	if err != nil {
		return nil, err
	}
	p = &Package{Layout: j.layout.name, Metadata: m.Metadata}
	// Servers come first: a file that declares them may hold secrets, and must
	// be claimed before a skill can keep it as a reference.
	if p.Servers, err = j.servers(m); err != nil {
		return nil, err
	}
	if p.Skills, err = j.skills(m); err != nil {
		return nil, err
	}
	j.noteDropped()
	p.Findings = j.sorted()
	return p, nil
}
