// Package repolist is the connector's allowlist: which repositories serve which
// workspaces.
package repolist

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/services/github/internal/target"
)

// List is a parsed allowlist. The zero List allows nothing.
type List struct{ grants map[grant]bool }

type grant struct {
	workspace  string
	repository target.Repository
}

// Allows reports whether the workspace may use the repository.
func (l List) Allows(workspace string, repository target.Repository) bool {
	return l.grants[grant{workspace, repository}]
}

type file struct {
	Repositories []entry `yaml:"repositories"`
}

type entry struct {
	Name       string   `yaml:"name"`
	Workspaces []string `yaml:"workspaces"`
}

const form = "repositories: [{name: acme/widgets, workspaces: [alpha]}]"

// Parse reads an allowlist file. An empty file allows nothing.
func Parse(data []byte) (List, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	var f file
	if err := decoder.Decode(&f); errors.Is(err, io.EOF) {
		return List{}, nil
	} else if err != nil {
		return List{}, fmt.Errorf("%w; the form is %s", err, form)
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return List{}, errors.New("there is more than one YAML document; keep one list of repositories")
	}
	list := List{grants: map[grant]bool{}}
	for n, e := range f.Repositories {
		if err := list.add(e); err != nil {
			return List{}, fmt.Errorf("entry %d: %w", n+1, err)
		}
	}
	return list, nil
}

func (l List) add(e entry) error {
	repository, err := target.ParseRepository(e.Name)
	if err != nil {
		return err
	}
	if len(e.Workspaces) == 0 {
		return fmt.Errorf("%s names no workspace: add workspaces: [NAME], or remove the entry", repository)
	}
	for _, workspace := range e.Workspaces {
		if workspace == "" || strings.ContainsAny(workspace, "*, ") {
			return fmt.Errorf("%+.80q is not a workspace: list each one that %s serves by its exact name", workspace, repository)
		}
		l.grants[grant{workspace, repository}] = true
	}
	return nil
}
