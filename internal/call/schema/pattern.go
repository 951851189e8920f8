package schema

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
)

// maxPatternSteps bounds one pattern, and maxSchemaSteps all of a schema's, in
// instructions of the matching program. Counted repeats multiply them.
const (
	maxPatternSteps = 50_000
	maxSchemaSteps  = 1_000_000
)

// pattern is a schema's regular expression, compiled at first use.
type pattern struct {
	source   string
	steps    int
	compiled func() *regexp.Regexp // nil for a pattern that is not enforced
}

func (p *pattern) String() string { return p.source }

func (p *pattern) MatchString(s string) bool {
	return p.compiled == nil || p.compiled().MatchString(s)
}

// CheckPattern says why a pattern cannot be enforced, if it cannot.
func CheckPattern(source string) error {
	_, err := newPattern(source)
	return err
}

// newPattern returns, with an error, a pattern that everything meets.
func newPattern(source string) (*pattern, error) {
	p := &pattern{source: source}
	if len(source) > MaxPatternBytes {
		return p, fmt.Errorf("it is longer than %d bytes", MaxPatternBytes)
	}
	re2 := fromECMAScript(source)
	parsed, err := syntax.Parse(re2, syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return p, fmt.Errorf("it is not RE2 (%s: %.20q)", bad.Code, bad.Expr)
	} else if err != nil {
		return p, err
	}
	size := steps(parsed)
	if size > maxPatternSteps {
		return p, errors.New("it is too large to match quickly")
	}
	p.steps = size
	p.compiled = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(re2) })
	return p, nil
}

func steps(re *syntax.Regexp) int {
	n := 1
	if re.Op == syntax.OpLiteral {
		n = len(re.Rune)
	}
	for _, sub := range re.Sub {
		n += steps(sub)
	}
	if re.Op == syntax.OpRepeat {
		n *= max(re.Min, re.Max, 1)
	}
	return n
}

// ecmaScriptOnly finds what JSON Schema's dialect spells otherwise than RE2.
// Its last branch consumes other escapes, so that `\\u0041` is left alone.
var ecmaScriptOnly = regexp.MustCompile(`\\u[0-9a-fA-F]{4}|\\u\{[0-9a-fA-F]+\}|\\[pP]\{(?:Script|sc|General_Category|gc)=|\[\^\]|\\.`)

func fromECMAScript(source string) string {
	return ecmaScriptOnly.ReplaceAllStringFunc(source, func(found string) string {
		switch {
		case found == "[^]":
			return `[\s\S]`
		case len(found) > 2 && found[1] == 'u':
			return `\x{` + strings.Trim(found[2:], "{}") + `}`
		case len(found) > 3 && strings.HasSuffix(found, "="):
			return found[:3]
		}
		return found
	})
}
