package docs_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/services/apis"
	"github.com/lumen/lumen/services/catalog"
	"github.com/lumen/lumen/services/console"
	"github.com/lumen/lumen/services/egress"
	"github.com/lumen/lumen/services/gateway"
	"github.com/lumen/lumen/services/github"
	"github.com/lumen/lumen/services/policy"
)

var update = flag.Bool("update", false, "rewrite the settings tables of docs/configuration.md")

func TestTheSettingsTablesAreTheServicesFlags(t *testing.T) {
	const page = docs + "/configuration.md"
	text := read(t, page)
	common := flagsOf(new(serve.Config).Bind)
	tables := map[string]string{"every service": settingsTable(common, new(pflag.FlagSet))}
	for service, bind := range map[string]func(*pflag.FlagSet){
		"catalog": new(catalog.Config).Bind, "policy": new(policy.Config).Bind, "egress": new(egress.Config).Bind,
		"github": new(github.Config).Bind, "apis": new(apis.Config).Bind, "gateway": new(gateway.Config).Bind,
		"console": new(console.Config).Bind,
	} {
		tables[service] = settingsTable(flagsOf(bind), common)
	}
	if programs := glob(t, root+"/cmd/lumen-*"); len(programs) != len(tables)-1 {
		t.Errorf("there are %d tables of services, for %v", len(tables)-1, programs)
	}
	for name, want := range tables {
		opening := "<!-- settings of " + name + " -->\n"
		before, rest, _ := strings.Cut(text, opening)
		got, after, found := strings.Cut(rest, "<!-- end -->")
		if !found {
			t.Fatalf("%s has no %s", page, opening)
		}
		if got != want && !*update {
			t.Errorf("the table of %s is stale; run: go test ./test/docs -update\nIt should be:%s", name, want)
		}
		text = before + opening + want + "<!-- end -->" + after
	}
	if *update {
		check(t, os.WriteFile(page, []byte(text), 0o644))
	}
}

func flagsOf(bind func(*pflag.FlagSet)) *pflag.FlagSet {
	flags := &pflag.FlagSet{}
	bind(flags)
	return flags
}

func settingsTable(flags, except *pflag.FlagSet) string {
	var table strings.Builder
	table.WriteString("\n| Flag | Variable | Default | Meaning |\n| --- | --- | --- | --- |\n")
	flags.VisitAll(func(f *pflag.Flag) {
		if except.Lookup(f.Name) != nil {
			return
		}
		_, usage := pflag.UnquoteUsage(f)
		usage, value, described := strings.Cut(usage, " (default")
		if value = strings.Trim(strings.TrimPrefix(value, ":"), " )"); !described {
			value = defaultOf(f)
		}
		fmt.Fprintf(&table, "| `--%s` | `%s` | %s | %s |\n", f.Name, serve.Variable(f.Name), value, usage)
	})
	return table.String() + "\n"
}

var zeroUnits = regexp.MustCompile(`([hm])(0m)?0s$`)

func defaultOf(f *pflag.Flag) string {
	switch {
	case f.DefValue == "" || f.DefValue == "[]":
		return ""
	case f.Value.Type() == "duration":
		return "`" + zeroUnits.ReplaceAllString(f.DefValue, "$1") + "`"
	}
	return "`" + strings.Trim(f.DefValue, "[]") + "`"
}
