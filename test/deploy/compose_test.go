//go:build deploy

package deploy

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

type composeService struct {
	Command     []string
	Environment map[string]string
	Volumes     []struct{ Type, Source, Target string }
	Tmpfs       []string
	Networks    map[string]*struct{}
	Ports       []struct {
		HostIP string `json:"host_ip"`
		Target int
	}
}

type composeFile struct {
	Services map[string]composeService
	Networks map[string]struct {
		Internal bool
		Options  map[string]string `json:"driver_opts"`
	}
}

// prepareCompose follows docs/deployment.md in a copy of deploy/.
func prepareCompose(t *testing.T) *site {
	sh := newShell(t)
	sh.copyRepository("deploy")
	sh.dir = sh.path("deploy/compose")
	sh.refuses("lumen pki init", "./prepare")
	s := newSite(sh)
	s.env = append(s.env, "PATH="+s.node.bin+":"+os.Getenv("PATH"))
	s.refuses("required variable", "docker-compose", "config")
	s.run("./prepare")
	if first := s.composeFile().Services; len(first) != 7 || first["policy"].Environment["LUMEN_GATEWAY_URL"] != "" {
		t.Errorf("with no profile it has more than PostgreSQL, two migrations and four services: %v", first)
	}
	write(s.path(".env"), read(s.path(".env"))+"COMPOSE_PROFILES=apis,gateway,console\nLUMEN_APIS=apis:7405\n"+
		"LUMEN_GATEWAY_URL="+gatewayURL+"\nLUMEN_CONSOLE_URL="+consoleURL+"\n")
	return s
}

func (s *site) composeFile() (file composeFile) {
	must(0, json.Unmarshal([]byte(s.run("docker-compose", "config", "--format", "json")), &file))
	return file
}

func TestTheComposeFileStartsTheRealPrograms(t *testing.T) {
	s := prepareCompose(t)
	write(s.path("github/credential.yaml"), string(s.github.AppCredential()))
	write(s.path("github/allowlist.yaml"), allowlist)
	write(s.path("github/ca.crt"), string(s.github.CA()))
	write(s.path("apis/connections.yaml"), connections)
	write(s.path("apis/billing.token"), "made-up\n")
	write(s.path("compose.override.yaml"), `
services:
  policy: {environment: {LUMEN_GITHUB_HOST: 127.0.0.1}}
  github: {environment: {LUMEN_BASE_URL: "`+s.github.URL()+`", LUMEN_CA_FILE: /etc/lumen/github/ca.crt}}
`)
	file := s.composeFile()
	s.initialisePostgres(file.Services["postgres"])
	s.node.complete(file.container(t, "catalog-migrate"))
	s.node.complete(file.container(t, "policy-migrate"))
	addresses := map[string]string{}
	for _, name := range services {
		ports := file.Services[name].Ports
		addresses[name] = s.node.open(name, ports[0].Target)
		s.node.open(name, ports[1].Target)
		if len(ports) > 2 {
			addresses[name+"-web"] = s.node.open(name, ports[2].Target)
		}
		background(t, s.node.command(file.container(t, name)))
	}
	s.use(addresses)

	t.Log("prepare publishes a changed access file, and no broken one, and keeps the passwords")
	passwords := read(s.path(".env"))
	s.run(s.lumen, "pki", "issue", "compliance", "--role", "auditor", "--workspaces", "*")
	s.run("./prepare")
	s.awaitDoctor()
	good := read(s.path("access/access.yaml"))
	write(s.path("lumen-pki/access.yaml"), good+"typo: 1\n")
	s.refuses("typo", "./prepare")
	if read(s.path(".env")) != passwords || read(s.path("access/access.yaml")) != good {
		t.Error("the passwords or the access file changed")
	}
}

// initialisePostgres does what PostgreSQL's image does at its first start.
func (s *site) initialisePostgres(service composeService) {
	server := startPostgres(s.t)
	admin := must(url.Parse(server.URL()))
	s.node.ports["postgres:5432"] = admin.Host
	psql := *s.shell
	for name, value := range service.Environment {
		psql.env = append(slices.Clip(psql.env), name+"="+value)
	}
	run := func(args ...string) {
		psql.run(filepath.Join(server.Bin(), "psql"), append([]string{"--no-psqlrc", "--set", "ON_ERROR_STOP=1", "--dbname", admin.String()}, args...)...)
	}
	run("--command", "CREATE DATABASE "+service.Environment["POSTGRES_DB"])
	admin.Path = "/" + service.Environment["POSTGRES_DB"]
	scripts := map[string]string{}
	for _, v := range service.Volumes {
		if filepath.Dir(v.Target) == "/docker-entrypoint-initdb.d" {
			scripts[v.Target] = v.Source
		}
	}
	for _, name := range slices.Sorted(maps.Keys(scripts)) {
		run("--file", scripts[name])
	}
}

func (f composeFile) container(t *testing.T, name string) container {
	service := f.Services[name]
	c := container{name, service.Command, service.Environment, map[string]string{}}
	for _, v := range service.Volumes {
		if !must(os.Stat(v.Source)).IsDir() {
			t.Errorf("%s would never see %s replaced", name, v.Source)
		}
		c.mounts[v.Target] = v.Source
	}
	for _, tmpfs := range service.Tmpfs {
		path, _, _ := strings.Cut(tmpfs, ":")
		c.mounts[path] = t.TempDir()
	}
	return c
}

func TestComposeKeepsTheServicesApart(t *testing.T) {
	s := prepareCompose(t)
	file := s.composeFile()
	got := map[string]string{}
	for _, name := range services {
		service := file.Services[name]
		var mounts []string
		reach := map[string]bool{}
		for _, v := range service.Volumes {
			mounts = append(mounts, must(filepath.Rel(s.dir, v.Source)))
		}
		for network := range service.Networks {
			if n := file.Networks[network]; !n.Internal && n.Options["com.docker.network.bridge.enable_ip_masquerade"] != "false" {
				reach["internet"] = true
			}
			for _, other := range append([]string{"postgres"}, services...) {
				if _, shares := file.Services[other].Networks[network]; shares && other != name {
					reach[other] = true
				}
			}
		}
		login := must(url.Parse(service.Environment["LUMEN_DATABASE_URL"])).User.Username()
		got[name] = fmt.Sprintf("mounts %v, reaches %v, logs in as %q", mounts, slices.Sorted(maps.Keys(reach)), login)
		for _, p := range service.Ports {
			if p.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes %d on %q", name, p.Target, p.HostIP)
			}
		}
	}
	want := map[string]string{
		"catalog": `mounts [lumen-pki/catalog access], reaches [console gateway policy postgres], logs in as "lumen_catalog"`,
		"policy": `mounts [lumen-pki/policy access audit], reaches [apis catalog console egress gateway github postgres], ` +
			`logs in as "lumen_policy"`,
		"egress":  `mounts [lumen-pki/egress access], reaches [gateway internet policy], logs in as ""`,
		"github":  `mounts [lumen-pki/github access github], reaches [console gateway internet policy], logs in as ""`,
		"apis":    `mounts [lumen-pki/apis access apis], reaches [console gateway internet policy], logs in as ""`,
		"gateway": `mounts [lumen-pki/gateway access], reaches [apis catalog egress github policy], logs in as ""`,
		"console": `mounts [lumen-pki/console access console], reaches [apis catalog github internet policy], logs in as ""`,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
