package agentplugin

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lumen/lumen/internal/call/address"
	"github.com/lumen/lumen/internal/platform/printable"
	"github.com/lumen/lumen/pkg/digest"
)

func anyPlugin() *rapid.Generator[files] {
	folder := rapid.SampledFrom([]string{"skills/guide/", "skills/guide/", "skills/other/", "scripts/", "references/", ".git/", "assets/", "é/"})
	name := rapid.SampledFrom([]string{"SKILL.md", "a.md", "b.JSON", "run.sh", "LICENSE", ".env", "x\u200b.md"})
	content := rapid.SampledFrom([]string{"", "#!/bin/sh", "\xff", "See run.sh.", skillText("guide"), skillText("other")})
	path := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(folder, 0, 3).Draw(t, "folders"), "") + name.Draw(t, "name")
	})
	return rapid.Map(rapid.MapOfN(path, content, 0, 20), func(more map[string]string) files { return plugin(more) })
}

func TestEveryFileIsKeptOrAccountedFor(t *testing.T) {
	must(flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		f := anyPlugin().Draw(t, "files")
		p := mustRead(t, f)
		checkInvariants(t, p)
		for name := range f {
			isKept := slices.Contains(kept(p), strings.TrimPrefix(name, "skills/")) && strings.HasPrefix(name, "skills/")
			named := slices.ContainsFunc(p.Findings, func(found Finding) bool {
				isolated := found.Code == codeSkillIsolated && strings.HasPrefix(name, strings.TrimSuffix(found.Path, skillFile))
				return isolated || found.Path == printable.Line(name) && found.Code != codeReferenceDropped
			})
			if isKept == named && name != "plugin.json" && name != "mcp.json" {
				t.Fatalf("%q: kept %v, named in a finding %v", name, isKept, named)
			}
		}
	})
}

