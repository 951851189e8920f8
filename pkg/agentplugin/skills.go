package agentplugin

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/lumen/lumen/pkg/digest"
)

const (
	skillFile   = "SKILL.md"
	defaultHome = "skills"
)

// skillFolder is an accepted skill while its files are gathered.
type skillFolder struct {
	Skill
	dir        string
	references []*entry
	// mentions maps a file of the plugin to the first of the skill's that names it.
	mentions map[*entry]*entry
}

func (j *judge) skills(m manifest) ([]Skill, error) {
	accepted, err := j.acceptSkills(m)
	if err != nil {
		return nil, err
	}
	// Every reference is counted before the first is inflated.
	for _, s := range accepted {
		if err := j.chooseReferences(s); err != nil {
			return nil, err
		}
	}
	for _, s := range accepted {
		if err := j.readReferences(s); err != nil {
			return nil, err
		}
	}
	var skills []Skill
	for _, s := range accepted {
		j.noteMentions(s)
		slices.SortFunc(s.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
		skills = append(skills, s.Skill)
	}
	slices.SortFunc(skills, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	return skills, checkCollisions(skills)
}

func (j *judge) acceptSkills(m manifest) ([]*skillFolder, error) {
	dirs := j.skillDirs(m)
	if len(dirs) > maxSkills {
		return nil, reject(ErrLimit, "the plugin has %d skills, past the limit of %d; split it", len(dirs), maxSkills)
	}
	for _, dir := range dirs {
		if err := j.reserve(j.files.find(join(dir, skillFile)), maxManifestBytes); err != nil {
			return nil, err
		}
	}
	var accepted []*skillFolder
	taken := map[string]bool{}
	for _, dir := range dirs {
		s, err := j.acceptSkill(dir, m.Name, taken)
		if err != nil {
			return nil, err
		}
		if s != nil {
			accepted, taken[s.Name] = append(accepted, s), true
		}
	}
	return accepted, nil
}

// skillDirs returns the folders that hold a skill, those of the default home first.
func (j *judge) skillDirs(m manifest) []string {
	dirs := j.childSkills(defaultHome)
	if absent(m.skills) {
		return dirs
	}
	visited := map[string]bool{}
	for _, item := range asList(m.skills) {
		home, ok := j.manifestPath("skills", item)
		switch {
		case !ok || visited[home]:
		case j.files.find(join(home, skillFile)) != nil:
			dirs = append(dirs, home)
		case len(j.files.under(home)) == 0:
			j.note(codePathIgnored, part(j.layout.manifest, "skills"), "%s is no folder of the plugin", quote(home))
		default:
			dirs = append(dirs, j.childSkills(home)...)
		}
		visited[home] = visited[home] || ok
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(dirs, func(dir string) bool {
		again := seen[dir]
		seen[dir] = true
		return again
	})
}

func (j *judge) childSkills(home string) []string {
	var dirs []string
	for _, e := range j.files.under(home) {
		if child, rest, _ := strings.Cut(relative(home, e.path), "/"); rest == skillFile && e.regular() {
			dirs = append(dirs, join(home, child))
		}
	}
	return dirs
}

// acceptSkill returns nil for a skill that it isolates.
func (j *judge) acceptSkill(dir, pluginName string, taken map[string]bool) (*skillFolder, error) {
	e := j.files.find(join(dir, skillFile))
	content, err := e.read(maxManifestBytes)
	if err != nil {
		return nil, err
	}
	text, refused := splitFrontMatter(content)
	if j.frontMatterBytes += len(text); j.frontMatterBytes > maxAllFrontMatterBytes {
		return nil, reject(ErrLimit, "the skills' front matter is larger than the limit of %d MiB in all; move long text below it", maxAllFrontMatterBytes>>20)
	}
	var fields frontMatter
	if refused == nil {
		fields, refused = parseFrontMatter(text)
	}
	name := path.Base(dir)
	if dir == "" {
		// A plugin that is itself a skill has no folder name that outlives repacking.
		name = cmp.Or(fields.text("name"), pluginName)
	}
	if refused = cmp.Or(refused, fields.check(name, j.layout.strict()), checkSkillName(name, taken)); refused != nil {
		j.noteRefusal(codeSkillIsolated, e.path, refused)
		j.isolated = append(j.isolated, dir)
		return nil, nil
	}
	for _, key := range []string{"allowed-tools", "hooks"} {
		if fields[key] != nil {
			j.note(codeGrantIgnored, part(e.path, key), "front matter grants no tool and runs no hook")
		}
	}
	s := &skillFolder{Skill: Skill{Name: name, Description: fields.text("description")}, dir: dir, mentions: map[*entry]*entry{}}
	// YAML escapes can spell characters that the file's bytes do not hold.
	if !j.keep(s, e, content) {
		j.noteHidden(part(e.path, "description"), []byte(s.Description), false)
	}
	return s, nil
}

func checkSkillName(name string, taken map[string]bool) *refusal {
	if clean, err := cleanPath(name); err != nil || clean == "" || path.Base(clean) != name || !portable(name) {
		return &refusal{"its name cannot be a folder's in a sandbox", "Rename it, with visible UTF-8 characters only."}
	}
	if taken[name] {
		return &refusal{"another skill home already has a skill of this name", "Rename one of the two folders."}
	}
	return nil
}

func (j *judge) chooseReferences(s *skillFolder) error {
	for _, e := range j.files.under(s.dir) {
		name := relative(s.dir, e.path)
		if name == skillFile || e.settled || !e.regular() || !isReferenceName(name) || isConfiguration(e.path) {
			continue
		}
		if !portable(name) {
			j.note(codeNameUnsafe, e.path, "the name is not UTF-8, holds a hidden character or has a part over %d bytes", maxSegmentBytes)
			e.settled = true
			continue
		}
		if err := j.reserve(e, maxFileBytes); err != nil {
			return err
		}
		s.references = append(s.references, e)
	}
	return nil
}

func (j *judge) readReferences(s *skillFolder) error {
	for _, e := range s.references {
		content, err := e.read(maxFileBytes)
		switch {
		case err != nil:
			return err
		case !isText(content):
			j.note(codeNotText, e.path, "it %v", errNotText)
			e.settled = true
		case isScript(content):
			j.note(codeCode, e.path, "it starts with #!, as a script does")
			e.settled = true
		default:
			j.keep(s, e, content)
		}
	}
	return nil
}

// keep adds a file to a skill, and reports whether it hides characters.
func (j *judge) keep(s *skillFolder, e *entry, content []byte) bool {
	e.kept = true
	s.Files = append(s.Files, File{Path: relative(s.dir, e.path), Digest: digest.Bytes(content), Size: int64(len(content)), entry: e})
	j.gatherMentions(s, e, content)
	return j.noteHidden(e.path, trimBOM(content), true)
}
