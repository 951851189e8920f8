package catalog_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lumen/lumen/pkg/agentplugin"
	"github.com/lumen/lumen/pkg/digest"
	"github.com/lumen/lumen/test/harness"
)

// outcome is an entry of the corpus's expected.json.
type outcome struct {
	Status          string                       `json:"status"`
	Why             string                       `json:"why"`
	Layout          string                       `json:"layout"`
	Skills          map[string]map[string]string `json:"skills"`
	IsolatedSkills  []string                     `json:"isolatedSkills"`
	Servers         []string                     `json:"servers"`
	IsolatedServers []string                     `json:"isolatedServers"`
}

// verdict is the JSON of check-agent-plugin.
type verdict struct {
	Status        string `json:"status"`
	Layout        string `json:"layout"`
	VersionDigest string `json:"version_digest"`
	Skills        []struct {
		Name  string `json:"name"`
		Files []struct {
			Path   string `json:"path"`
			Digest string `json:"digest"`
		} `json:"files"`
	} `json:"skills"`
	Servers []struct {
		Name string `json:"name"`
	} `json:"servers"`
	Findings []agentplugin.Finding `json:"findings"`
}

func (v verdict) outcome() outcome {
	o := outcome{Status: v.Status, Layout: v.Layout, Skills: map[string]map[string]string{}}
	for _, s := range v.Skills {
		o.Skills[s.Name] = map[string]string{}
		for _, f := range s.Files {
			o.Skills[s.Name][f.Path] = f.Digest
		}
	}
	for _, s := range v.Servers {
		o.Servers = append(o.Servers, s.Name)
	}
	for _, f := range v.Findings {
		switch _, entry, _ := strings.Cut(f.Path, "#"); f.Code {
		case "server-isolated":
			o.IsolatedServers = append(o.IsolatedServers, entry)
		case "skill-isolated":
			o.IsolatedSkills = append(o.IsolatedSkills, filepath.Base(filepath.Dir(f.Path)))
		}
	}
	return o
}

// served reads a version back, with the digests of the bytes that a worker gets.
func served(t *testing.T, s *harness.Stack, sum string) outcome {
	v := version(t, s.Reviewer("alpha"), sum)
	text, err := json.Marshal(v)
	check(t, err)
	var parts verdict
	check(t, json.Unmarshal(text, &parts))
	parts.Status = strings.ToLower(strings.TrimPrefix(v.GetSummary().GetStatus().String(), "VERSION_STATUS_"))
	parts.Layout = v.GetSummary().GetLayout()
	o := parts.outcome()
	for _, files := range o.Skills {
		paths := sortedKeys(files)
		digests := make([]string, len(paths))
		for i, path := range paths {
			digests[i], files[path] = files[path], "never sent"
		}
		contents, err := readFiles(t, s.Worker("alpha"), "alpha", sum, digests...)
		check(t, err)
		for i, content := range contents {
			files[paths[i]] = digest.Bytes([]byte(content)).String()
		}
	}
	return o
}

type imported struct {
	Receipt struct {
		VersionDigest string `json:"version_digest"`
		Created       bool   `json:"created"`
		ToolCount     int    `json:"tool_count"`
	} `json:"receipt"`
}

func TestPublishedPluginsGiveTheExpectedVerdictOfflineAndOnImport(t *testing.T) {
	dir := harness.Corpus(t, "plugins")
	text, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	check(t, err)
	var expected map[string]outcome
	if err := json.Unmarshal(text, &expected); err != nil || len(expected) == 0 {
		t.Fatalf("expected.json lists nothing: %v", err)
	}
	s := startCatalog(t)
	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			archive, err := os.ReadFile(filepath.Join(dir, name))
			check(t, err)
			flags := []string{"--archive", filepath.Join(dir, name), "--archive-sha256", digest.Bytes(archive).String(), "--source-name", strings.TrimSuffix(name, ".zip"), "--json"}
			checked := harness.Run(t, offline(t, t.TempDir(), append([]string{"check-agent-plugin"}, flags...)...))
			sent := s.Operator().CLI(t, append([]string{"import-agent-plugin"}, flags...)...)
			if want.Status == "rejected" {
				if checked.Code == 0 || checked.Stdout != "" || checked != sent {
					t.Errorf("check gave %+v, and import %+v", checked, sent)
				}
				wantWords(t, checked.Stderr, want.Why)
				return
			}
			v := decode[verdict](t, checked)
			if diff := cmp.Diff(want, v.outcome(), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("check (-want +got):\n%s", diff)
			}
			if sum := decode[imported](t, sent).Receipt.VersionDigest; sum != v.VersionDigest {
				t.Fatalf("check foretold %s, and import gave %s", v.VersionDigest, sum)
			}
			if diff := cmp.Diff(want, served(t, s, v.VersionDigest), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("catalog (-want +got):\n%s", diff)
			}
		})
	}
}
