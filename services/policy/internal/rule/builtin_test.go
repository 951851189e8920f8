package rule

import (
	"slices"
	"testing"

	"github.com/lumen/lumen/internal/call/tool"
)

func githubDigests(t *testing.T, host string) []string {
	t.Helper()
	v, err := GitHubVersion(tool.GitHubTools(host))
	if err != nil {
		t.Fatal(err)
	}
	digests := []string{v.Digest}
	for _, summary := range v.Tools {
		digests = append(digests, summary.DefinitionDigest)
	}
	return digests
}

// If these change, every workspace has to review and install github again.
func TestTheBuiltInDigestsArePinnedAndCoverTheHost(t *testing.T) {
	want := []string{
		"sha256:fa1b0f6c9ba331f36813593c418bf6f6220d46b1a3e6a36f9adc046e328b29d5",
		"sha256:52ab87a213de27163ec7627f4c0b27055a1a0f5a46647f2376a80a07566db1cf",
		"sha256:ccbb00eda0986bcdfcae783447f17a2b8f27b93e4ac1dbd5644c3bb36aa5779a",
	}
	if got := githubDigests(t, "api.github.com"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := githubDigests(t, "github.example.com"); slices.ContainsFunc(got, func(d string) bool { return slices.Contains(want, d) }) {
		t.Errorf("another host shares a digest: %q", got)
	}
}
