package schema

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"weak"
)

// maxPatternSteps bounds one pattern, and maxSchemaSteps all of a schema's, in
// instructions of the matching program. Counted repeats multiply them.
const (
	maxPatternSteps = 50_000
	maxSchemaSteps  = 1_000_000
)

// maxKeptPatternBytes is what one schema keeps of compiled patterns. Ten characters can compile to megabytes, so its
// other patterns last only until the next garbage collection, and few of those run at a time.
const maxKeptPatternBytes = 512 << 10

var largePatternTurns = make(chan struct{}, max(2, runtime.GOMAXPROCS(0)/2))

// pattern is a schema's regular expression, compiled when it is used.
type pattern struct {
	source string
	re2    string // empty for a pattern that is not enforced
	steps  int
	weight int // in bytes, once compiled
	keep   bool

	mu       sync.Mutex
	compiled weak.Pointer[regexp.Regexp]
	kept     atomic.Pointer[regexp.Regexp]
}

func (p *pattern) String() string { return p.source }

func (p *pattern) MatchString(s string) bool {
	if p.re2 == "" {
		return true
	}
	if re := p.kept.Load(); re != nil {
		return re.MatchString(s)
	}
	if !p.keep {
		largePatternTurns <- struct{}{}
		defer func() { <-largePatternTurns }()
	}
	return p.compile().MatchString(s)
}

func (p *pattern) compile() *regexp.Regexp {
	p.mu.Lock()
	defer p.mu.Unlock()
	re := p.compiled.Value()
	if re == nil {
		re = regexp.MustCompile(p.re2)
		p.compiled = weak.Make(re)
	}
	if p.keep {
		p.kept.Store(re)
	}
	return re
}

// compileUnits is what a match may cost before it starts.
func (p *pattern) compileUnits() int {
	if p.keep {
		return 0
	}
	return p.weight / 8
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
	// The empty group keeps regexp from building its one-pass form, which copies a class for each repeat.
	p.re2, p.steps, p.weight = "()"+re2, size, 1024+stepBytes*size+classBytes(parsed)
	return p, nil
}

// stepBytes allows for the branch that an optional step adds, and for a slice's spare room.
const stepBytes = 128

func classBytes(re *syntax.Regexp) int {
	n := 4 * cap(re.Rune)
	for _, sub := range re.Sub {
		n += classBytes(sub)
	}
	return n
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
