package mcpserver

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	skillsExtension = "io.modelcontextprotocol/skills"
	skillScheme     = "skill://"
	skillFileName   = "SKILL.md"
	// entryBytes is about what a file adds to a listing, besides its URI.
	entryBytes = 160
)

// ReadFiles gives each of a version's files to each, once it has checked the file against its digest.
type ReadFiles func(ctx context.Context, version string, digests []string, each func(digest string, content []byte)) error

// Skills are the skills of one manifest, as the resources skill://EXTENSION/SKILL/PATH. Their files stay in the
// catalog until a client reads them.
type Skills struct {
	read ReadFiles
	// files are in the order of their URIs, and skills are the SKILL.md files among them.
	files, skills []*skillFile
	// byPath has each file under its unescaped URI.
	byPath map[string]*skillFile
}

type skillFile struct {
	*corev1.SkillFile
	uri, version string
	skill        *corev1.Skill
	// parts are, for a SKILL.md, all its skill's files.
	parts []*skillFile
}

// NewSkills names the skills' files for clients.
func NewSkills(frozen []*policyv1.FrozenSkills, read ReadFiles) *Skills {
	s := &Skills{read: read, byPath: map[string]*skillFile{}}
	for _, extension := range frozen {
		for _, skill := range extension.GetSkills() {
			var parts []*skillFile
			for _, file := range skill.GetFiles() {
				name := extension.GetExtension() + "/" + skill.GetName() + "/" + file.GetPath()
				f := &skillFile{SkillFile: file, uri: skillURI(name), version: extension.GetVersionDigest(), skill: skill}
				s.byPath[skillScheme+name], parts = f, append(parts, f)
			}
			if i := slices.IndexFunc(parts, func(f *skillFile) bool { return f.GetPath() == skillFileName }); i >= 0 {
				parts[i].parts, s.skills = parts, append(s.skills, parts[i])
			}
			s.files = append(s.files, parts...)
		}
	}
	for _, files := range [][]*skillFile{s.files, s.skills} {
		slices.SortFunc(files, func(a, b *skillFile) int { return strings.Compare(a.uri, b.uri) })
	}
	return s
}

func skillURI(name string) string {
	segments := strings.Split(name, "/")
	for i, segment := range segments {
		segments[i] = url.PathEscape(segment)
	}
	return skillScheme + strings.Join(segments, "/")
}

// Weight estimates the bytes that the names take.
func (s *Skills) Weight() (bytes int64) {
	for _, f := range s.files {
		bytes += int64(3 * f.listedBytes())
	}
	return bytes
}

func (f *skillFile) listedBytes() int {
	if f.parts == nil {
		return entryBytes + len(f.uri)
	}
	return entryBytes + len(f.uri) + len(f.skill.GetDescription())
}

func (f *skillFile) mimeType() string {
	known := map[string]string{".md": "text/markdown", ".json": "application/json", ".yaml": "application/yaml", ".yml": "application/yaml"}
	return cmp.Or(known[strings.ToLower(path.Ext(f.GetPath()))], "text/plain")
}

func (s *Skills) find(uri string) (*skillFile, error) {
	if name, err := url.PathUnescape(uri); err == nil && s.byPath[name] != nil {
		return s.byPath[name], nil
	}
	e := refusal(invalidParams, "this session has no such resource; list its resources or skills")
	e.Data = encode(object{"uri": encode(uri)})
	return nil, e
}

type resource struct {
	URI         string `json:"uri"`
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
	MIMEType    string `json:"mimeType"`
	Size        int64  `json:"size"`
}

type resourceList struct {
	common
	Resources  []resource `json:"resources"`
	NextCursor string     `json:"nextCursor,omitzero"`
}

func (o Offer) listResources(x *exchange) (result, error) {
	files, next, err := page(x, o.Skills.files, func(f *skillFile) (string, int) { return f.uri, f.listedBytes() })
	list := &resourceList{NextCursor: next}
	for _, f := range files {
		r := resource{URI: f.uri, Name: f.skill.GetName() + "/" + f.GetPath(), MIMEType: f.mimeType(), Size: f.GetSize()}
		if f.parts != nil {
			r.Name, r.Description = f.skill.GetName(), f.skill.GetDescription()
		}
		list.Resources = append(list.Resources, r)
	}
	return list, err
}

