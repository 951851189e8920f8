package agentplugin

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/printable"
	"github.com/lumen/lumen/pkg/digest"
)

// Source is the operator's word on what a package is.
type Source struct {
	// Name is the extension's name, whatever the package calls itself.
	Name string
	// Revision is the commit or tag that was reviewed; it may be empty.
	Revision string
}

// Validate checks the source alone. Its error wraps ErrOption.
func (s Source) Validate() error {
	if err := tool.CheckSourceName(s.Name); err != nil {
		return reject(ErrOption, "%v", err)
	}
	if len(s.Revision) > maxRevisionBytes || printable.Line(s.Revision) != s.Revision {
		return reject(ErrOption, "the source revision is not one line of at most %d bytes; give a commit or a tag", maxRevisionBytes)
	}
	return nil
}

// Discovery is a report's file, and the digest that it was reviewed under.
type Discovery struct {
	Report []byte
	Digest digest.Digest
}

// Version is what importing a package stores.
type Version struct {
	// Package's findings include those on the tools.
	Package
	Source          Source
	Digest          digest.Digest
	DiscoveryDigest digest.Digest
	// Tools is sorted by server and name. Its schemas are in canonical form.
	Tools []Tool
}

// Version binds a package to its source and, unless discovery is nil, to the
// tools of its reviewed report. A rejection wraps ErrOption, ErrDigest,
// ErrLimit or ErrReport.
func (p *Package) Version(source Source, discovery *Discovery) (*Version, error) {
	if err := source.Validate(); err != nil {
		return nil, err
	}
	v := &Version{Package: *p, Source: source}
	if discovery != nil {
		if err := v.addTools(discovery); err != nil {
			return nil, err
		}
	}
	var err error
	if v.Digest, err = digest.Of("lumen.version.agent-plugin.v1", v.covered()); err != nil {
		return nil, err
	}
	return v, nil
}

func (v *Version) addTools(d *Discovery) error {
	if v.DiscoveryDigest = digest.Bytes(d.Report); v.DiscoveryDigest != d.Digest {
		return mismatch("discovery report", v.DiscoveryDigest, d.Digest)
	}
	report, err := ParseReport(d.Report)
	switch {
	case err != nil:
		return err
	case !report.Reviewed:
		return reject(ErrReport, "the discovery report has not been reviewed; go through it with lumen review-discovery")
	case report.ArchiveDigest != v.ArchiveDigest:
		return reject(ErrReport, "the discovery report is for the archive %s, not for this one, %s; run lumen discover-mcp on this archive",
			report.ArchiveDigest, v.ArchiveDigest)
	}
	v.Findings = slices.Clone(v.Findings)
	for _, t := range report.Tools {
		if !slices.ContainsFunc(v.Servers, func(s Server) bool { return s.Name == t.Server }) {
			return reject(ErrReport, "the discovery report gives the tool %s to the server %s, which the archive does not declare or Lumen did not accept; "+
				"lumen check-agent-plugin lists the accepted servers", quote(t.Name), quote(t.Server))
		}
		found, err := t.Check()
		if err != nil {
			return err
		}
		if t.InputSchema, err = digest.Canonical(t.InputSchema); err != nil {
			return err
		}
		v.Tools, v.Findings = append(v.Tools, t), append(v.Findings, found...)
	}
	slices.SortFunc(v.Tools, func(a, b Tool) int {
		return cmp.Or(strings.Compare(a.Server, b.Server), strings.Compare(a.Name, b.Name))
	})
	v.Findings = sortFindings(v.Findings)
	return nil
}

// covered is what the version digest covers. It is spelled out apart from the
// exported types, so that a field added to one of those changes no digest.
type covered struct {
	Source    [2]string                           `json:"source"`
	Archive   digest.Digest                       `json:"archive"`
	Discovery digest.Digest                       `json:"discovery"`
	Root      string                              `json:"root"`
	Layout    Layout                              `json:"layout"`
	Metadata  [4]string                           `json:"metadata"`
	Skills    map[string]map[string]digest.Digest `json:"skills"`
	Servers   map[string]string                   `json:"servers"`
	Tools     [][5]string                         `json:"tools"`
	Findings  map[string]int                      `json:"findings"`
}

func (v *Version) covered() covered {
	c := covered{
		Source: [2]string{v.Source.Name, v.Source.Revision}, Archive: v.ArchiveDigest, Discovery: v.DiscoveryDigest,
		Root: v.Root, Layout: v.Layout,
		Metadata: [4]string{v.Metadata.Name, v.Metadata.Version, v.Metadata.Description, v.Metadata.License},
		Skills:   map[string]map[string]digest.Digest{}, Servers: map[string]string{}, Findings: map[string]int{},
	}
	for _, s := range v.Skills {
		c.Skills[s.Name] = map[string]digest.Digest{}
		for _, f := range s.Files {
			c.Skills[s.Name][f.Path] = f.Digest
		}
	}
	for _, s := range v.Servers {
		c.Servers[s.Name] = s.URL
	}
	for _, t := range v.Tools {
		c.Tools = append(c.Tools, [5]string{t.Server, t.Name, t.Title, t.Description, digest.Bytes(t.InputSchema).String()})
	}
	for _, f := range v.Findings {
		c.Findings[f.Code]++
	}
	return c
}
