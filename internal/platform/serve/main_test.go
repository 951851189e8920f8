package serve

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestCommandLine(t *testing.T) {
	for _, c := range []struct {
		args string
		env  map[string]string
		code int
		want string
	}{
		{"--pool-size 2", nil, 0, "served 2 []"},
		{"", map[string]string{"LUMEN_POOL_SIZE": "3", "LUMEN_ROUTE": "a,b", "LUMEN_VERSION": "1.2.3"}, 0, "served 3 [a b]"},
		{"--pool-size 2", map[string]string{"LUMEN_POOL_SIZE": "3"}, 0, "served 2 []"},
		{"", map[string]string{"LUMEN_POOL_SIZE": "many"}, exitUsage, "LUMEN_POOL_SIZE"},
		{"--nope", nil, exitUsage, "see svc --help"},
		{"--pool-size 2 migrate", nil, exitUsage, "before its flags"},
		{"--help", nil, 0, "svc migrate [flags]"},
		{"--version", nil, 0, "svc "},
		{"migrate", nil, exitFailure, "svc migrate: no database"},
	} {
		var out strings.Builder
		var size int
		var routes []string
		program := Program{
			Name: "svc",
			Bind: func(fs *pflag.FlagSet) {
				fs.IntVar(&size, "pool-size", 1, "")
				fs.StringArrayVar(&routes, "route", nil, "")
			},
			Run: func(context.Context) error { _, err := fmt.Fprint(&out, "served ", size, routes); return err },
			Subcommands: []Subcommand{{
				Name: "migrate", Bind: func(*pflag.FlagSet) {},
				Run: func(context.Context) error { return errors.New("no database") },
			}},
		}
		code := program.execute(t.Context(), strings.Fields(c.args), func(name string) string { return c.env[name] }, &out, &out)
		if code != c.code || !strings.Contains(out.String(), c.want) {
			t.Errorf("%q with %v: exit %d, %q; want %d, %q", c.args, c.env, code, &out, c.code, c.want)
		}
	}
}
