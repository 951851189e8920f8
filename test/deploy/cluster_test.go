//go:build deploy

package deploy

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/test/harness"
)

func TestTheChartOnACluster(t *testing.T) {
	s := newSite(newShell(t))
	s.startAPIServer()
	s.createPrerequisites()
	install := []string{"upgrade", "--install", "lumen", chart, "--values", values, "--values", write(s.path("site.yaml"), `
tls: {bundleConfigMap: lumen-bundle}
policy: {external: {enabled: true}, flags: {approval-ttl: 5m}}
egress: {flags: {max-response-bytes: 33554432, allowed-hosts: []}}
github: {caConfigMap: github-ca, baseURL: "`+s.github.URL()+`"}
console: {oidc: {issuer: "", secret: ""}, auditKey: "`+strings.TrimSpace(read(s.path("lumen-pki/audit.pub")))+`"}
gateway: {web: {tlsSecret: "", plaintext: true}}
`)}
	var migrated []string
	migrate := func(job object) {
		s.get("networkpolicies").named(t, "NetworkPolicy", job.Metadata.Name)
		s.tryPod(job)
		s.node.complete(s.containerOf(job))
		migrated = append(migrated, job.Metadata.Name)
	}
	s.helm(migrate, install...)
	if !slices.Equal(migrated, []string{"lumen-catalog-migrate", "lumen-policy-migrate"}) {
		t.Fatalf("the install ran %v", migrated)
	}

	t.Log("the stored Deployments start the real programs")
	deployments := s.get("deployments")
	addresses := s.resolveServices(deployments)
	for _, d := range deployments {
		s.tryPod(d)
		background(t, s.node.command(s.containerOf(d)))
	}
	s.use(addresses)
	var metrics string
	for _, d := range deployments {
		if d.Metadata.Name == "lumen-console" {
			harness.Eventually(t, "the webhook to be tried", func() bool {
				return strings.Contains(fetch(t, s.portOf(d, "admin"), "/metrics"), "lumen_console_webhook_failures{")
			})
		}
		c := d.Spec.Template.Spec.Containers[0]
		for _, p := range []probe{c.Startup, c.Liveness, c.Readiness} {
			fetch(t, s.portOf(d, p.Get.Port), p.Get.Path)
		}
		metrics += fetch(t, s.portOf(d, "admin"), "/metrics")
	}
	checkAlertsAgainst(t, metrics)

	t.Log("an upgrade of one service leaves the others' Deployments as they were")
	s.helm(migrate, append(install, "--set", "policy.image.tag=v1.1.0,policy.replicas=3")...)
	for _, d := range s.get("deployments") {
		if changed := d.Metadata.Generation > 1; changed != (d.Metadata.Name == "lumen-policy") {
			t.Errorf("%s is at generation %d", d.Metadata.Name, d.Metadata.Generation)
		}
	}

	t.Log("a service can move to a release of its own")
	s.helm(migrate, append(install, "--set", "egress.enabled=false")...)
	s.helm(migrate, append([]string{"install", "egress", chart, "--values", values}, only("egress")...)...)
	if n := len(s.get("deployments")); n != len(services) {
		t.Errorf("there are %d Deployments", n)
	}
}

// createPrerequisites does what docs/deployment.md says to do before an install.
func (s *site) createPrerequisites() {
	create := func(args ...string) { s.run("kubectl", append([]string{"create"}, args...)...) }
	db := must(startPostgres(s.t).Database(s.t.Context(), postgres.NewSecret()))
	for _, role := range []postgres.Role{postgres.Owner, postgres.Catalog, postgres.Policy} {
		create("secret", "generic", fmt.Sprintf("lumen-%s-database", role), "--from-file=url="+write(s.path("url"), db.URL(role)))
	}
	for _, service := range services {
		create("secret", "generic", "lumen-"+service+"-tls", "--from-file=lumen-pki/"+service)
	}
	create("configmap", "lumen-access", "--from-file=lumen-pki/access.yaml")
	create("configmap", "lumen-bundle", "--from-file=lumen-pki/ca.crt")
	create("secret", "generic", "lumen-github-credential", "--from-file="+write(s.path("credential.yaml"), string(s.github.AppCredential())))
	create("configmap", "lumen-github-allowlist", "--from-file="+write(s.path("allowlist.yaml"), allowlist))
	create("secret", "generic", "lumen-audit-key", "--from-file=lumen-pki/audit.key")
	create("secret", "generic", "lumen-apis-connections",
		"--from-file="+write(s.path("connections.yaml"), connections), "--from-file="+write(s.path("billing.token"), "made-up\n"))
	create("secret", "generic", "lumen-console-session", "--from-literal=session.key="+rand.Text()+rand.Text())
	create("secret", "generic", "lumen-webhooks", "--from-file="+write(s.path("webhooks.yaml"), s.webhooks))
	create("configmap", "github-ca", "--from-file="+write(s.path("ca.crt"), string(s.github.CA())))
}

