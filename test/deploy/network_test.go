//go:build deploy

package deploy

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// These tests open no connection. They judge the rendered NetworkPolicies by
// the rules that Kubernetes documents for them.

type selector struct {
	MatchLabels map[string]string `yaml:"matchLabels"`
}

func (s *selector) matches(labels map[string]string) bool {
	for key, value := range s.MatchLabels {
		if labels[key] != value {
			return false
		}
	}
	return true
}

type peer struct {
	Pods       *selector `yaml:"podSelector"`
	Namespaces *selector `yaml:"namespaceSelector"`
	Block      *struct {
		CIDR   string
		Except []string
	} `yaml:"ipBlock"`
}

type port struct {
	Port     int
	Protocol string
}

type rule struct {
	From, To []peer
	Ports    []port
}

// endpoint is a pod, or with no namespace an address outside the cluster.
type endpoint struct {
	name, namespace string
	labels          map[string]string
	address         string
}

func (p peer) matches(e endpoint) bool {
	if p.Block != nil {
		holds := func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(netip.MustParseAddr(e.address)) }
		return holds(p.Block.CIDR) && !slices.ContainsFunc(p.Block.Except, holds)
	}
	inNamespace := e.namespace == "lumen"
	if p.Namespaces != nil {
		inNamespace = e.namespace != "" && p.Namespaces.matches(map[string]string{"kubernetes.io/metadata.name": e.namespace})
	}
	return inNamespace && (p.Pods == nil || p.Pods.matches(e.labels))
}

// passes reports whether one end lets a connection through, as "Ingress" or "Egress".
func passes(policies objects, direction string, self, other endpoint, at port) bool {
	isolated := false
	for _, policy := range policies {
		spec := policy.Spec
		if self.namespace != "lumen" || !spec.PodSelector.matches(self.labels) || !slices.Contains(spec.PolicyTypes, direction) {
			continue
		}
		isolated = true
		for _, r := range map[string][]rule{"Ingress": spec.Ingress, "Egress": spec.Egress}[direction] {
			peers := slices.Concat(r.From, r.To)
			if (len(peers) == 0 || slices.ContainsFunc(peers, func(p peer) bool { return p.matches(other) })) &&
				(len(r.Ports) == 0 || slices.Contains(r.Ports, at)) {
				return true
			}
		}
	}
	return !isolated
}

func surroundings() []endpoint {
	pod := func(name, namespace, key, value string) endpoint {
		return endpoint{name, namespace, map[string]string{key: value}, "10.244.0.9"}
	}
	component := func(name, namespace, instance, component string) endpoint {
		return endpoint{name, namespace, map[string]string{
			"app.kubernetes.io/name": "lumen", "app.kubernetes.io/instance": instance, "app.kubernetes.io/component": component,
		}, "10.244.0.9"}
	}
	return []endpoint{
		pod("worker", "agents", "app", "worker"),
		pod("sandbox", "agents", "app", "sandbox"),
		pod("neighbour", "lumen", "app", "worker"),
		pod("prometheus", "monitoring", "app", "prometheus"),
		pod("collector", "monitoring", "app", "collector"),
		pod("dns", "kube-system", "k8s-app", "kube-dns"),
		component("another-namespaces-egress", "agents", "lumen", "egress"),
		component("another-deployments-policy", "lumen", "staging", "policy"),
		{name: "person", address: "10.9.0.1"},
		{name: "postgres", address: "10.1.0.5"},
		{name: "github-host", address: "10.2.0.1"},
		{name: "private-host", address: "192.168.0.1"},
		{name: "identity-provider", address: "10.3.0.1"},
		{name: "public-v4", address: "93.184.216.34"},
		{name: "public-v6", address: "2606:2800::1"},
	}
}

// allowed lists each connection to or from a pod of the chart that both ends let through.
func allowed(all objects) (connections []string) {
	policies := all.ofKind("NetworkPolicy")
	// A pod of the deployment that has no policy of its own.
	ours := []endpoint{{"unlisted", "lumen", map[string]string{"app.kubernetes.io/name": "lumen", "app.kubernetes.io/instance": "lumen"}, "10.244.0.9"}}
	for _, o := range all.ofKind("Deployment", "Job") {
		ours = append(ours, endpoint{strings.TrimPrefix(o.Metadata.Name, "lumen-"), "lumen", o.Spec.Template.Metadata.Labels, "10.244.0.9"})
	}
	everyone := slices.Concat(ours, surroundings())
	for i, from := range everyone {
		for j, to := range everyone {
			for _, number := range []int{
				22, 53, 80, 443, 4317, 5353, 5432, 7401, 7402, 7403, 7404, 7405, 7406, 7407, 7411, 7480,
				9401, 9402, 9403, 9404, 9405, 9406, 9407,
			} {
				for _, at := range []port{{number, "TCP"}, {number, "UDP"}} {
					if min(i, j) < len(ours) && passes(policies, "Egress", from, to, at) && passes(policies, "Ingress", to, from, at) {
						connections = append(connections, fmt.Sprintf("%s > %s %d/%s", from.name, to.name, at.Port, at.Protocol))
					}
				}
			}
		}
	}
	slices.Sort(connections)
	return connections
}

