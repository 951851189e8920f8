package agentplugin

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/pkg/digest"
)

func withMode(name string, mode fs.FileMode, content string) func(*zip.Writer) {
	header := zip.FileHeader{Name: name}
	header.SetMode(mode)
	return add(header, content)
}

func TestAnArchiveNamesEveryPluginAndReadsEachAsIfAlone(t *testing.T) {
	all := plugin(nil).in("repo/a").and(plugin(files{"skills/more/SKILL.md": skillText("more")}).in("repo/b")).
		and(files{"repo/.claude-plugin/plugin.json": `{"name":"repo"}`}).zip()
	archive, err := Open(bytes.NewReader(all), int64(len(all)), digest.Digest{})
	must(err)
	roots, err := archive.Roots()
	if err != nil || !slices.Equal(roots, []string{"repo", "repo/a", "repo/b"}) {
		t.Fatalf("got %q, %v", roots, err)
	}
	for _, root := range append(roots, roots...) {
		got, err := archive.Read(root, "")
		must(err)
		alone, err := Read(bytes.NewReader(all), int64(len(all)), Options{PluginRoot: root})
		if err != nil || got.Root != root || !reflect.DeepEqual(got.Findings, alone.Findings) || len(got.Skills) != len(alone.Skills) {
			t.Errorf("%s reads as %+v, and alone as %+v, %v", root, got, alone, err)
		}
	}
}

