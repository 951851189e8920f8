package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/pkg/worker/internal/skilltree"
)

// Materialize makes dir/.lumen/skills/<extension>/<skill>/ hold exactly the
// attempt's frozen skills, as files of mode 0400. Call it at each start, before
// the agent runs: it undoes whatever was changed, added or linked there. If a
// file cannot be had, or has another digest, the tree is left as it was.
func (a *Attempt) Materialize(ctx context.Context, dir string) error {
	return a.MaterializeFor(ctx, dir)
}

// MaterializeFor is Materialize, and also links each skill where the agents of the given layouts look. It leaves the
// user's own skills alone. A skill that would grant tools or run commands there is linked as a copy that does neither.
func (a *Attempt) MaterializeFor(ctx context.Context, dir string, layouts ...SkillsLayout) error {
	return replaceSkills(dir, layouts, func(tree *skilltree.Staging) error {
		for _, extension := range a.grant.Load().GetManifest().GetExtensions() {
			if err := a.client.stage(ctx, tree, extension); err != nil {
				return fmt.Errorf("copying the skills of %s: %w", extension.GetExtension(), err)
			}
		}
		return nil
	})
}

// stage writes one extension's files, holding one in memory at a time.
func (c *Client) stage(ctx context.Context, tree *skilltree.Staging, extension *policyv1.FrozenSkills) error {
	wanted, err := placesByDigest(extension)
	if err != nil {
		return err
	}
	place := func(sum digest.Digest, content []byte) error {
		for _, name := range wanted[sum] {
			if err := tree.Add(name, content); err != nil {
				return err
			}
		}
		delete(wanted, sum)
		return nil
	}
	for sum := range wanted {
		if content, ok := c.cache.get(sum); ok {
			if err := place(sum, content); err != nil {
				return err
			}
		}
	}
	var local error
	err = c.retry(ctx, func() error {
		return c.readFiles(ctx, extension.GetVersionDigest(), wanted, func(sum digest.Digest, content []byte) bool {
			local = errors.Join(c.cache.put(sum, content), place(sum, content))
			return local == nil
		})
	})
	return errors.Join(err, local)
}

func placesByDigest(extension *policyv1.FrozenSkills) (map[digest.Digest][]string, error) {
	places := map[digest.Digest][]string{}
	for _, skill := range extension.GetSkills() {
		for _, file := range skill.GetFiles() {
			sum, err := digest.Parse(file.GetDigest())
			if err != nil {
				return nil, err
			}
			name := extension.GetExtension() + "/" + skill.GetName() + "/" + file.GetPath()
			if !isSkillPath(name) {
				return nil, fmt.Errorf("the manifest names a file outside its skill: %q", name)
			}
			places[sum] = append(places[sum], name)
		}
	}
	return places, nil
}

// readFiles gives each wanted file to keep, which removes it from wanted or
// returns false to stop. A file is known by the digest of what arrived.
func (c *Client) readFiles(ctx context.Context, version string, wanted map[digest.Digest][]string, keep func(digest.Digest, []byte) bool) error {
	if len(wanted) == 0 {
		return nil
	}
	request := &catalogv1.ReadFilesRequest{Workspace: c.workspace, VersionDigest: version}
	for sum := range wanted {
		request.FileDigests = append(request.FileDigests, sum.String())
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.catalog.ReadFiles(ctx, request)
	for err == nil {
		var file *catalogv1.ReadFilesResponse
		if file, err = stream.Recv(); err != nil {
			break
		}
		if sum := digest.Bytes(file.GetContent()); wanted[sum] != nil && !keep(sum, file.GetContent()) {
			return nil
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if missing := slices.Concat(slices.Collect(maps.Values(wanted))...); len(missing) > 0 {
		return fault.New(corev1.Reason_REASON_DIGEST_MISMATCH, "the catalog did not send the frozen bytes of %q; ask an operator to check its database", slices.Min(missing))
	}
	return nil
}

// skillCache is a folder of files named by their digests, or "" for none. Each
// read is verified, so a damaged entry is only a miss.
type skillCache string

func (c skillCache) get(sum digest.Digest) ([]byte, bool) {
	if c == "" {
		return nil, false
	}
	content, err := os.ReadFile(filepath.Join(string(c), sum.Hex()))
	return content, err == nil && digest.Bytes(content) == sum
}

func (c skillCache) put(sum digest.Digest, content []byte) error {
	if c == "" {
		return nil
	}
	return writePrivate(filepath.Join(string(c), sum.Hex()), content)
}