func TestNetworkPoliciesAllowTheseConnectionsAndNoOther(t *testing.T) {
	own := []string{
		"catalog > postgres 5432/TCP", "catalog-migrate > postgres 5432/TCP",
		"policy > postgres 5432/TCP", "policy-migrate > postgres 5432/TCP", "policy > catalog 7401/TCP",
		"egress > policy 7402/TCP", "egress > public-v4 443/TCP", "egress > public-v6 443/TCP",
		"github > policy 7402/TCP", "github > github-host 443/TCP",
		"apis > policy 7402/TCP", "apis > public-v4 443/TCP", "apis > public-v6 443/TCP", "apis > private-host 443/TCP",
		"gateway > policy 7402/TCP", "gateway > catalog 7401/TCP", "gateway > egress 7403/TCP",
		"gateway > github 7404/TCP", "gateway > apis 7405/TCP",
		"console > policy 7402/TCP", "console > catalog 7401/TCP", "console > github 7404/TCP", "console > apis 7405/TCP",
		"console > identity-provider 443/TCP",
	}
	var dns, traces []string
	callers := []string{"sandbox > gateway 7411/TCP", "person > console 7480/TCP"}
	for _, pod := range append([]string{"catalog-migrate", "policy-migrate"}, services...) {
		dns = append(dns, pod+" > dns 53/TCP", pod+" > dns 53/UDP")
	}
	for i, service := range services {
		callers = append(callers, fmt.Sprintf("worker > %s %d/TCP", service, 7401+i), fmt.Sprintf("person > %s %d/TCP", service, 7401+i),
			fmt.Sprintf("prometheus > %s %d/TCP", service, 9401+i))
		traces = append(traces, service+" > collector 4317/TCP")
	}
	for name, c := range map[string]struct{ args, want []string }{
		"as usual":     {nil, slices.Concat(own, dns, callers)},
		"with tracing": {[]string{"--set", "tracing.endpoint=http://collector.monitoring:4317"}, slices.Concat(own, dns, callers, traces)},
		"with DNS as on OpenShift": {
			[]string{"--set", "networkPolicy.dnsPorts={5353}"},
			slices.Concat(own, callers, strings.Split(strings.ReplaceAll(strings.Join(dns, ","), " 53/", " 5353/"), ",")),
		},
		"empty lists allow nothing": {
			[]string{"--set-json", `networkPolicy.clients=[],networkPolicy.monitoring=[],networkPolicy.dns=[],networkPolicy.internet.ports=[]`,
				"--set-json", `networkPolicy.sandboxes=[],networkPolicy.browsers=[]`},
			slices.DeleteFunc(slices.Clone(own), func(c string) bool { return strings.Contains(c, "public") }),
		},
		"with public ranges of our own": {
			[]string{"--set-json", `networkPolicy.internet.except=["93.184.0.0/16","2606:2800::/32"]`},
			slices.DeleteFunc(slices.Concat(own, dns, callers), func(c string) bool { return strings.Contains(c, "public") }),
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := allowed(render(t, c.args...))
			for _, connection := range got {
				if !slices.Contains(c.want, connection) {
					t.Errorf("allowed: %s", connection)
				}
			}
			for _, connection := range c.want {
				if !slices.Contains(got, connection) {
					t.Errorf("denied: %s", connection)
				}
			}
		})
	}
}

// Policy decides which tokens are good, so with a path to a gateway it could start calls.
func TestPolicyCannotReachAGatewayWhoeverElseMay(t *testing.T) {
	const everyone = `[{"namespaceSelector":{}},{"ipBlock":{"cidr":"0.0.0.0/0"}}]`
	got := allowed(render(t, "--set-json", "networkPolicy.sandboxes="+everyone+",networkPolicy.clients="+everyone))
	if !slices.Contains(got, "neighbour > gateway 7411/TCP") {
		t.Error("the gateway is not open to the namespace")
	}
	for _, connection := range got {
		if strings.HasPrefix(connection, "policy > gateway") {
			t.Errorf("allowed: %s", connection)
		}
	}
}

func TestEgressIsDeniedEveryRangeThatItsOwnGuardRefuses(t *testing.T) {
	all := render(t)
	egress := endpoint{namespace: "lumen", labels: all.named(t, "Deployment", "lumen-egress").Spec.Template.Metadata.Labels}
	ranges := regexp.MustCompile(`blockOf\("([^"]+)"`).FindAllStringSubmatch(read(inRepository("internal/call/address/ranges.go")), -1)
	if len(ranges) == 0 {
		t.Fatal("the guard's ranges have moved")
	}
	for _, match := range ranges {
		prefix := netip.MustParsePrefix(match[1])
		last := prefix.Addr().AsSlice()
		for bit := prefix.Bits(); bit < 8*len(last); bit++ {
			last[bit/8] |= 0x80 >> (bit % 8)
		}
		end, _ := netip.AddrFromSlice(last)
		for _, address := range []netip.Addr{prefix.Addr(), end} {
			if passes(all.ofKind("NetworkPolicy"), "Egress", egress, endpoint{address: address.String()}, port{443, "TCP"}) {
				t.Errorf("egress may reach %s, of %s", address, prefix)
			}
		}
	}
}
