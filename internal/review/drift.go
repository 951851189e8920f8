package review

import (
	"regexp"
	"strconv"
	"strings"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Difference is one part of a tool as it was reviewed, and as its server now lists it.
type Difference struct{ Part, Before, After string }

const (
	// An excerpt is quoted as Go does, with an ellipsis where it was cut.
	excerpt = `(…?)("(?:[^"\\]|\\.)*")(…?)`
	place   = `(the schema|"(?:[^"\\]|\\.)*"…?)`
)

var (
	descriptionChange = regexp.MustCompile(`^the description changed from ` + excerpt + ` to ` + excerpt + `(?:$|; )`)
	schemaChanges     = regexp.MustCompile(`^the input schema (?:changed|accepts the same[^:]*): (.*)$`)
	schemaChange      = regexp.MustCompile(`^` + place + ` was (?:added as (.*)|(removed)|(.*?) and is (.*))$`)
)

// Differences sets out egress's report of a drift as before and after. It returns
// none for a report that it cannot read without doubt, which is then shown as it is.
func Differences(d *policyv1.Drift) []Difference {
	if d.GetKind() == policyv1.DriftKind_DRIFT_KIND_MISSING {
		return []Difference{{"tool", "listed by its server", "no longer listed"}}
	}
	var differences []Difference
	report := d.GetDetail()
	if m := descriptionChange.FindStringSubmatch(report); m != nil {
		differences = []Difference{{"description", m[1] + unquote(m[2]) + m[3], m[4] + unquote(m[5]) + m[6]}}
		report = report[len(m[0]):]
	}
	if report == "" {
		return differences
	}
	changes := schemaChanges.FindStringSubmatch(report)
	if changes == nil {
		return nil
	}
	for change := range strings.SplitSeq(changes[1], "; ") {
		m := schemaChange.FindStringSubmatch(change)
		switch {
		case m == nil || strings.Count(change, " and is ") > 1:
			return nil
		case m[3] != "":
			differences = append(differences, Difference{unquote(m[1]), "present", "removed"})
		case m[2] != "":
			differences = append(differences, Difference{unquote(m[1]), "absent", m[2]})
		default:
			differences = append(differences, Difference{unquote(m[1]), m[4], m[5]})
		}
	}
	return differences
}

func unquote(text string) string {
	if plain, err := strconv.Unquote(text); err == nil {
		return plain
	}
	return text
}
