//go:build deploy

package deploy

import (
	"crypto/rand"
	"fmt"
	"net"
	"strings"
	"syscall"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/platform/pki"
	"github.com/lumen/lumen/test/harness"
)

// startAPIServer runs etcd and kube-apiserver on loopback, and points the
// shell's helm and kubectl at their namespace lumen, which admits only restricted pods.
func (s *shell) startAPIServer() {
	store, peers, address := "http://"+reserve(s.t), "http://"+reserve(s.t), reserve(s.t)
	etcd := s.command("etcd", "--data-dir", s.path("etcd"), "--listen-client-urls", store, "--advertise-client-urls", store,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)
	background(s.t, etcd)

	ca := must(pki.NewCA("cluster.invalid", pki.ValidFor(time.Hour)))
	cert, key, token := s.path("apiserver.crt"), s.path("apiserver.key"), rand.Text()
	must(0, must(ca.IssueWeb(pki.ValidFor(time.Hour), "127.0.0.1")).Write(cert, key))
	_, port, _ := net.SplitHostPort(address)
	background(s.t, s.command("kube-apiserver", "--etcd-servers", store,
		"--bind-address", "127.0.0.1", "--secure-port", port, "--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none",
		"--tls-cert-file", cert, "--tls-private-key-file", key, "--service-cluster-ip-range", "10.96.0.0/24",
		"--authorization-mode", "RBAC", "--token-auth-file", write(s.path("tokens.csv"), token+",admin,admin,system:masters\n"),
		"--service-account-issuer", "https://"+address, "--service-account-key-file", cert, "--service-account-signing-key-file", key))
	write(s.path("kubeconfig"), fmt.Sprintf(`
apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: {token: %s}}]
contexts: [{name: test, context: {cluster: test, user: test, namespace: lumen}}]
`, address, write(s.path("cluster-ca.crt"), string(ca.CertPEM())), token))

	harness.Eventually(s.t, "kube-apiserver", func() bool {
		time.Sleep(500 * time.Millisecond)
		return s.try("kubectl", "get", "--raw", "/readyz").Code == 0
	})
	s.run("kubectl", "create", "namespace", "lumen")
	s.run("kubectl", "label", "namespace", "lumen", "pod-security.kubernetes.io/enforce=restricted")
	// A cluster's controllers would make it.
	s.run("kubectl", "create", "serviceaccount", "default")
}

func (s *shell) get(kinds string) objects {
	var list struct{ Items objects }
	must(0, yaml.Unmarshal([]byte(s.run("kubectl", "get", kinds, "--output", "yaml")), &list))
	return list.Items
}

// tryPod has the API server judge the pod that a controller would make of a template.
func (s *shell) tryPod(o object) {
	spec := s.run("kubectl", "get", o.Kind, o.Metadata.Name, "--output", "jsonpath={.spec.template.spec}")
	pod := write(s.path("pod.json"), `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"trial"},"spec":`+spec+`}`)
	s.run("kubectl", "create", "--dry-run=server", "--warnings-as-errors", "--filename", pod)
}

// helm runs a command that waits for hooks, and calls work for each Job meanwhile.
func (s *shell) helm(work func(job object), args ...string) {
	var output strings.Builder
	cmd := s.command("helm", append(args, "--timeout", "3m")...)
	cmd.Stdout, cmd.Stderr = &output, &output
	process := must(child.Start(cmd, syscall.SIGKILL))
	for done := map[string]bool{}; process.Running(); time.Sleep(200 * time.Millisecond) {
		for _, job := range s.get("jobs") {
			if done[job.Metadata.Name] {
				continue
			}
			done[job.Metadata.Name] = true
			work(job)
			s.run("kubectl", "patch", "job", job.Metadata.Name, "--subresource", "status", "--type", "merge", "--patch", fmt.Sprintf(
				`{"status":{"startTime":%[1]q,"completionTime":%[1]q,"succeeded":1,"conditions":[{"type":"SuccessCriteriaMet","status":"True"},{"type":"Complete","status":"True"}]}}`,
				time.Now().UTC().Format(time.RFC3339)))
		}
	}
	if err := process.Wait(); err != nil || strings.Contains(strings.ToLower(output.String()), "warn") {
		s.t.Fatalf("helm %q: %v\n%s", args, err, output.String())
	}
}
