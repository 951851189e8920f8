//go:build deploy

package deploy

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/test/harness"
)

const (
	module  = "github.com/lumen/lumen"
	release = "v0.9.9"
	// imageFolder is where the Dockerfile puts the programs.
	imageFolder = "/usr/local/bin/"
)

// tagRelease commits the shell's folder as a repository of its own.
func (s *shell) tagRelease() {
	s.env = append(s.env, "GIT_CONFIG_GLOBAL="+os.DevNull)
	s.run("git", "init", "--quiet")
	s.run("git", "remote", "add", "origin", "https://"+module)
	s.run("git", "add", ".")
	s.run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "--quiet", "--message", "Release")
	s.run("git", "tag", release)
}

func wantRelease(s *shell, bin string) {
	s.t.Helper()
	for _, program := range programs() {
		if got := s.run(filepath.Join(bin, program), "--version"); !strings.HasSuffix(got, " "+release+"\n") {
			s.t.Errorf("%s --version gives %q; want %s", program, got, release)
		}
	}
}

// tour has the demo start an installation's lumen dev, and make governed calls through it.
func tour(s *shell, bin string) {
	s.t.Helper()
	wantRelease(s, bin)
	s.run("go", "build", "-C", harness.Root(), "-o", s.path("demo"), "./examples/demo")
	if out := s.run(s.path("demo"), "-bin", bin); !strings.Contains(out, "✓ the server has received exactly 1 call") {
		s.t.Errorf("no call was counted:\n%s", out)
	}
}

func TestInstallFromAnArchive(t *testing.T) {
	source := newShell(t)
	source.copyRepository()
	// Only this machine's archive can be run; make snapshot builds the others.
	config, platform := source.path(".goreleaser.yaml"), runtime.GOOS+"_"+runtime.GOARCH
	write(config, regexp.MustCompile(`targets: \[.*`+platform+`.*\]`).ReplaceAllString(read(config), "targets: ["+platform+"]"))
	source.tagRelease()
	source.run("goreleaser", "check")
	source.run("goreleaser", "release", "--skip=publish")

	name := "lumen_" + release[1:] + "_" + platform
	archive := source.path("dist/" + name + ".tar.gz")
	if sum := fmt.Sprintf("%x  %s.tar.gz", sha256.Sum256([]byte(read(archive))), name); !strings.Contains(read(source.path("dist/checksums.txt")), sum) {
		t.Errorf("checksums.txt lacks %s", sum)
	}
	user := newShell(t)
	user.run("tar", "-xzf", archive)
	bin := user.path(name)
	for _, file := range []string{"completions/_lumen", "completions/lumen.fish", "deploy/postgres/roles.sql", "docs/deployment.md"} {
		if !strings.Contains(read(filepath.Join(bin, file)), "lumen") {
			t.Errorf("%s is not about Lumen", file)
		}
	}
	user.run("bash", "-c", `source "$0" && complete -p lumen`, bin+"/completions/lumen.bash")
	user.run("helm", "lint", bin+"/deploy/helm/lumen", "--values", values)
	tour(user, bin)
}

func TestGoInstallFromAGitURL(t *testing.T) {
	source := newShell(t)
	source.copyRepository()
	source.tagRelease()

	user := newShell(t)
	goEnv := func(name string) string { return strings.TrimSpace(user.run("go", "env", name)) }
	install := *user
	install.env = append(slices.Clip(user.env),
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+source.dir+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module, "GIT_ALLOW_PROTOCOL=file",
		"GOPRIVATE="+filepath.Dir(module), "GOBIN="+user.path("bin"), "CGO_ENABLED=0",
		// The made-up release stays out of the real module cache, which supplies the dependencies.
		"GOMODCACHE="+user.path("modules"), "GOSUMDB=off", "GOPROXY=file://"+goEnv("GOMODCACHE")+"/cache/download,"+goEnv("GOPROXY"))
	install.run("go", "install", "-modcacherw", "-trimpath", module+"/cmd/...@latest")
	tour(user, user.path("bin"))
}

func TestTheDockerfilesBuildStepMakesStaticPrograms(t *testing.T) {
	s := newShell(t)
	var context []string
	for _, match := range regexp.MustCompile(`(?m)^!(.+)`).FindAllStringSubmatch(read(inRepository(".dockerignore")), -1) {
		context = append(context, match[1])
	}
	s.copyRepository(context...)
	dockerfile := strings.ReplaceAll(read(inRepository("Dockerfile")), "\\\n", "")
	s.env = append(s.env, "TARGETARCH="+runtime.GOARCH, "VERSION="+release)
	s.run("sh", "-c", regexp.MustCompile(`(?m)^RUN (.*go build.*)`).FindStringSubmatch(dockerfile)[1])
	wantRelease(s, s.path("bin"))
	if info := s.run("go", "version", "-m", "bin/lumen-egress"); !strings.Contains(info, "CGO_ENABLED=0") {
		t.Errorf("it needs a C library, and the image has none:\n%s", info)
	}
	if !strings.Contains(dockerfile, "/src/bin/ "+imageFolder+"\n") {
		t.Errorf("the image's programs are not in %s", imageFolder)
	}
}

func TestAChangeThatBreaksTheLastReleaseFailsLint(t *testing.T) {
	s := newShell(t)
	s.copyRepository("Makefile", "mk", "buf.yaml", "proto", "tools")
	s.tagRelease()
	write(s.path("LAST_RELEASE"), s.run("git", "rev-parse", "HEAD"))
	tools := filepath.Dir(must(exec.LookPath("buf")))
	makeArgs := func(args ...string) []string {
		return append([]string{"TOOLS=" + tools, "--old-file", tools + "/.built"}, args...)
	}
	if plan := s.run("make", makeArgs("--dry-run", "lint")...); !strings.Contains(plan, "buf breaking --against") {
		t.Errorf("make lint would run:\n%s", plan)
	}
	s.run("make", makeArgs("breaking-proto")...)

	file := must(filepath.Glob(s.path("proto/lumen/egress/v1/*.proto")))[0]
	write(file, strings.Replace(read(file), "rpc CallTool(", "rpc Call(", 1))
	s.refuses(`"CallTool"`, "make", makeArgs("breaking-proto")...)

	write(s.path("LAST_RELEASE"), strings.Repeat("1", 40))
	s.refuses("lacks the last release", "make", makeArgs("breaking-proto")...)
}
