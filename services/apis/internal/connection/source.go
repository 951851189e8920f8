package connection

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/lumen/lumen/internal/call/guard"
	"github.com/lumen/lumen/internal/platform/reload"
	"github.com/lumen/lumen/services/apis/internal/connfile"
)

// source keeps one entry's Connection in step with the files that the entry names.
type source struct {
	set   *Set
	entry connfile.Entry
	// keys are the entry's keys that name files, and paths those files.
	keys, paths []string
	files       *reload.Value[*Connection]
}

const caKey = "ca_file"

func (s *Set) newSource(e connfile.Entry) *source {
	src := &source{set: s, entry: e}
	for _, file := range [][2]string{{e.Auth.SecretKey, e.Auth.SecretFile}, {caKey, e.CAFile}} {
		key, path := file[0], file[1]
		if path == "" {
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(s.path), path)
		}
		src.keys, src.paths = append(src.keys, key), append(src.paths, path)
	}
	return src
}

// refresh never falls back on an earlier secret: removing its file revokes it.
func (src *source) refresh() *Connection {
	if src.entry.Problem != "" {
		return src.broken(src.entry.Problem)
	}
	var err error
	if src.files == nil {
		src.files, err = reload.Files(src.paths, func(contents [][]byte) (*Connection, error) { return src.build(contents), nil })
	} else {
		_, err = src.files.Refresh()
	}
	if err != nil {
		return src.broken(src.unreadable(err))
	}
	return src.files.Get()
}

// unreadable names the key and not the path, which may be a secret pasted in its place.
func (src *source) unreadable(err error) string {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		for i, path := range src.paths {
			if path == failed.Path {
				return fmt.Sprintf("the file of %s cannot be read (%v); a relative path starts at the connections file's folder",
					src.keys[i], failed.Err)
			}
		}
	}
	return "a file that it names is too large; check the paths"
}

func (src *source) broken(problem string) *Connection {
	c := &Connection{Entry: src.entry, Hidden: hiddenBy(src.entry)}
	c.Problem = problem
	return c
}

func (src *source) build(contents [][]byte) *Connection {
	byKey := map[string][]byte{}
	for i, key := range src.keys {
		byKey[key] = append([]byte{}, contents[i]...) // an empty file is not an absent one
	}
	c := &Connection{Entry: src.entry, Hidden: hiddenBy(src.entry)}
	if err := src.set.open(c, byKey[c.Auth.SecretKey], byKey[caKey]); err != nil {
		return src.broken(err.Error())
	}
	return c
}

// open gives c its endpoint and its credential.
func (s *Set) open(c *Connection, secretFile, ca []byte) (err error) {
	var secret string
	if c.Auth.Kind != connfile.None {
		secret, err = readSecret(secretFile)
	}
	if err == nil && c.Auth.Kind != connfile.ClientCredentials {
		c.fixed, err = fixedCredential(c.Auth, secret)
	}
	if err != nil {
		return fmt.Errorf("the file of %s %w", c.Auth.SecretKey, err)
	}
	reach := guard.Reach{Networks: c.Networks, CA: ca}
	if c.Endpoint, err = s.endpoint(c.URL, reach); err != nil || c.Auth.Kind != connfile.ClientCredentials {
		return err
	}
	// An internal API often takes tokens from a public issuer.
	reach.AlsoPublic = true
	issuer, err := s.endpoint(c.Auth.TokenURL, reach)
	if err == nil {
		c.tokens = newTokens(c.Entry, secret, issuer)
	}
	return err
}
