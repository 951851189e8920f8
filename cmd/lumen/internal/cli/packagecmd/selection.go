package packagecmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/pkg/agentplugin"
)

// selection is a report's tools, and which of them the operator drops.
type selection struct {
	tools   []agentplugin.Tool
	dropped []bool
}

func (s selection) split() (kept, dropped []agentplugin.Tool) {
	for i, t := range s.tools {
		if s.dropped[i] {
			dropped = append(dropped, t)
		} else {
			kept = append(kept, t)
		}
	}
	return kept, dropped
}

// dropNamed refuses a name that matches nothing: a typing slip must not leave a tool in.
func (s selection) dropNamed(names []string) error {
	for _, name := range names {
		matched := false
		for i, t := range s.tools {
			if name == t.Name || name == t.Server+"/"+t.Name {
				s.dropped[i], matched = true, true
			}
		}
		if !matched {
			return app.Usagef("--drop %q matches no tool of the report; give it as SERVER/TOOL", name)
		}
	}
	return nil
}

// dropNumbered reads an answer such as "2, 5-7", and drops all of it or nothing.
func (s selection) dropNumbered(answer string) bool {
	var spans [][2]int
	for _, word := range strings.Fields(strings.ReplaceAll(answer, ",", " ")) {
		first, last, isSpan := strings.Cut(word, "-")
		if !isSpan {
			last = first
		}
		from, _ := strconv.Atoi(first)
		to, _ := strconv.Atoi(last)
		if from < 1 || to < from || to > len(s.tools) {
			return false
		}
		spans = append(spans, [2]int{from, to})
	}
	for _, span := range spans {
		for n := span[0]; n <= span[1]; n++ {
			s.dropped[n-1] = true
		}
	}
	return len(spans) > 0
}

// confirm asks until the answer is yes or no.
func (s selection) confirm(ctx context.Context, a *app.App) error {
	answers := bufio.NewScanner(a.In)
	for {
		kept, _ := s.split()
		fmt.Fprintf(a.Err, "\nMark the report as reviewed, with %s? [y, N, or numbers to drop, such as 2 5-7] ", count(len(kept), "tool"))
		scanned := make(chan bool, 1)
		go func() { scanned <- answers.Scan() }()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case more := <-scanned:
			if !more {
				fmt.Fprintln(a.Err)
				return app.Usagef("no answer came, so the report is unchanged; run this on a terminal, or pass --yes")
			}
		}
		switch answer := strings.ToLower(strings.TrimSpace(answers.Text())); {
		case answer == "y" || answer == "yes":
			return nil
		case answer == "" || answer == "n" || answer == "no":
			return app.Exit(app.ExitRefused, errors.New("the review was not confirmed, so the report is unchanged"))
		case !s.dropNumbered(answer):
			// A script's next line could say yes to tools that it meant to drop.
			if _, typed := a.Keyboard(); !typed {
				return app.Usagef("%q is not y, n, or numbers from 1 to %d; the report is unchanged", answer, len(s.tools))
			}
			a.Warnf("Nothing was dropped: give numbers from 1 to %d.", len(s.tools))
		}
	}
}
