//go:build deploy

package deploy

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

func TestTheChartLints(t *testing.T) {
	newShell(t).run("helm", "lint", "--strict", chart, "--values", values)
}

func TestEachPodGetsOnlyItsOwnSecrets(t *testing.T) {
	got := map[string][]string{}
	for _, o := range render(t).ofKind("Deployment", "Job") {
		pod := o.Spec.Template.Spec
		var secrets []string
		for _, v := range pod.Volumes {
			secrets = append(secrets, v.Secret.Name)
		}
		for _, c := range pod.Containers {
			for _, e := range c.Env {
				secrets = append(secrets, e.ValueFrom.SecretKeyRef.Name)
			}
		}
		slices.Sort(secrets)
		got[o.Metadata.Name] = slices.DeleteFunc(slices.Compact(secrets), func(name string) bool { return name == "" })
	}
	want := map[string][]string{
		"lumen-catalog":         {"lumen-catalog-database", "lumen-catalog-tls"},
		"lumen-policy":          {"lumen-audit-key", "lumen-policy-database", "lumen-policy-tls"},
		"lumen-egress":          {"lumen-egress-tls"},
		"lumen-github":          {"lumen-github-credential", "lumen-github-tls"},
		"lumen-apis":            {"lumen-apis-connections", "lumen-apis-tls"},
		"lumen-gateway":         {"lumen-gateway-tls", "lumen-mcp-tls"},
		"lumen-console":         {"lumen-console-session", "lumen-console-tls", "lumen-oidc", "lumen-webhooks"},
		"lumen-catalog-migrate": {"lumen-owner-database"},
		"lumen-policy-migrate":  {"lumen-owner-database"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

// The API server judges the rest of the security context, in TestTheChartOnACluster.
func TestPodsAreLockedDownAndSeeChangedFiles(t *testing.T) {
	for _, o := range render(t).ofKind("Deployment", "Job") {
		pod := o.Spec.Template.Spec
		c := pod.Containers[0]
		if pod.Automount == nil || *pod.Automount || !c.Security.ReadOnly || c.Resources.Limits["memory"] == "" || c.Resources.Limits["cpu"] == "" {
			t.Errorf("%s has a service account token, a writable root or no limits: %+v", o.Metadata.Name, pod)
		}
		for _, mount := range c.Mounts {
			if mount.SubPath != "" {
				t.Errorf("%s would never see a change to %s", o.Metadata.Name, mount.Path)
			}
		}
	}
}

func TestReleasesOfOneServiceEachAddUpToTheWhole(t *testing.T) {
	names := func(all objects) (names []string) {
		for _, o := range all {
			if !strings.HasSuffix(o.Metadata.Name, "-default-deny") {
				names = append(names, o.Kind+"/"+o.Metadata.Name)
			}
		}
		return slices.Sorted(slices.Values(names))
	}
	var parts objects
	for _, service := range services {
		part := render(t, only(service)...)
		part.named(t, "Deployment", "lumen-"+service)
		part.named(t, "PodDisruptionBudget", "lumen-"+service)
		parts = append(parts, part...)
	}
	whole := render(t)
	if !slices.Equal(names(parts), names(whole)) {
		t.Errorf("the parts are %v\nthe whole is %v", names(parts), names(whole))
	}
	if got, want := allowed(parts), allowed(whole); !slices.Equal(got, want) {
		t.Errorf("the parts allow %v\nthe whole allows %v", got, want)
	}
}

func TestTheOptionalServicesAreOffUnlessEnabled(t *testing.T) {
	var all objects
	text := newShell(t).run("helm", "template", "lumen", chart, "--set", "image.repository=lumen,image.tag=v1",
		"--set-json", `networkPolicy.database.to=[{"ipBlock":{"cidr":"10.1.0.5/32"}}]`)
	must(0, yaml.Load([]byte(text), &all, yaml.WithAllDocuments()))
	args := all.named(t, "Deployment", "lumen-policy").Spec.Template.Spec.Containers[0].Args
	if n := len(all.ofKind("Deployment")); n != 3 || regexp.MustCompile("gateway|audit").MatchString(strings.Join(args, " ")) {
		t.Errorf("there are %d Deployments, and policy has %q", n, args)
	}
}

func TestTheGatewayIsToldOnlyOfConnectorsThatRun(t *testing.T) {
	all := render(t, append(only("gateway"), "--set", "elsewhere={apis}")...)
	args := strings.Join(all.named(t, "Deployment", "lumen-gateway").Spec.Template.Spec.Containers[0].Args, " ")
	if !strings.Contains(args, "--apis=lumen-apis:7405") || !strings.Contains(args, "--egress=") || strings.Contains(args, "--github") {
		t.Errorf("it has %s", args)
	}
}

func TestGoLeavesAQuarterOfTheMemoryLimitFree(t *testing.T) {
	for value, want := range map[string]string{
		`resources.limits.memory="1.5Gi"`:              "1152MiB",
		`resources.limits.memory="1G"`:                 "715MiB",
		`resources.limits.memory=1073741824`:           "768MiB",
		`resources.limits.memory=null`:                 "",
		`env=[{"name":"GOMEMLIMIT","value":"900MiB"}]`: "900MiB",
	} {
		var got string
		for _, e := range render(t, "--set-json", "egress."+value).named(t, "Deployment", "lumen-egress").Spec.Template.Spec.Containers[0].Env {
			if e.Name == "GOMEMLIMIT" {
				got += e.Value
			}
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", value, got, want)
		}
	}
}

func TestAServicesImageWinsOverTheSharedOne(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	all := render(t, "--set", "image.digest="+digest, "--set", "policy.image.tag=v2")
	for _, o := range all.ofKind("Deployment", "Job") {
		want := "registry.example.org/lumen@" + digest
		if strings.HasPrefix(o.Metadata.Name, "lumen-policy") {
			want = "registry.example.org/lumen:v2"
		}
		if got := o.Spec.Template.Spec.Containers[0].Image; got != want {
			t.Errorf("%s runs %s; want %s", o.Metadata.Name, got, want)
		}
	}
}

func TestFlagsAndReplicasKeepTheirMeaning(t *testing.T) {
	all := render(t, "--values", write(t.TempDir()+"/values.yaml", `
catalog: {replicas: 0}
policy: {replicas: null}
console: {auditKey: "example.org+46cb1927+Ad53\n"}
github: {baseURL: "https://git.example.org:8443/api/v3"}
egress:
  flags: {max-response-bytes: 33554432, max-resumes: 0, allowed-hosts: [], openapi-allowed-hosts: [a.example.com, "b.example.com:8443"]}
`))
	args := slices.Concat(all.named(t, "Deployment", "lumen-egress").Spec.Template.Spec.Containers[0].Args,
		all.named(t, "Deployment", "lumen-policy").Spec.Template.Spec.Containers[0].Args,
		all.named(t, "Deployment", "lumen-console").Spec.Template.Spec.Containers[0].Args)
	for _, want := range []string{
		"--max-response-bytes=33554432", "--max-resumes=0", "--allowed-hosts=",
		"--openapi-allowed-hosts=a.example.com,b.example.com:8443", "--github-host=git.example.org",
		"--audit-key=example.org+46cb1927+Ad53",
	} {
		if !slices.Contains(args, want) {
			t.Errorf("%s is not in %q", want, args)
		}
	}
	if n := all.named(t, "Deployment", "lumen-catalog").Spec.Replicas; n == nil || *n != 0 {
		t.Error("the catalog is not scaled to 0")
	}
	if n := all.named(t, "Deployment", "lumen-policy").Spec.Replicas; n != nil {
		t.Errorf("policy has %d replicas; want that left to an autoscaler", *n)
	}
}

func TestCertManagerFillsTheSecretThatEachServiceMounts(t *testing.T) {
	all := render(t, "--set", "tls.certManager.enabled=true,tls.certManager.trustDomain=example.org,tls.certManager.issuerRef.name=ca,egress.tlsSecret=other")
	for _, service := range services {
		spec := all.named(t, "Certificate", "lumen-"+service).Spec
		volumes := all.named(t, "Deployment", "lumen-"+service).Spec.Template.Spec.Volumes
		if !slices.Equal(spec.URIs, []string{"spiffe://example.org/lumen/" + service}) ||
			!slices.Contains(spec.Usages, "server auth") || !slices.Contains(spec.Usages, "client auth") ||
			!slices.ContainsFunc(volumes, func(v volume) bool { return v.Name == "tls" && v.Secret.Name == spec.SecretName }) {
			t.Errorf("%s: %v for %v goes to %s; the pod has %v", service, spec.URIs, spec.Usages, spec.SecretName, volumes)
		}
	}
}

func TestMistakenValuesAreRefused(t *testing.T) {
	for value, want := range map[string]string{
		`image.repository=""`:                               "set image.repository",
		`image.tag=""`:                                      "set image.tag",
		`policy.replica=3`:                                  "replica",
		`egress.credentialSecret="lumen-token"`:             "credentialSecret",
		`egress.tlsSecret="lumen-github-credential"`:        "egress and github would both mount",
		`policy.databaseSecret="lumen-owner-database"`:      "migrations and policy would both mount",
		`policy.flags={"database-url":"postgres://a:b@c"}`:  "policy.flags cannot set database-url",
		`github.baseURL="http://git.example.org"`:           "baseURL",
		`networkPolicy.database.to=[]`:                      "networkPolicy.database.to is empty",
		`networkPolicy.github.to=[]`:                        "networkPolicy.github.to is empty",
		`networkPolicy.clients=[{}]`:                        "clients",
		`networkPolicy.clients=[{"podSelector":{"a":"b"}}]`: "podSelector",
		`networkPolicy.enabled=null`:                        "enabled",
		`tls.certManager.enabled=true`:                      "set tls.certManager.trustDomain",
		`gateway.url=""`:                                    "set gateway.url",
		`gateway.web.tlsSecret=""`:                          "set either gateway.web.tlsSecret",
		`console.web.tlsSecret="lumen-web"`:                 "set either console.web.tlsSecret",
		`console.url="http://lumen.example.org"`:            "url",
		`console.auditKey="PRIVATE+KEY+example.org"`:        "auditKey",
		`console.webhooksSecret="lumen-audit-key"`:          "policy and console would both mount",
		`networkPolicy.console.private=[]`:                  "could not reach its identity provider",
		`networkPolicy.apis.private=[{"port":443}]`:         "networkPolicy.apis.private[].to is empty",
		`runAs.user=0`:                                      "runAs",
	} {
		newShell(t).refuses(want, "helm", templateArgs("--set-json", value)...)
	}
}
