package worker

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker/internal/skilltree"
)

// SkillsLayout names the folders of a sandbox in which some agent looks for skills.
type SkillsLayout string

// The layouts.
const (
	// ClaudeLayout is .claude/skills, for Claude Code.
	ClaudeLayout SkillsLayout = "claude"
	// CodexLayout is .agents/skills, and Codex's older .codex/skills.
	CodexLayout SkillsLayout = "codex"
	// AgentsLayout is .agents/skills, which several agents share.
	AgentsLayout SkillsLayout = "agents"
)

func (l SkillsLayout) agents() []skilltree.Agent {
	switch l {
	case ClaudeLayout:
		return []skilltree.Agent{skilltree.Claude}
	case CodexLayout:
		return []skilltree.Agent{skilltree.Agents, skilltree.Codex}
	case AgentsLayout:
		return []skilltree.Agent{skilltree.Agents}
	}
	return nil
}

// ParseSkillsLayouts checks the names of layouts, as a flag gives them.
func ParseSkillsLayouts(names []string) ([]SkillsLayout, error) {
	var layouts []SkillsLayout
	for _, name := range names {
		layouts = append(layouts, SkillsLayout(strings.ToLower(strings.TrimSpace(name))))
	}
	_, err := agentsOf(layouts)
	return layouts, err
}

func agentsOf(layouts []SkillsLayout) ([]skilltree.Agent, error) {
	var agents []skilltree.Agent
	for _, layout := range layouts {
		if layout.agents() == nil {
			return nil, fault.Invalid("%.40q is not a skills layout; use claude, codex or agents", layout)
		}
		agents = append(agents, layout.agents()...)
	}
	slices.Sort(agents)
	return slices.Compact(agents), nil
}

// SkillFile is one file of a skill, from a source other than the catalog.
type SkillFile struct {
	// Path is <extension>/<skill>/<path within the skill>.
	Path string
	// Digest is what Content must hash to.
	Digest  digest.Digest
	Content []byte
}

// WriteSkills is Attempt.MaterializeFor for files that the caller fetches, as from a gateway. At the first error, or
// file with another digest, the tree is left as it was.
func WriteSkills(dir string, files iter.Seq2[SkillFile, error], layouts ...SkillsLayout) error {
	return replaceSkills(dir, layouts, func(tree *skilltree.Staging) error {
		for file, err := range files {
			switch {
			case err != nil:
				return err
			case !isSkillPath(file.Path):
				return fault.Invalid("%.200q is not the path of a file within a skill", file.Path)
			case digest.Bytes(file.Content) != file.Digest:
				return fault.New(corev1.Reason_REASON_DIGEST_MISMATCH, "%.200q does not have its frozen digest; no skill was changed", file.Path)
			}
			if err := tree.Add(file.Path, file.Content); err != nil {
				return err
			}
		}
		return nil
	})
}

// isSkillPath is false of a name that cleaning changes, which could land in another skill.
func isSkillPath(name string) bool {
	return name == path.Clean(name) && strings.Count(name, "/") >= 2 && !strings.HasPrefix(name, "../") && !path.IsAbs(name)
}

func replaceSkills(dir string, layouts []SkillsLayout, fill func(*skilltree.Staging) error) error {
	agents, err := agentsOf(layouts)
	if err != nil {
		return err
	}
	tree, err := skilltree.Stage(dir)
	if err != nil {
		return fmt.Errorf("preparing the skills in %s: %w", dir, err)
	}
	defer tree.Close()
	if err := fill(tree); err != nil {
		return err
	}
	if err := tree.Commit(agents...); err != nil {
		return fmt.Errorf("replacing the skills in %s: %w", dir, err)
	}
	return nil
}