func TestAnUntidyArchiveReadsAsACleanOne(t *testing.T) {
	const reference = "skills/guide/references/café.md"
	clean := plugin(files{reference: "Notes.\n"})
	resaved := files{}
	for name, content := range clean {
		resaved[name] = bom + strings.ReplaceAll(strings.ReplaceAll(content, `,"`, ",\n\""), "\n", "\r\n")
	}
	for name, archive := range map[string][]byte{
		"a wrapper folder":     clean.in("notes-main").zip(),
		"two wrapper folders":  clean.in("Downloads/notes-main").zip(),
		"Finder's litter":      clean.in("notes").and(files{"__MACOSX/notes/._plugin.json": "\x00", ".DS_Store": "\x00", "notes/skills/.DS_Store": "\x00"}).zip(),
		"directory entries":    clean.and(files{"/": "", "skills/": "", "skills/guide/": "", "empty/": ""}).zip(),
		"backslashes":          clean.in("notes").and(files{"notes/skills/": ""}).renamed(func(n string) string { return strings.ReplaceAll(n, "/", `\`) }).zip(),
		"a leading dot folder": clean.in(".").zip(),
		"no UTF-8 flag":        plugin(nil).zip(add(zip.FileHeader{Name: reference, NonUTF8: true}, "Notes.\n")),
		"the executable bit":   plugin(nil).zip(withMode(reference, 0o755, "Notes.\n")),
		"Deflate":              plugin(nil).zip(add(zip.FileHeader{Name: reference, Method: zip.Deflate}, "Notes.\n")),
		"a BOM and CRLF":       resaved.zip(),
	} {
		t.Run(name, func(t *testing.T) {
			p, err := read(archive, Options{})
			if err != nil {
				t.Fatal(err)
			}
			wantKept(t, p, keptGuide, "guide/references/café.md", keptMain)
			wantFindings(t, p.Findings)
			if p.Skills[0].Description != "Takes notes." || p.Metadata != (Metadata{Name: "notes", Version: "1.0.0", License: "MIT"}) {
				t.Errorf("read %q and %+v", p.Skills[0].Description, p.Metadata)
			}
		})
	}
}

func TestKeptBytesStayExact(t *testing.T) {
	text := bom + strings.ReplaceAll(skillText("guide"), "\n", "\r\n")
	archive := plugin(files{"skills/guide/SKILL.md": text}).zip()
	p, err := read(archive, Options{})
	must(err)
	file := p.Skills[0].Files[0]
	if content, err := file.Bytes(); err != nil || string(content) != text || file.Digest != digest.Bytes([]byte(text)) || file.Size != int64(len(text)) {
		t.Errorf("got %q, %v and %+v", content, err, file)
	}
	archive[bytes.Index(archive, []byte("Write it"))] = 'w'
	if _, err := file.Bytes(); err == nil {
		t.Error("a file that changed after Read was handed out")
	}
}

func TestAnUnsafeArchiveIsRejectedByName(t *testing.T) {
	with := func(name string) []byte { return plugin(files{name: "x"}).zip() }
	for name, c := range map[string]struct {
		archive []byte
		words   []string
	}{
		"a symlink that stays inside": {plugin(nil).zip(withMode("README.md", fs.ModeSymlink, "plugin.json"), withMode("docs/b", fs.ModeSymlink, "..")),
			[]string{`"README.md", "docs/b"`, "find . -type l -delete"}},
		"a symlink from another system": {plugin(nil).zip(add(zip.FileHeader{Name: "link", ExternalAttrs: 0o120777 << 16}, "x")), []string{"symlinks", "link"}},
		"a symlink among litter":        {plugin(nil).zip(withMode("__MACOSX/x", fs.ModeSymlink, "y")), []string{"symlinks"}},
		"a parent":                      {with("../evil.md"), []string{"../evil.md", "escapes"}},
		"a parent that comes back":      {with("skills/../evil.md"), []string{"escapes"}},
		"a parent by backslash":         {with(`skills\..\..\evil.md`), []string{"escapes"}},
		"a parent as a directory":       {plugin(files{"../": ""}).zip(), []string{"escapes"}},
		"an absolute path":              {with("/etc/evil.md"), []string{"/etc/evil.md", "absolute"}},
		"a network path":                {with(`\\host\share\evil.md`), []string{"absolute"}},
		"a drive":                       {with(`C:\evil.md`), []string{"drive"}},
		"a NUL":                         {with("a\x00.md"), []string{"NUL"}},
		"no name":                       {with(""), []string{"no name"}},
		"a duplicate":                   {plugin(nil).zip(add(zip.FileHeader{Name: "plugin.json"}, goodManifest)), []string{"duplicate", "plugin.json"}},
		"a duplicate by backslash":      {with(`skills\guide\SKILL.md`), []string{"duplicate", "skills/guide/SKILL.md"}},
		"an encrypted entry":            {plugin(nil).zip(addRaw(zip.FileHeader{Name: "run.sh", Flags: 1}, nil)), []string{"run.sh", "encrypted"}},
		"another letter case":           {plugin(files{"skills/guide/a.md": "", "skills/guide/A.md": ""}).zip(), []string{"guide/a.md", "guide/A.md"}},
		"another normalisation":         {plugin(files{"skills/guide/\u00e9.md": "", "skills/guide/e\u0301.md": ""}).zip(), []string{"\u00e9.md", "e\u0301.md"}},
		"a file that is also a folder":  {plugin(files{"skills/guide/a.md": "", "skills/guide/A.md/b.md": ""}).zip(), []string{"guide/a.md", "A.md/b.md"}},
		"an unknown compression":        {plugin(nil).zip(addRaw(zip.FileHeader{Name: "skills/guide/a.md", Method: 9}, nil)), []string{"a.md", "Deflate"}},
		"a wrong checksum":              {bytes.Replace(plugin(nil).zip(), []byte("Write it"), []byte("write it"), 1), []string{"SKILL.md", "corrupt"}},
		"more data than there is":       {plugin(nil).zip(addRaw(zip.FileHeader{Name: "a", CompressedSize64: 1 << 20}, nil)), []string{"claims more data"}},
		"an archive in the archive":     {files{"notes.zip": string(plugin(nil).zip())}.zip(), []string{"notes.zip", "never opens"}},
		"a manifest in another case":    {files{"Plugin.JSON": goodManifest}.zip(), []string{"Plugin.JSON", "lower case"}},
		"no manifest":                   {files{"README.md": ""}.zip(), []string{"no plugin manifest"}},
		"no entries":                    {files{}.zip(), []string{"no plugin manifest"}},
		"not a ZIP":                     {[]byte("plain text"), []string{"not a ZIP"}},
		"cut short":                     {plugin(nil).zip()[:200], []string{"cut short"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(c.archive, Options{})
			wantRejection(t, err, ErrPackage, c.words...)
		})
	}
}

func TestTheDigestIsCheckedBeforeTheArchiveIsParsed(t *testing.T) {
	want := digest.Bytes([]byte("reviewed"))
	_, err := read([]byte("not a ZIP"), Options{ArchiveDigest: want})
	wantRejection(t, err, ErrDigest, want.String())
}

func TestDroppedFilesAreNeverInflated(t *testing.T) {
	undecodable := func(name string) func(*zip.Writer) {
		return addRaw(zip.FileHeader{Name: name, Method: zip.Deflate, UncompressedSize64: 1 << 40}, []byte{0xff})
	}
	p, err := read(plugin(files{"a.png": "", "A.png": ""}).zip(undecodable("skills/guide/scripts/a.md"), undecodable("inner.zip")), Options{})
	if err != nil {
		t.Fatal(err)
	}
	wantKept(t, p, keptGuide, keptMain)
	wantFindings(t, p.Findings, "code-dropped skills/guide/scripts/a.md", "archive-dropped inner.zip", "file-dropped A.png", "file-dropped a.png")
}

func TestOneOfSeveralPluginsIsPickedByItsRoot(t *testing.T) {
	repository := plugin(nil).in("plugins/notes").and(files{
		".claude-plugin/marketplace.json": "{}", "plugins/other/.claude-plugin/plugin.json": "{}",
	}).in("repo-main").zip()

	_, err := read(repository, Options{})
	wantRejection(t, err, ErrPackage, "--plugin-root", `"repo-main/plugins/notes", "repo-main/plugins/other"`)
	_, err = read(repository, Options{PluginRoot: "plugins/absent"})
	wantRejection(t, err, ErrPackage, `in "plugins/absent"`, "plugins/other")
	_, err = read(repository, Options{PluginRoot: "../notes"})
	wantRejection(t, err, ErrOption, "escapes")

	for _, root := range []string{"plugins/notes", "repo-main/plugins/notes", "./plugins/notes/", `plugins\notes`} {
		p, err := read(repository, Options{PluginRoot: root})
		if err != nil || p.Root != "repo-main/plugins/notes" {
			t.Fatalf("%s: got %+v, %v", root, p, err)
		}
		wantKept(t, p, keptGuide, keptMain)
		wantFindings(t, p.Findings, "outside-root .")
	}
}

func TestALoneManifestFolderIsNoWrapper(t *testing.T) {
	if p := mustRead(t, files{".claude-plugin/plugin.json": `{"name":"x"}`}); p.Layout != Claude || p.Status() != Quarantined {
		t.Errorf("got %s, %s", p.Layout, p.Status())
	}
}

func TestAFileGivesOnlyTheBytesThatWereJudged(t *testing.T) {
	// With no checksum in its header, only the digest can tell.
	archive := plugin(nil).zip(addRaw(zip.FileHeader{Name: "skills/guide/a.md", UncompressedSize64: 6}, []byte("before")))
	p, err := read(archive, Options{})
	must(err)
	copy(archive, bytes.Replace(archive, []byte("before"), []byte("behind"), 1))
	for want, f := range map[string]File{"has changed": p.Skills[0].Files[1], "not read from an archive": {}} {
		if content, err := f.Bytes(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %q and %v, want %q", content, err, want)
		}
	}
}
