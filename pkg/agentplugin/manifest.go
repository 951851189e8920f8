package agentplugin

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The $schema values of Agent Plugins 1.0.0. They are compared, never fetched.
const (
	ManifestSchema = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"
	ServersSchema  = "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json"
)

// manifest is what Lumen takes from a manifest of any layout.
type manifest struct {
	Metadata
	// skills and servers say where an adapter's components are; nil for the defaults.
	skills, servers jsontext.Value
}

func (j *judge) manifest() (manifest, error) {
	e := j.files.find(j.layout.manifest)
	e.settled = true
	content, err := e.read(maxManifestBytes)
	if err != nil {
		return manifest{}, err
	}
	m, ignored, err := parseManifest(content, j.layout.strict())
	if err != nil {
		return manifest{}, reject(ErrPackage, "the manifest %s %v; mend it and repack the archive", e.path, err)
	}
	for _, key := range ignored {
		j.note(codeFieldIgnored, part(e.path, key), "Lumen does not act on this field")
	}
	j.noteHidden(e.path, []byte(m.Name+m.Version+m.Description+m.License), false)
	return m, nil
}

// parseManifest also returns the keys that it ignored. Its error is a predicate.
func parseManifest(content []byte, strict bool) (m manifest, ignored []string, err error) {
	fields, err := parseObject(content)
	if err == nil && strict {
		err = checkManifest(fields)
	}
	if err != nil {
		return manifest{}, nil, err
	}
	texts := map[string]*string{"name": &m.Name, "version": &m.Version, "description": &m.Description, "license": &m.License}
	for _, f := range fields {
		used := true
		switch {
		case texts[f.key] != nil:
			*texts[f.key], used = asText(f.value)
		case f.key == "skills" && !strict:
			m.skills = f.value
		case f.key == "mcpServers" && !strict:
			m.servers = f.value
		default:
			used = descriptive(f.key)
		}
		if !used {
			ignored = append(ignored, f.key)
		}
	}
	return m, ignored, nil
}

func descriptive(key string) bool {
	switch key {
	case "$schema", "author", "homepage", "repository", "keywords":
		return true
	}
	return false
}

var pluginName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,62}[a-z0-9])?$`)

// checkManifest finds the faults that section 5 of the specification makes fatal.
func checkManifest(fields object) error {
	if err := checkSchemaID(fields, ManifestSchema); err != nil {
		return err
	}
	name, _ := fields.text("name")
	if !pluginName.MatchString(name) || strings.Contains(name, "--") || strings.Contains(name, "..") {
		return errors.New(`needs a "name" of 1 to 64 of a-z, 0-9, "-" and ".", with a letter or digit at each end and no "--" or ".."`)
	}
	for _, f := range fields {
		switch f.key {
		case "version", "description", "homepage", "repository", "license":
			if f.value.Kind() != '"' {
				return fmt.Errorf("has a %q that is not a string", f.key)
			}
		case "keywords":
			if !isTextList(f.value) {
				return errors.New(`has "keywords" that are not a list of strings`)
			}
		case "author":
			if !isAuthor(f.value) {
				return errors.New(`has an "author" that is not an object of the strings "name", "email" and "url"`)
			}
		}
	}
	return nil
}

func checkSchemaID(fields object, want string) error {
	id, ok := fields.text("$schema")
	switch {
	case !ok:
		return fmt.Errorf(`lacks "$schema": %q`, want)
	case id != want:
		return fmt.Errorf(`has the unsupported "$schema" %s, where Lumen reads version 1.0.0, %q`, quote(id), want)
	}
	return nil
}

func isTextList(v jsontext.Value) bool {
	for _, item := range asList(v) {
		if item.Kind() != '"' {
			return false
		}
	}
	return v.Kind() == '['
}

func isAuthor(v jsontext.Value) bool {
	fields, err := parseObject(v)
	for _, f := range fields {
		if f.key != "name" && f.key != "email" && f.key != "url" || f.value.Kind() != '"' {
			return false
		}
	}
	return err == nil
}

// manifestPath reads a path that an adapter's manifest gives under a key.
func (j *judge) manifestPath(key string, value jsontext.Value) (string, bool) {
	raw, ok := asText(value)
	if !ok {
		j.note(codePathIgnored, part(j.layout.manifest, key), "an item is not a path")
		return "", false
	}
	for _, root := range []string{"${CLAUDE_PLUGIN_ROOT}", "${CURSOR_PLUGIN_ROOT}", "${PLUGIN_ROOT}", "${extensionPath}"} {
		if rest, ok := strings.CutPrefix(raw, root); ok {
			raw = "./" + rest
		}
	}
	clean, err := cleanPath(raw)
	if err != nil {
		j.note(codePathIgnored, part(j.layout.manifest, key), "an item %v", err)
	}
	return clean, err == nil
}