// containerOf fills a pod's volumes and variables from the API server, as a kubelet does.
func (s *site) containerOf(o object) container {
	stored := s.get("secrets,configmaps")
	secret := func(name string) map[string]string {
		files := map[string]string{}
		for key, value := range stored.named(s.t, "Secret", name).Data {
			files[key] = string(must(base64.StdEncoding.DecodeString(value)))
		}
		return files
	}
	pod := o.Spec.Template.Spec
	folders := map[string]string{}
	for _, v := range pod.Volumes {
		var files map[string]string
		if v.Secret.Name != "" {
			files = secret(v.Secret.Name)
		} else if v.ConfigMap.Name != "" {
			files = stored.named(s.t, "ConfigMap", v.ConfigMap.Name).Data
		}
		folders[v.Name] = s.t.TempDir()
		for name, text := range files {
			write(filepath.Join(folders[v.Name], name), text)
		}
	}
	spec := pod.Containers[0]
	c := container{o.Metadata.Name, slices.Concat(spec.Command, spec.Args), map[string]string{}, map[string]string{}}
	for _, mount := range spec.Mounts {
		c.mounts[mount.Path] = folders[mount.Name]
	}
	for _, e := range spec.Env {
		c.env[e.Name] = e.Value
		if ref := e.ValueFrom.SecretKeyRef; ref.Name != "" {
			c.env[e.Name] = secret(ref.Name)[ref.Key]
		}
	}
	return c
}

func (s *site) portOf(d object, name string) string {
	for _, p := range d.Spec.Template.Spec.Containers[0].Ports {
		if p.Name == name {
			return s.node.open(d.Metadata.Name, p.ContainerPort)
		}
	}
	s.t.Fatalf("%s has no port called %q", d.Metadata.Name, name)
	return ""
}

// resolveServices follows each headless Service to the one Deployment that it selects.
func (s *site) resolveServices(deployments objects) map[string]string {
	addresses := map[string]string{}
	all := s.get("services")
	for _, service := range services {
		spec := all.named(s.t, "Service", "lumen-"+service).Spec
		var pods selector
		must(0, spec.Selector.Decode(&pods.MatchLabels))
		selected := slices.DeleteFunc(slices.Clone(deployments), func(d object) bool { return !pods.matches(d.Spec.Template.Metadata.Labels) })
		if len(selected) != 1 || spec.ClusterIP != "None" {
			s.t.Fatalf("lumen-%s selects %d Deployments, and has the cluster IP %s", service, len(selected), spec.ClusterIP)
		}
		s.portOf(selected[0], "admin")
		if service == "gateway" || service == "console" {
			addresses[service+"-web"] = s.portOf(selected[0], all.named(s.t, "Service", "lumen-"+service+"-web").Spec.Ports[0].TargetPort)
		}
		addresses[service] = s.portOf(selected[0], spec.Ports[0].TargetPort)
		// A headless Service maps no port.
		if s.node.address(fmt.Sprintf("lumen-%s:%d", service, spec.Ports[0].Port)) != addresses[service] {
			s.t.Fatalf("lumen-%s has a port that its pods do not listen on", service)
		}
	}
	return addresses
}

// fetch wants status 200.
func fetch(t *testing.T, address, path string) string {
	t.Helper()
	var body []byte
	harness.Eventually(t, address+path, func() bool {
		response, err := http.Get("http://" + address + path)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body = must(io.ReadAll(response.Body))
		return response.StatusCode == http.StatusOK
	})
	return string(body)
}
