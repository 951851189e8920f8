package skilltree

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Folders of .lumen that serve the layouts.
const (
	// inertName holds a copy of each skill that an agent must not, or cannot, load as it is.
	inertName = "inert"
	// linksName holds an empty file for each link that was made, by agent and name.
	linksName = "links"
	// displacedName holds whatever had taken the place of such a link.
	displacedName = "displaced"
)

// Agent is the folder of a sandbox in whose "skills" some agents look.
type Agent string

// The folders that agents are known to read.
const (
	Claude Agent = ".claude"
	Codex  Agent = ".codex"
	Agents Agent = ".agents"
)

func (a Agent) skills() string { return path.Join(string(a), skillsName) }

// home is an agent's folder of skills.
type home struct {
	*os.Root
	agent Agent
	// reserved is the way from it to .lumen.
	reserved string
}

// openHome makes an agent's folder if need be. It follows a link, such as one from .claude/skills to
// .agents/skills, only within the sandbox.
func (s *Staging) openHome(agent Agent) (h home, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s must be a folder, or a relative link to one, in the sandbox and outside .lumen: %w", agent.skills(), err)
		}
	}()
	if err := s.sandbox.MkdirAll(agent.skills(), 0o755); err != nil {
		return h, err
	}
	top, err := filepath.EvalSymlinks(s.sandbox.Name())
	if err != nil {
		return h, err
	}
	at, err := filepath.EvalSymlinks(filepath.Join(top, agent.skills()))
	if err != nil {
		return h, err
	}
	way, err := filepath.Rel(at, filepath.Join(top, reservedName))
	if err != nil {
		return h, err
	}
	if filepath.Base(way) != reservedName {
		return h, ErrReserved
	}
	root, err := s.sandbox.OpenRoot(agent.skills())
	return home{root, agent, filepath.ToSlash(way)}, err
}

// unlink removes the links of earlier starts. Whatever stands in the place of one is moved away, and never deleted.
func (s *Staging) unlink() error {
	for _, agent := range []Agent{Claude, Codex, Agents} {
		for _, name := range entryNames(s.reserved, path.Join(linksName, string(agent))) {
			place := path.Join(agent.skills(), name)
			if _, err := s.sandbox.Lstat(place); err != nil {
				continue
			}
			if err := s.clear(place); err != nil {
				return fmt.Errorf("removing %q: %w", place, err)
			}
		}
	}
	return remove(s.reserved, linksName)
}

func (s *Staging) clear(place string) error {
	if isOurLink(s.sandbox, place) {
		return s.sandbox.Remove(place)
	}
	displaced, err := claim(s.reserved, displacedName)
	if err != nil {
		return err
	}
	defer displaced.Close()
	folder := rand.Text()[:8]
	if err := displaced.Mkdir(folder, 0o755); err != nil {
		return err
	}
	return s.sandbox.Rename(place, path.Join(reservedName, displacedName, folder, path.Base(place)))
}

// entryNames lists a folder, or nothing if the name is anything else.
func entryNames(root *os.Root, name string) (names []string) {
	if info, err := root.Lstat(name); err != nil || !info.IsDir() {
		return nil
	}
	entries, _ := fs.ReadDir(root.FS(), name)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func isOurLink(root *os.Root, name string) bool {
	target, _ := root.Readlink(name)
	for strings.HasPrefix(target, "../") {
		target = target[len("../"):]
	}
	return strings.HasPrefix(target, reservedName+"/"+skillsName+"/") || strings.HasPrefix(target, reservedName+"/"+inertName+"/")
}

// link shows the committed skills in each home.
func (s *Staging) link(homes []home) error {
	if len(homes) == 0 {
		return nil
	}
	// Links are left without a record when .lumen has been deleted.
	for _, h := range homes {
		for _, name := range entryNames(h.Root, ".") {
			if isOurLink(h.Root, name) {
				if err := h.Remove(name); err != nil {
					return err
				}
			}
		}
	}
	sharing := map[string]int{}
	for _, skill := range s.skills {
		sharing[path.Base(skill)]++
	}
	slices.Sort(s.skills)
	for _, skill := range s.skills {
		target, err := s.loadable(skill)
		if err != nil {
			return fmt.Errorf("preparing the skill %q: %w", skill, err)
		}
		qualified := strings.ReplaceAll(skill, "/", "-")
		names := []string{path.Base(skill), qualified, "lumen-" + qualified}
		if sharing[names[0]] > 1 {
			names = names[1:]
		}
		for _, h := range homes {
			if err := s.linkOne(h, target, names); err != nil {
				return fmt.Errorf("showing the skill %q in %s: %w", skill, h.agent.skills(), err)
			}
		}
	}
	return nil
}

// linkOne takes the first of the names that is free.
func (s *Staging) linkOne(h home, target string, names []string) error {
	target = h.reserved + "/" + target
	for _, name := range names {
		err := h.Symlink(target, name)
		if errors.Is(err, fs.ErrExist) {
			if existing, _ := h.Readlink(name); existing == target {
				return nil // Two agents share this folder.
			}
			continue
		}
		record := path.Join(linksName, string(h.agent))
		if err == nil {
			err = s.reserved.MkdirAll(record, 0o755)
		}
		if err != nil {
			return err
		}
		return create(s.reserved, path.Join(record, name), nil, 0o400)
	}
	return fmt.Errorf("the names %q are all taken; rename one of those skills", names)
}

// loadable returns the folder of .lumen from which an agent is to load a skill: the skill's own, or an inert copy.
func (s *Staging) loadable(skill string) (string, error) {
	from, to := path.Join(skillsName, skill), path.Join(inertName, skill)
	if !s.active[skill] {
		return from, nil
	}
	return to, fs.WalkDir(s.reserved.FS(), from, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		copied := to + strings.TrimPrefix(name, from)
		if !entry.Type().IsRegular() {
			return s.reserved.MkdirAll(copied, 0o755)
		}
		content, err := s.reserved.ReadFile(name)
		if err != nil {
			return err
		}
		if name == path.Join(from, skillFileName) {
			content = inert(content)
		}
		return create(s.reserved, copied, content, 0o400)
	})
}
