package agentplugin

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// deflatedBlanks returns a Deflate stream of so many MiB of spaces.
func deflatedBlanks(mebibytes int) []byte {
	var block bytes.Buffer
	w, err := flate.NewWriter(&block, flate.BestCompression)
	must(err)
	_, err = w.Write(bytes.Repeat([]byte(" "), 1<<20))
	must(err)
	must(w.Flush())
	return append(bytes.Repeat(block.Bytes(), mebibytes), 1, 0, 0, 0xff, 0xff)
}

func blanks(name string, declared uint64, data []byte) func(*zip.Writer) {
	return addRaw(zip.FileHeader{Name: name, Method: zip.Deflate, UncompressedSize64: declared}, data)
}

func repeated(n int, one func(i int) func(*zip.Writer)) func(*zip.Writer) {
	return func(w *zip.Writer) {
		for i := range n {
			one(i)(w)
		}
	}
}

func emptyFiles(n int, format string) func(*zip.Writer) {
	return repeated(n, func(i int) func(*zip.Writer) { return addRaw(zip.FileHeader{Name: fmt.Sprintf(format, i)}, nil) })
}

func aliasBomb() string {
	text := "---\nname: guide\ndescription: x\nl0: &l0 [a, a, a, a, a, a, a, a, a]\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*l%d,", i-1), 9))
	}
	return text + "---\n"
}

type bomb struct {
	archive []byte
	kind    error
	words   string
}

