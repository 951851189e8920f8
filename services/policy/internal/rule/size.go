package rule

import (
	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// ManifestBytes returns at least what a pin adds to a manifest, beside its definition.
func (p Pin) ManifestBytes() int64 {
	const digestsAndFraming = 256
	return int64(digestsAndFraming + len(p.ToolID) + len(p.Connection))
}

// manifestBytes returns at least the size of the manifest that an attempt would be given.
func (d *Draft) manifestBytes() (total int64) {
	for _, in := range d.Installations {
		total += in.VersionBytes
	}
	for _, t := range d.Tools {
		if t.Enabled {
			total += t.ManifestBytes() + t.DefinitionBytes
		}
	}
	return total
}

// ContentBytes returns the size of the version or the definition that a command brings.
func ContentBytes(c Command) int64 {
	switch c := c.(type) {
	case Install:
		return c.Version.Bytes
	case Enable:
		if c.Definition != nil {
			return int64(len(c.Definition.Stored))
		}
	}
	return 0
}

// CheckManifestBytes refuses tools and skills that are too large to be given to an attempt.
func CheckManifestBytes(workspace string, size int64) error {
	if size <= tool.MaxManifestBytes {
		return nil
	}
	return fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED,
		"the tools and skills of %s come to over %d MiB, which is all that an attempt can be given; "+
			"enable fewer tools, or spread them over workspaces (lumen tool list --enabled shows their sizes)",
		workspace, tool.MaxManifestBytes>>20)
}
