package agentplugin

import (
	"archive/zip"
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const (
	goodManifest = `{"$schema":"` + ManifestSchema + `","name":"notes","version":"1.0.0","license":"MIT"}`
	goodServer   = `{"type":"streamable-http","url":"https://mcp.example.com/mcp"}`
)

type files map[string]string

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func skillText(name string) string {
	return "---\nname: " + name + "\ndescription: Takes notes.\n---\nWrite it down.\n"
}

func serversText(entries string) string {
	return `{"$schema":"` + ServersSchema + `","mcpServers":{` + entries + `}}`
}

// plugin returns a package with the skill "guide" and the server "main", and more files.
func plugin(more files) files {
	f := files{"plugin.json": goodManifest, "mcp.json": serversText(`"main":` + goodServer), "skills/guide/SKILL.md": skillText("guide")}
	maps.Copy(f, more)
	return f
}

func (f files) renamed(rename func(string) string) files {
	out := files{}
	for name, content := range f {
		out[rename(name)] = content
	}
	return out
}

func (f files) in(folder string) files {
	return f.renamed(func(name string) string { return folder + "/" + name })
}

func (f files) and(more files) files {
	out := maps.Clone(f)
	maps.Copy(out, more)
	return out
}

// zip stores the files uncompressed, and then lets each extra add entries.
func (f files) zip(extras ...func(*zip.Writer)) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		add(zip.FileHeader{Name: name}, f[name])(w)
	}
	for _, extra := range extras {
		extra(w)
	}
	must(w.Close())
	return b.Bytes()
}

func add(header zip.FileHeader, content string) func(*zip.Writer) {
	return func(w *zip.Writer) {
		file, err := w.CreateHeader(&header)
		must(err)
		_, err = file.Write([]byte(content))
		must(err)
	}
}

// addRaw writes an entry whose header says whatever it is told to.
func addRaw(header zip.FileHeader, data []byte) func(*zip.Writer) {
	return func(w *zip.Writer) {
		header.CompressedSize64 = max(header.CompressedSize64, uint64(len(data)))
		file, err := w.CreateRaw(&header)
		must(err)
		_, err = file.Write(data)
		must(err)
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func read(archive []byte, opts Options) (*Package, error) {
	return Read(bytes.NewReader(archive), int64(len(archive)), opts)
}

func mustRead(t failer, f files) *Package {
	t.Helper()
	p, err := read(f.zip(), Options{})
	if err != nil {
		t.Fatalf("rejected: %v", err)
	}
	return p
}

// kept lists "skill/path" for each file, and "name=url" for each server.
func kept(p *Package) (list []string) {
	for _, s := range p.Skills {
		for _, f := range s.Files {
			list = append(list, s.Name+"/"+f.Path)
		}
	}
	for _, s := range p.Servers {
		list = append(list, s.Name+"="+s.URL)
	}
	return list
}

const (
	keptGuide = "guide/SKILL.md"
	keptMain  = "main=https://mcp.example.com/mcp"
)

func wantKept(t failer, p *Package, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, kept(p), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("kept (-want +got):\n%s\nfindings: %v", diff, p.Findings)
	}
}

// wantFindings takes "code path" for each finding.
func wantFindings(t failer, found []Finding, want ...string) {
	t.Helper()
	var got []string
	for _, f := range found {
		got = append(got, f.Code+" "+f.Path)
		if f.Reason == "" || f.Cure == "" {
			t.Fatalf("%+v lacks a reason or a cure", f)
		}
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("findings (-want +got):\n%s", diff)
	}
}

func wantWords(t failer, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("%q does not say %q", text, word)
		}
	}
}

func wantRejection(t failer, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want: %v", err, kind)
	}
	wantWords(t, err.Error(), words...)
}
