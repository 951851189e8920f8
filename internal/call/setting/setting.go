// Package setting defines an adapter's numeric flags, each with its range.
package setting

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"
)

// Ranges is the flags that have been defined, to be checked once they are parsed.
type Ranges struct{ checks []func() error }

// Int defines a flag whose default is what value holds now.
func (r *Ranges) Int(fs *pflag.FlagSet, flag string, value *int, least, most int, usage string) {
	fs.IntVar(value, flag, *value, usage)
	r.checks = append(r.checks, within(flag, value, least, most))
}

// Duration is Int for a time.
func (r *Ranges) Duration(fs *pflag.FlagSet, flag string, value *time.Duration, least, most time.Duration, usage string) {
	fs.DurationVar(value, flag, *value, usage)
	r.checks = append(r.checks, within(flag, value, least, most))
}

// Check names the first flag that is out of its range.
func (r *Ranges) Check() error {
	for _, check := range r.checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func within[T int | time.Duration](flag string, value *T, least, most T) func() error {
	return func() error {
		if *value < least || *value > most {
			return fmt.Errorf("--%s is %v; set it from %v to %v", flag, *value, least, most)
		}
		return nil
	}
}