type templateList struct {
	common
	Templates []struct{} `json:"resourceTemplates"`
}

func (Offer) listTemplates(*exchange) (result, error) { return &templateList{}, nil }

type resourceContents struct {
	common
	Contents []object `json:"contents"`
}

func (o Offer) readResource(x *exchange) (result, error) {
	f, err := o.Skills.find(x.Params.URI)
	if err != nil {
		return nil, err
	}
	if err := x.awaitRoom(int(f.GetSize())); err != nil {
		return nil, err
	}
	contents := object{"uri": encode(x.Params.URI), "mimeType": encode(f.mimeType())}
	err = o.Skills.read(x.ctx, f.version, []string{f.GetDigest()}, func(_ string, content []byte) {
		if utf8.Valid(content) {
			contents["text"] = encode(string(content))
		} else {
			contents["blob"] = encode(base64.StdEncoding.EncodeToString(content))
		}
	})
	return &resourceContents{Contents: []object{contents}}, err
}

// skillEntry is a skill as the Skills extension describes it.
type skillEntry struct {
	URI         string         `json:"uri"`
	FrontMatter jsontext.Value `json:"frontmatter"`
	Resources   []skillPart    `json:"resources"`
}

type skillPart struct {
	URI    string `json:"uri"`
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
}

type skillList struct {
	common
	Skills     []skillEntry `json:"skills"`
	NextCursor string       `json:"nextCursor,omitzero"`
}

// describedBytes is what describing a skill takes: reading its SKILL.md, and listing its files.
func (f *skillFile) describedBytes() (key string, bytes int) {
	for _, part := range f.parts {
		bytes += part.listedBytes()
	}
	return f.uri, bytes + int(f.GetSize())
}

func (o Offer) listSkills(x *exchange) (result, error) {
	skills, next, err := page(x, o.Skills.skills, (*skillFile).describedBytes)
	if err != nil {
		return nil, err
	}
	entries, err := o.Skills.describe(x.ctx, skills)
	return &skillList{Skills: entries, NextCursor: next}, err
}

type oneSkill struct {
	common
	Skill skillEntry `json:"skill"`
}

func (o Offer) getSkill(x *exchange) (result, error) {
	f, err := o.Skills.find(x.Params.URI)
	if err != nil {
		return nil, err
	}
	if f.parts == nil {
		return nil, refusal(invalidParams, "that file is no skill; give the URI of a skill's %s", skillFileName)
	}
	_, bytes := f.describedBytes()
	if err := x.awaitRoom(bytes); err != nil {
		return nil, err
	}
	entries, err := o.Skills.describe(x.ctx, []*skillFile{f})
	if err != nil {
		return nil, err
	}
	return &oneSkill{Skill: entries[0]}, nil
}

func (s *Skills) describe(ctx context.Context, skills []*skillFile) ([]skillEntry, error) {
	byVersion, frontMatters := map[string][]string{}, map[string]object{}
	for _, f := range skills {
		byVersion[f.version] = append(byVersion[f.version], f.GetDigest())
	}
	for version, digests := range byVersion {
		err := s.read(ctx, version, digests, func(digest string, content []byte) { frontMatters[digest] = frontMatter(content) })
		if err != nil {
			return nil, err
		}
	}
	entries := make([]skillEntry, len(skills))
	for i, f := range skills {
		// The extension demands these two, and some layouts of package leave the name to the folder.
		fields := object{"name": encode(f.skill.GetName()), "description": encode(f.skill.GetDescription())}
		for key, value := range frontMatters[f.GetDigest()] {
			if fields[key] == nil || value.Kind() == '"' {
				fields[key] = value
			}
		}
		entries[i] = skillEntry{URI: f.uri, FrontMatter: encode(fields)}
		for _, part := range f.parts {
			entries[i].Resources = append(entries[i].Resources, skillPart{part.uri, part.GetDigest(), part.GetSize()})
		}
	}
	return entries, nil
}
