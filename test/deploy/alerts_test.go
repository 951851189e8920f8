//go:build deploy

package deploy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

var alertsFile = chart + "/files/alerts.yaml"

type alert struct {
	Alert, Expr string
	Annotations map[string]string
}

type ruleGroups struct{ Groups []struct{ Rules []alert } }

func alerts() []alert {
	var file ruleGroups
	must(0, yaml.Unmarshal([]byte(read(alertsFile)), &file))
	return file.Groups[0].Rules
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	s, cases := newShell(t), inRepository("test/deploy/testdata/alerts_test.yaml")
	s.run("promtool", "check", "rules", alertsFile)
	s.run("promtool", "test", "rules", cases)
	for _, a := range alerts() {
		if !strings.Contains(read(cases), a.Alert) {
			t.Errorf("no case makes %s fire", a.Alert)
		}
	}
}

func TestTheOperatorGetsTheSameRules(t *testing.T) {
	var rule struct{ Spec ruleGroups }
	text := newShell(t).run("helm", templateArgs("--set", "monitoring.rules=true", "--show-only", "templates/monitoring.yaml")...)
	must(0, yaml.Unmarshal([]byte(text), &rule))
	if got, want := fmt.Sprint(rule.Spec.Groups[0].Rules), fmt.Sprint(alerts()); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestEachAlertPointsToASectionOfTheDocs(t *testing.T) {
	for _, a := range alerts() {
		page, anchor, _ := strings.Cut(strings.TrimPrefix(a.Annotations["runbook_url"], "https://github.com/lumen/lumen/blob/main/"), "#")
		if !regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(anchor, "-", " ") + `$`).MatchString(read(inRepository(page))) {
			t.Errorf("%s points to #%s, which %s lacks", a.Alert, anchor, page)
		}
	}
}

// checkAlertsAgainst wants each series, label and label value of the rules to
// be one that the services can give.
func checkAlertsAgainst(t *testing.T, metrics string) {
	series := regexp.MustCompile(`(lumen_\w+)(?:\{(.*?)\})?`)
	matcher := regexp.MustCompile(`(\w+)[=!]~?=?"(.*?)"`)
	for _, a := range alerts() {
		for _, used := range series.FindAllStringSubmatch(a.Expr, -1) {
			sample := regexp.MustCompile(`(?m)^` + used[1] + `[{ ].*`).FindString(metrics)
			if sample == "" {
				t.Errorf("%s uses %s, which no service gives", a.Alert, used[1])
			}
			for _, m := range matcher.FindAllStringSubmatch(used[2], -1) {
				unknown := func(value string) bool {
					return value != "ERROR" && corev1.Reason_value["REASON_"+value] == 0 && corev1.OperationState_value["OPERATION_STATE_"+value] == 0
				}
				if !strings.Contains(sample, m[1]+`="`) || slices.ContainsFunc(strings.Split(m[2], "|"), unknown) {
					t.Errorf("%s matches %s, but the series is like %s", a.Alert, m[0], sample)
				}
			}
		}
	}
}