func TestOrderWrapperAndSeparatorsChangeNoVerdict(t *testing.T) {
	must(flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		f := anyPlugin().Draw(t, "files")
		wrapper, separator := rapid.SampledFrom([]string{"", "repo/", "./", "a/b/"}).Draw(t, "wrapper"), rapid.SampledFrom([]string{"/", `\`}).Draw(t, "separator")
		var entries []func(*zip.Writer)
		for _, name := range rapid.Permutation(slices.Sorted(maps.Keys(f))).Draw(t, "order") {
			entries = append(entries, add(zip.FileHeader{Name: strings.ReplaceAll(wrapper+name, "/", separator)}, f[name]))
		}
		repacked, err := read(files{}.zip(entries...), Options{})
		if err != nil {
			t.Fatal(err)
		}
		clean := mustRead(t, f)
		wantKept(t, repacked, kept(clean)...)
		if diff := cmp.Diff(clean.Findings, repacked.Findings); diff != "" {
			t.Fatal(diff)
		}
	})
}

// checkInvariants holds for any package that Read accepts.
func checkInvariants(t failer, p *Package) {
	t.Helper()
	for _, s := range p.Skills {
		if s.Description == "" || !utf8.ValidString(s.Description) || strings.Contains(s.Name, "/") {
			t.Fatalf("skill %+v", s)
		}
		for _, f := range s.Files {
			content, err := f.Bytes()
			if name := s.Name + "/" + f.Path; err != nil || !fs.ValidPath(name) || !portable(name) || !isText(content) || isScript(content) || !isReferenceName(f.Path) {
				t.Fatalf("kept %q: %q, %v", name, content, err)
			}
		}
	}
	for _, s := range p.Servers {
		if u, err := address.CheckURL(s.URL); err != nil || u.Hostname() != s.Host || hasSecretQuery(u.RawQuery) {
			t.Fatalf("server %+v: %v", s, err)
		}
	}
	for _, f := range p.Findings {
		if text := f.Path + f.Reason; printable.Line(text) != text || f.Cure == "" {
			t.Fatalf("finding %q", f)
		}
	}
	if _, err := p.Version(Source{Name: "any"}, nil); err != nil {
		t.Fatalf("no version: %v", err)
	}
}

func fuzzRead(t *testing.T, archive []byte) *Package {
	p, err := read(archive, Options{})
	if err == nil {
		checkInvariants(t, p)
	} else if !errors.Is(err, ErrPackage) && !errors.Is(err, ErrLimit) || printable.Line(err.Error()) != err.Error() {
		t.Fatalf("rejected with %q", err)
	}
	return p
}

func FuzzArchive(f *testing.F) {
	// Without checksums, a mutated entry is still read.
	var entries []func(*zip.Writer)
	for name, content := range plugin(files{"skills/guide/a.md": "run.sh", "skills/guide/run.sh": ""}).in("w") {
		entries = append(entries, addRaw(zip.FileHeader{Name: name, UncompressedSize64: uint64(len(content))}, []byte(content)))
	}
	f.Add(files{}.zip(entries...))
	f.Add(files{".claude-plugin/plugin.json": `{"skills":"."}`}.zip(add(zip.FileHeader{Name: skillFile, Method: zip.Deflate}, skillText("a"))))
	f.Fuzz(func(t *testing.T, archive []byte) { fuzzRead(t, archive) })
}

func FuzzManifest(f *testing.F) {
	f.Add(manifestWith(`"name":"a","author":{"name":"b"},"keywords":["c"],"extensions":{}`), uint8(0))
	f.Add(`{"name":"a","skills":["./","more"],"mcpServers":["./mcp.json",{"b":`+goodServer+`}]}`, uint8(1))
	f.Fuzz(func(t *testing.T, manifest string, layout uint8) {
		fuzzRead(t, files{
			layouts()[int(layout)%len(layouts())].manifest: manifest, "mcp.json": serversText(`"main":` + goodServer),
			skillFile: "---\ndescription: x\n---\n", "more/a/SKILL.md": skillText("a"),
		}.zip())
	})
}

func FuzzFrontMatter(f *testing.F) {
	f.Add(skillText("guide"))
	f.Add(aliasBomb())
	f.Add(bom + "---\r\nname: !!str guide\r\ndescription: >-\r\n  a\r\n? [b]\r\n: \"\\u00e9\"\r\n<<: {c: 1}\r\n---\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		p := fuzzRead(t, plugin(files{"skills/guide/SKILL.md": text}).zip())
		if len(text) <= maxManifestBytes && (p == nil || len(p.Servers) != 1) {
			t.Fatal("a skill's fault reached beyond it")
		}
	})
}

func FuzzServerEntry(f *testing.F) {
	f.Add(`{"type":"streamable-http","url":"https://a.example.com/@?x=@","headers":{}}`, false)
	f.Add(`{"httpUrl":"https://u:@/","env":{"A":"@"}}`, true)
	f.Fuzz(func(t *testing.T, entry string, adapter bool) {
		// The secret goes in string values alone: keys may be named.
		const secret = "zq9-hunter2"
		fields, _ := parseMembers([]byte(entry))
		for _, m := range fields {
			if strings.Contains(m.key, "@") || strings.Contains(m.key, secret) || bytes.Contains(m.value, []byte(`\@`)) {
				t.Skip()
			}
		}
		layout := AgentPlugins
		if adapter {
			layout = Claude
		}
		server, refused := judgeServer("main", []byte(strings.ReplaceAll(entry, "@", secret)), layout)
		if refused == nil {
			checkInvariants(t, &Package{Servers: []Server{server}})
		} else if strings.Contains(fmt.Sprint(refused), secret) {
			t.Fatalf("a value was repeated: %v", refused)
		}
	})
}

func FuzzReport(f *testing.F) {
	p := mustRead(f, plugin(nil))
	p.ArchiveDigest = digest.Bytes(nil)
	f.Add(reportText(p.ArchiveDigest, goodTool))
	f.Add(bom + reportText(p.ArchiveDigest, `{"server_name":"main","name":"a","input_schema":{"$defs":{"a":{"pattern":"^a"}},"items":{"$ref":"#/$defs/a"}}}`))
	f.Fuzz(func(t *testing.T, text string) {
		v, err := withReport(p, text)
		if err != nil {
			if !errors.Is(err, ErrReport) && !errors.Is(err, ErrLimit) {
				t.Fatalf("rejected with %q", err)
			}
			return
		}
		written, err := (&Report{true, p.ArchiveDigest, v.Tools}).Marshal()
		must(err)
		if again, err := withReport(p, string(written)); err != nil || !cmp.Equal(again.Tools, v.Tools) {
			t.Fatalf("written again, it gives %+v, %v", again, err)
		}
	})
}
