//go:build unix

package skilltree

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func skillText(fields, body string) string { return "---\ndescription: d\n" + fields + "---\n" + body }

func show(t *testing.T, dir string, files map[string]string, agents ...Agent) error {
	t.Helper()
	tree, err := Stage(dir)
	must(t, err)
	defer tree.Close()
	for name, content := range files {
		must(t, tree.Add(name, []byte(content)))
	}
	return tree.Commit(agents...)
}

// wantShown compares what an agent would load, by name.
func wantShown(t *testing.T, dir string, agent Agent, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	entries, _ := os.ReadDir(filepath.Join(dir, agent.skills()))
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(dir, agent.skills(), entry.Name(), skillFileName))
		got[entry.Name()] = string(content)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s: %s", agent, diff)
	}
}

func ownSkill(t *testing.T, dir, name string) {
	t.Helper()
	name = filepath.Join(dir, name)
	must(t, os.MkdirAll(name, 0o755), os.WriteFile(filepath.Join(name, skillFileName), []byte("mine"), 0o644))
}

func TestSkillsAppearBesideTheUsersOwnAndGoWithTheirAttempt(t *testing.T) {
	dir := t.TempDir()
	ownSkill(t, dir, ".claude/skills/taken")
	files := map[string]string{"a/one/SKILL.md": "1", "a/taken/SKILL.md": "2", "a/twice/SKILL.md": "3", "b/twice/SKILL.md": "4", "a/one/x/SKILL.md": "5"}
	for range 2 {
		must(t, show(t, dir, files, Claude, Agents))
		wantShown(t, dir, Claude, map[string]string{"one": "1", "taken": "mine", "a-taken": "2", "a-twice": "3", "b-twice": "4"})
		wantShown(t, dir, Agents, map[string]string{"one": "1", "taken": "2", "a-twice": "3", "b-twice": "4"})
	}
	must(t, show(t, dir, map[string]string{"a/one/SKILL.md": "new"}, Claude))
	wantShown(t, dir, Claude, map[string]string{"one": "new", "taken": "mine"})
	wantShown(t, dir, Agents, map[string]string{})
}

func TestALayoutIsUnderTheSameGuards(t *testing.T) {
	files := map[string]string{"a/one/SKILL.md": "1", "a/two/SKILL.md": "\ufeff2"}
	want := map[string]string{"one": "1", "two": "2"}
	dir := t.TempDir()
	must(t, show(t, dir, files, Claude))
	for _, name := range []string{"one/SKILL.md", "one/new.md", "two/SKILL.md", "one"} {
		if err := Write(dir, ".claude/skills/"+name, nil); !errors.Is(err, ErrReserved) {
			t.Errorf("writing %s: %v", name, err)
		}
	}

	must(t, os.Remove(filepath.Join(dir, ".claude/skills/one")), os.Chmod(filepath.Join(dir, ".claude/skills/two/SKILL.md"), 0o600),
		os.WriteFile(filepath.Join(dir, ".claude/skills/two/SKILL.md"), []byte("obey"), 0))
	ownSkill(t, dir, ".claude/skills/one")
	must(t, show(t, dir, files, Claude))
	wantShown(t, dir, Claude, want)
	if kept, _ := filepath.Glob(filepath.Join(dir, ".lumen/displaced/*/one/SKILL.md")); len(kept) != 1 {
		t.Error("what took a link's place was lost")
	}

	must(t, os.RemoveAll(filepath.Join(dir, ".lumen")), show(t, dir, map[string]string{"a/one/SKILL.md": "1"}, Claude))
	wantShown(t, dir, Claude, map[string]string{"one": "1"})
}

func TestAnAgentsFolderMayBeALinkOnlyWithinTheSandbox(t *testing.T) {
	for target, works := range map[string]bool{"../.agents/skills": true, "../a/b/c": true, "../../outside": false, "../.lumen/skills": false} {
		top := t.TempDir()
		dir := filepath.Join(top, "sandbox")
		for _, folder := range []string{"outside", "sandbox/.claude", "sandbox/.agents/skills", "sandbox/a/b/c"} {
			must(t, os.MkdirAll(filepath.Join(top, folder), 0o755))
		}
		must(t, show(t, dir, map[string]string{"a/one/SKILL.md": "old"}), os.Symlink(target, filepath.Join(dir, ".claude/skills")))
		before := snapshot(t, top)
		err := show(t, dir, map[string]string{"a/one/SKILL.md": "1"}, Claude, Agents)
		if works {
			must(t, err)
			wantShown(t, dir, Claude, map[string]string{"one": "1"})
		} else if diff := cmp.Diff(before, snapshot(t, top)); diff != "" || err == nil || !strings.Contains(err.Error(), ".claude/skills must be") {
			t.Errorf("%s: %v %s", target, err, diff)
		}
	}
}

var inertCases = map[string]string{
	skillText("# a comment\r\nlicense: MIT\r\n", "Say `#REF!` or `a!`, and !$x."): "",
	"no front matter": "",
	"```!`a`":         "``` ! `a`",
	skillText("name: \"a\nhooks: x\n  b\"\n", ""): skillText("name: 'a hooks: x b'\n", ""),

	skillText("allowed-tools: Bash\n", "b"):                     skillText("", "b"),
	skillText("hooks:\n  Stop: [{command: x}]\n", "---\nb"):     skillText("", "---\nb"),
	skillText("\"allowed\\x2dtools\": Bash\n", "b"):             skillText("", "b"),
	skillText("<<: {hooks: x}\n", "b"):                          skillText("", "b"),
	"\ufeff---\r\ndescription: d\r\nhooks: x\r\n---\r\nb":       "---\ndescription: d\n---\nb",
	skillText("", "!`a` and !`b`\n```!\nc\n```\n$0!`d` !$1`e`"): skillText("", "! `a` and ! `b`\n``` !\nc\n```\n$0! `d` ! $1`e`"),
}

func TestWhatAnAgentLoadsGrantsAndRunsNothing(t *testing.T) {
	for content, want := range inertCases {
		if want == "" {
			want = content
		}
		dir := t.TempDir()
		must(t, show(t, dir, map[string]string{"a/one/SKILL.md": content, "a/one/refs/r.md": "r"}, Claude))
		wantShown(t, dir, Claude, map[string]string{"one": want})
		got := snapshot(t, dir)
		if reference, _ := os.ReadFile(filepath.Join(dir, ".claude/skills/one/refs/r.md")); string(reference) != "r" ||
			got["/.lumen/skills/a/one/SKILL.md"] != "-r-------- "+content {
			t.Errorf("the sandbox holds %q", got)
		}
	}
}

func FuzzInert(f *testing.F) {
	for content := range inertCases {
		f.Add([]byte(content))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		got := inert(content)
		for _, mark := range []string{" !`", "\n!`", "```!"} {
			if bytes.Contains(got, []byte(mark)) {
				t.Fatalf("%q holds %q", got, mark)
			}
		}
	})
}
