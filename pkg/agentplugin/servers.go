package agentplugin

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// declaration is a server entry, and the file that holds it.
type declaration struct {
	file  string
	value jsontext.Value
	// contested is set when another entry gives the name another meaning.
	contested bool
}

// declarations are entries by name.
type declarations map[string]declaration

func (d declarations) add(file string, entries object) {
	for _, m := range entries {
		first, again := d[m.key]
		if !again {
			first = declaration{file: file, value: m.value}
		}
		first.contested = first.contested || !bytes.Equal(first.value, m.value)
		d[m.key] = first
	}
}

func (j *judge) servers(m manifest) ([]Server, error) {
	declared, err := j.declarations(m)
	if err != nil {
		return nil, err
	}
	var servers []Server
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		d := declared[name]
		server, refused := judgeServer(name, d.value, j.layout.name)
		if d.contested {
			refused = &refusal{"two different entries have this name", "Give each server a name of its own."}
		}
		if refused != nil {
			j.noteRefusal(codeServerIsolated, part(d.file, name), refused)
			continue
		}
		if servers = append(servers, server); len(servers) > maxServers {
			return nil, reject(ErrLimit, "the plugin has more than the limit of %d servers; split it", maxServers)
		}
	}
	return servers, nil
}

func (j *judge) declarations(m manifest) (declarations, error) {
	declared := declarations{}
	if absent(m.servers) {
		return declared, j.defaultServerFile(declared)
	}
	sources := asList(m.servers)
	if len(sources) > maxServerFiles {
		return nil, reject(ErrLimit, `"mcpServers" in %s has more than the limit of %d items; merge them`, j.layout.manifest, maxServerFiles)
	}
	// Server files share one budget, so that a list of them cannot multiply it.
	var total uint64
	for _, source := range sources {
		if source.Kind() == '{' {
			j.declare(declared, j.layout.manifest, source)
			continue
		}
		path, ok := j.manifestPath("mcpServers", source)
		e := j.files.find(path)
		switch {
		case !ok:
		case e == nil:
			j.note(codePathIgnored, part(j.layout.manifest, "mcpServers"), "an item names no file of the plugin")
		case !e.settled:
			if err := j.serverFile(declared, e); err != nil {
				return nil, err
			}
			if total += e.file.UncompressedSize64; total > maxManifestBytes {
				return nil, reject(ErrLimit, "the server files hold more than the limit of %d MiB in all; remove entries", maxManifestBytes>>20)
			}
		}
	}
	return declared, nil
}

func (j *judge) defaultServerFile(declared declarations) error {
	for _, path := range j.layout.serverFiles {
		if e := j.files.find(path); e != nil {
			return j.serverFile(declared, e)
		}
		if len(j.files.under(path)) > 0 {
			j.note(codeServersDisabled, path, "it is a folder, not a file")
		}
	}
	return nil
}

func (j *judge) serverFile(declared declarations, e *entry) error {
	e.settled = true
	content, err := e.read(maxManifestBytes)
	if err == nil {
		j.declare(declared, e.path, content)
	}
	return err
}

func (j *judge) declare(declared declarations, file string, content []byte) {
	entries, err := serverEntries(content, j.layout.strict())
	if err != nil {
		j.note(codeServersDisabled, file, "it %v", err)
	}
	declared.add(file, entries)
}

// serverEntries reads the top of a server file. Its error is a predicate.
func serverEntries(content []byte, strict bool) (object, error) {
	if !strict {
		top, err := parseMembers(content)
		if top.get("mcpServers") == nil {
			return slices.DeleteFunc(top, func(m member) bool { return m.key == "$schema" }), err
		}
	}
	top, err := parseObject(content)
	if err == nil && strict {
		err = checkServerFile(top)
	}
	if err != nil {
		return nil, err
	}
	entries, err := parseMembers(top.get("mcpServers"))
	if err != nil {
		return nil, errors.New(`lacks an object under "mcpServers"`)
	}
	return entries, nil
}

func checkServerFile(top object) error {
	if err := checkSchemaID(top, ServersSchema); err != nil {
		return err
	}
	for _, m := range top {
		if m.key != "$schema" && m.key != "mcpServers" {
			return fmt.Errorf(`has the key %s, where only "$schema" and "mcpServers" are allowed`, quote(m.key))
		}
	}
	return nil
}
