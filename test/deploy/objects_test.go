//go:build deploy

package deploy

import (
	"slices"
	"testing"

	"go.yaml.in/yaml/v4"
)

// object holds the fields that the tests read, of any kind of Kubernetes object.
type object struct {
	Kind     string
	Metadata metadata
	Data     map[string]string
	Spec     struct {
		Replicas *int
		Template struct {
			Metadata metadata
			Spec     podSpec
		}
		// Of a Service.
		ClusterIP string `yaml:"clusterIP"`
		Selector  yaml.Node
		Ports     []struct {
			Port       int
			TargetPort string `yaml:"targetPort"`
		}
		// Of a NetworkPolicy.
		PodSelector     selector `yaml:"podSelector"`
		PolicyTypes     []string `yaml:"policyTypes"`
		Ingress, Egress []rule
		// Of a Certificate.
		SecretName   string `yaml:"secretName"`
		URIs, Usages []string
	}
}

type metadata struct {
	Name       string
	Labels     map[string]string
	Generation int
}

type podSpec struct {
	Containers []struct {
		Image         string
		Command, Args []string
		Env           []struct {
			Name, Value string
			ValueFrom   struct {
				SecretKeyRef struct{ Name, Key string } `yaml:"secretKeyRef"`
			} `yaml:"valueFrom"`
		}
		Ports []struct {
			Name          string
			ContainerPort int `yaml:"containerPort"`
		}
		Startup   probe `yaml:"startupProbe"`
		Liveness  probe `yaml:"livenessProbe"`
		Readiness probe `yaml:"readinessProbe"`
		Mounts    []struct {
			Name    string
			Path    string `yaml:"mountPath"`
			SubPath string `yaml:"subPath"`
		} `yaml:"volumeMounts"`
		Resources struct{ Limits map[string]string }
		Security  struct {
			ReadOnly bool `yaml:"readOnlyRootFilesystem"`
		} `yaml:"securityContext"`
	}
	Volumes   []volume
	Automount *bool `yaml:"automountServiceAccountToken"`
}

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

type volume struct {
	Name   string
	Secret struct {
		Name string `yaml:"secretName"`
	}
	ConfigMap struct{ Name string } `yaml:"configMap"`
}

type objects []object

func (all objects) ofKind(kinds ...string) objects {
	return slices.DeleteFunc(slices.Clone(all), func(o object) bool { return !slices.Contains(kinds, o.Kind) })
}

func (all objects) named(t *testing.T, kind, name string) object {
	t.Helper()
	i := slices.IndexFunc(all, func(o object) bool { return o.Kind == kind && o.Metadata.Name == name })
	if i < 0 {
		t.Fatalf("there is no %s %s", kind, name)
	}
	return all[i]
}

var (
	chart  = inRepository("deploy/helm/lumen")
	values = inRepository("test/deploy/testdata/values.yaml")
)

func templateArgs(args ...string) []string {
	return append([]string{"template", "lumen", chart, "--namespace", "lumen", "--values", values}, args...)
}

// render returns the chart's objects for testdata/values.yaml and further arguments of helm.
func render(t *testing.T, args ...string) (all objects) {
	t.Helper()
	must(0, yaml.Load([]byte(newShell(t).run("helm", templateArgs(args...)...)), &all, yaml.WithAllDocuments()))
	return all
}

// only returns the arguments that leave one service enabled.
func only(service string) (args []string) {
	for _, other := range services {
		if other != service {
			args = append(args, "--set", other+".enabled=false")
		}
	}
	return args
}
