package ingest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lumen/lumen/pkg/openapi/internal/manifest"
)

// problem is something that a profile does not support.
type problem struct {
	kind   string
	detail string
	at     *node
}

func unsupported(at *node, kind, format string, args ...any) error {
	return &problem{kind, fmt.Sprintf(format, args...), at}
}

func (p *problem) Error() string { return fmt.Sprintf("%s: %s, at %s", p.kind, p.detail, p.at) }

// Kinds of problem that several rules report.
const (
	malformed = "malformed"
	pastLimit = "limit exceeded"
	badBody   = "unsupported body media type"
)

// Codes of findings.
const (
	constraintDropped  = "constraint-dropped"
	patternNotEnforced = "pattern-not-enforced"
	parameterLeftOut   = "parameter-left-out"
	idGenerated        = "operation-id-generated"
	serverMissing      = "server-missing"
	hiddenCharacters   = "hidden-characters"
	findingsTruncated  = "findings-truncated"
)

// note is a finding whose place is not yet written out.
type note struct {
	code    string
	at      *node
	message string
}

func noteAt(at *node, code, format string, args ...any) note {
	return note{code, at, fmt.Sprintf(format, args...)}
}

// report adds notes to the manifest, each once.
func (r *reader) report(notes ...note) {
	for _, n := range notes {
		if len(r.out.Findings) > maxFindings {
			return
		}
		f := manifest.Finding{Code: n.code, Place: n.at.String(), Message: n.message}
		if len(r.out.Findings) == maxFindings {
			f = manifest.Finding{Code: findingsTruncated, Place: "#", Message: fmt.Sprintf("only the first %d findings are listed", maxFindings)}
		}
		if !r.reported[f] {
			r.reported[f] = true
			r.out.Findings = append(r.out.Findings, f)
		}
	}
}

// beyondBounded records something that only the extended profile reads.
// Reading goes on, so that a rejection can name every kind at once.
func (r *reader) beyondBounded(at *node, kind, format string, args ...any) {
	if r.bounded && !slices.ContainsFunc(r.rejections, func(p *problem) bool { return p.kind == kind }) {
		r.rejections = append(r.rejections, &problem{kind, fmt.Sprintf(format, args...), at})
	}
}

func (r *reader) rejection() error {
	if len(r.rejections) == 0 {
		return nil
	}
	causes := make([]string, len(r.rejections))
	for i, p := range r.rejections {
		causes[i] = p.Error()
	}
	return fmt.Errorf("it is outside the bounded profile: %s; with --profile extended, what can be called is accepted and the rest is skipped",
		strings.Join(causes, "; "))
}
