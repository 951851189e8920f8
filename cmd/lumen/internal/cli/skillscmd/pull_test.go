package skillscmd

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/pkg/digest"
)

const (
	skillURI  = "skill://handbook/refunds/SKILL.md"
	skillText = "Ask first.\n"
)

// listing serves one page of files for ever, each with skillText, and returns the flags that reach it.
func listing(t *testing.T, files []resource, nextCursor string) gateway {
	t.Helper()
	offered := &mcp.ServerCapabilities{}
	offered.AddExtension(skillsExtension, nil)
	server := mcp.NewServer(&mcp.Implementation{Name: "skills"}, &mcp.ServerOptions{Capabilities: offered})
	server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "file", URITemplate: "skill://{+path}"},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: skillText}}}, nil
		})
	err := mcp.AddReceivingCustomMethod(server, listMethod, func(context.Context, *mcp.ServerSession, *listParams) (*listResult, error) {
		return &listResult{Skills: []listedSkill{{files}}, NextCursor: nextCursor}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(web.Close)
	g := gateway{url: web.URL, tokenFile: filepath.Join(t.TempDir(), "token")}
	if err := os.WriteFile(g.tokenFile, []byte("t"), 0o600); err != nil {
		t.Fatal(err)
	}
	return g
}

func TestABadListingIsRefusedWithItsCauseAndLeavesTheTree(t *testing.T) {
	a, dir := app.New(nil, io.Discard, io.Discard), t.TempDir()
	good := resource{skillURI, digest.Bytes([]byte(skillText)).String()}
	if err := run(t.Context(), a, listing(t, []resource{good}, ""), dir, nil); err != nil {
		t.Fatal(err)
	}
	for want, g := range map[string]gateway{
		"more than 200000 files": listing(t, slices.Repeat([]resource{{}}, maxFiles/4), "again"),
		"an empty page":          listing(t, nil, "again"),
		"no skill's file":        listing(t, []resource{{"file:///handbook/refunds/SKILL.md", good.Digest}}, ""),
		"digest":                 listing(t, []resource{{skillURI, digest.Bytes(nil).String()}}, ""),
	} {
		if err := run(t.Context(), a, g, dir, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if text, err := os.ReadFile(filepath.Join(dir, ".lumen/skills/handbook/refunds/SKILL.md")); string(text) != skillText {
			t.Errorf("after %q the skill is %q, %v", want, text, err)
		}
	}
}

func TestAPullEndsAtItsLimitOfBytes(t *testing.T) {
	transport, err := listing(t, nil, "").transport()
	if err != nil {
		t.Fatal(err)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport.mcp(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	p := puller{session: session, pulled: pulled{Bytes: maxBytes - int64(len(skillText))}}
	file := resource{skillURI, digest.Bytes([]byte(skillText)).String()}
	if _, err := p.read(t.Context(), file); err != nil {
		t.Fatalf("at the limit: %v", err)
	}
	if _, err := p.read(t.Context(), file); err == nil || !strings.Contains(err.Error(), "2 GiB") {
		t.Fatalf("past it: %v", err)
	}
}