func bombs() map[string]bomb {
	gibibyte, eight := deflatedBlanks(1024), deflatedBlanks(8)
	return map[string]bomb{
		"one large file": {plugin(nil).zip(blanks("skills/guide/a.md", 1<<30, gibibyte)), ErrLimit, "8 MiB"},
		"many files": {plugin(nil).zip(repeated(100, func(i int) func(*zip.Writer) { return blanks(fmt.Sprintf("skills/guide/%d.md", i), 8<<20, eight) })),
			ErrLimit, "128 MiB"},
		"a lying header":   {plugin(nil).zip(blanks("skills/guide/a.md", 100, gibibyte)), ErrPackage, "corrupt"},
		"a lying manifest": {files{}.zip(blanks("plugin.json", 100, gibibyte)), ErrPackage, "corrupt"},
		"50,001 entries":   {plugin(nil).zip(emptyFiles(maxEntries-2, "f%d")), ErrLimit, "50000 entries"},
		"400,000 entries":  {plugin(nil).zip(emptyFiles(400_000, "f%d")), ErrLimit, "50000 entries"},
	}
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestABombIsRefusedInLittleMemory(t *testing.T) {
	for name, b := range bombs() {
		t.Run(name, func(t *testing.T) {
			var err error
			if used := allocated(func() { _, err = read(b.archive, Options{}) }); used > 48<<20 {
				t.Errorf("allocated %d MiB", used>>20)
			}
			wantRejection(t, err, b.kind, b.words)
		})
	}
}

func TestAnAliasBombIsolatesItsSkillUnexpanded(t *testing.T) {
	for _, text := range []string{aliasBomb(), "---\nname: guide\ndescription: x\nloop: &a [*a]\n---\n"} {
		var p *Package
		if used := allocated(func() { p = mustRead(t, plugin(files{"skills/guide/SKILL.md": text})) }); used > 8<<20 {
			t.Errorf("allocated %d MiB", used>>20)
		}
		wantKept(t, p, keptMain)
		wantFindings(t, p.Findings, "skill-isolated skills/guide/SKILL.md")
	}
}

func TestEachLimitAdmitsItsValueAndRefusesOneMore(t *testing.T) {
	padded := func(text string, size int) string { return text + strings.Repeat(" ", size-len(text)) }
	for name, c := range map[string]struct {
		limit   int
		archive func(n int) []byte
	}{
		"entries":    {maxEntries, func(n int) []byte { return plugin(nil).zip(emptyFiles(n-3, "f%d")) }},
		"kept files": {maxKeptFiles, func(n int) []byte { return plugin(nil).zip(emptyFiles(n-1, "skills/guide/%d.md")) }},
		"path bytes": {maxPathBytes, func(n int) []byte { return plugin(files{strings.Repeat("a", n): ""}).zip() }},
		"path depth": {maxPathDepth, func(n int) []byte { return plugin(files{strings.Repeat("a/", n-1) + "a": ""}).zip() }},
		"manifest":   {maxManifestBytes, func(n int) []byte { return plugin(files{"plugin.json": padded(goodManifest, n)}).zip() }},
		"mcp.json":   {maxManifestBytes, func(n int) []byte { return plugin(files{"mcp.json": padded(serversText(""), n)}).zip() }},
		"SKILL.md": {maxManifestBytes, func(n int) []byte {
			return plugin(files{"skills/guide/SKILL.md": padded(skillText("guide"), n)}).zip()
		}},
		"reference": {maxFileBytes, func(n int) []byte { return plugin(files{"skills/guide/a.txt": padded("", n)}).zip() }},
		"skills": {maxSkills, func(n int) []byte {
			return plugin(nil).zip(repeated(n-1, func(i int) func(*zip.Writer) {
				return add(zip.FileHeader{Name: fmt.Sprintf("skills/s%d/SKILL.md", i)}, skillText(fmt.Sprint("s", i)))
			}))
		}},
		"items of mcpServers": {maxServerFiles, func(n int) []byte {
			return files{".claude-plugin/plugin.json": `{"mcpServers":[` + strings.Repeat("{},", n-1) + `{}]}`}.zip()
		}},
		"server files together": {maxManifestBytes, func(n int) []byte {
			return files{".claude-plugin/plugin.json": `{"mcpServers":["a.json","b.json"]}`, "a.json": "{}", "b.json": padded("{}", n-2)}.zip()
		}},
		"servers": {maxServers, func(n int) []byte {
			entries := make([]string, n)
			for i := range entries {
				entries[i] = fmt.Sprintf(`"s%d":%s`, i, goodServer)
			}
			return plugin(files{"mcp.json": serversText(strings.Join(entries, ","))}).zip()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := read(c.archive(c.limit), Options{}); err != nil {
				t.Errorf("at the limit: %v", err)
			}
			_, err := read(c.archive(c.limit+1), Options{})
			wantRejection(t, err, ErrLimit, "limit")
		})
	}
}

func TestManyPartsWithinTheirLimitsAreRefusedTogether(t *testing.T) {
	wordy := strings.Replace(skillText("s"), "name:", "note: "+strings.Repeat("a", 60<<10)+"\nname:", 1)
	for words, more := range map[string]func(*zip.Writer){
		"front matter is larger": repeated(140, func(i int) func(*zip.Writer) {
			return add(zip.FileHeader{Name: fmt.Sprintf("skills/s%d/SKILL.md", i)}, wordy)
		}),
		"list of entries": repeated(600, func(i int) func(*zip.Writer) {
			return addRaw(zip.FileHeader{Name: fmt.Sprint("f", i), Comment: wordy}, nil)
		}),
	} {
		_, err := read(plugin(nil).zip(more), Options{})
		wantRejection(t, err, ErrLimit, words)
	}
}

func TestAnOversizedArchiveIsRefusedUnread(t *testing.T) {
	_, err := Read(nil, MaxArchiveBytes+1, Options{})
	wantRejection(t, err, ErrLimit, "1 GiB")
}

func TestFindingsPastTheCapAreCounted(t *testing.T) {
	p, err := read(plugin(nil).zip(emptyFiles(maxFindingsOfCode+7, "scripts/%d.sh")), Options{})
	must(err)
	if len(p.Findings) != maxFindingsOfCode+1 {
		t.Fatalf("got %d findings", len(p.Findings))
	}
	wantWords(t, p.Findings[maxFindingsOfCode].Reason, "7 more", codeCode)
}

func BenchmarkRefuseBomb(b *testing.B) {
	all := bombs()
	all["YAML aliases"] = bomb{archive: plugin(files{"skills/guide/SKILL.md": aliasBomb()}).zip()}
	for name, bomb := range all {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if p, err := read(bomb.archive, Options{}); err == nil && len(p.Skills) > 0 {
					b.Fatal("accepted")
				}
			}
		})
	}
}
