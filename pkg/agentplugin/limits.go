package agentplugin

// Limits on what an operator hands over.
const (
	MaxArchiveBytes = 1 << 30
	MaxReportBytes  = 16 << 20
)

const (
	maxEntries        = 50_000
	maxDirectoryBytes = 32 << 20
	maxPathBytes      = 1024
	maxPathDepth      = 64
	// A longer file name cannot be created in a sandbox.
	maxSegmentBytes = 255

	maxManifestBytes = 1 << 20 // also a server file and a SKILL.md
	maxFileBytes     = 8 << 20
	maxKeptBytes     = 128 << 20
	maxKeptFiles     = 20_000

	maxSkills          = 2000
	maxServers         = 128
	maxServerFiles     = 128
	maxServerNameBytes = 128
	maxRevisionBytes   = 256

	maxFrontMatterBytes    = 64 << 10
	maxAllFrontMatterBytes = 8 << 20
	maxFrontMatterNodes    = 10_000

	maxFindingsOfCode = 2000
	maxMentions       = 500 // of one skill
)

// ArchiveTooLarge returns the rejection of an archive past MaxArchiveBytes,
// for a caller that counts an upload as it arrives.
func ArchiveTooLarge() error {
	return reject(ErrLimit, "the archive is larger than the limit of %d GiB; repack the plugin's folder alone", MaxArchiveBytes>>30)
}

// ReportTooLarge is ArchiveTooLarge for a report past MaxReportBytes.
func ReportTooLarge() error {
	return reject(ErrLimit, "the discovery report is larger than the limit of %d MiB; drop tools with lumen review-discovery", MaxReportBytes>>20)
}

// budget counts the skill files that are to be inflated. It goes by declared
// sizes, so a bomb is refused unread; entry.read holds each file to its word.
type budget struct {
	keptFiles        int
	keptBytes        uint64
	frontMatterBytes int
}

func (b *budget) reserve(e *entry, limit uint64) error {
	if err := e.fits(limit); err != nil {
		return err
	}
	b.keptFiles++
	b.keptBytes += e.file.UncompressedSize64
	switch {
	case b.keptFiles > maxKeptFiles:
		return reject(ErrLimit, "the skills hold more than the limit of %d files; split the plugin, or remove references", maxKeptFiles)
	case b.keptBytes > maxKeptBytes:
		return reject(ErrLimit, "the skills inflate to more than the limit of %d MiB; split the plugin, or remove references", maxKeptBytes>>20)
	}
	return nil
}
