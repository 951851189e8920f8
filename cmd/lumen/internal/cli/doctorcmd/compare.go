package doctorcmd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/platform/access"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// compare checks the replicas that answered against each other, and against
// an access file if there is one.
func compare(replicas []replica, file *access.File) []finding {
	const subject = "access in force"
	var findings []finding
	digests := groupBy(replicas, (*corev1.WhoAmIResponse).GetAccessDigest)
	switch {
	case len(digests) == 0:
		return nil
	case len(digests) > 1:
		findings = append(findings, fail(subject, "the replicas differ: %s; give them all one access file", describe(digests)))
	case file != nil && digests[file.Digest()] == nil:
		findings = append(findings, fail(subject, "it is not the file given, but %s; deploy that file", describe(digests)))
	default:
		findings = append(findings, pass(subject, "every replica that answered has %s", slices.Collect(maps.Keys(digests))[0]))
	}
	if releases := groupBy(replicas, (*corev1.WhoAmIResponse).GetServiceVersion); len(releases) > 1 {
		findings = append(findings, warn("releases", "the replicas differ: %s; finish the upgrade", describe(releases)))
	}
	return append(findings, checkFormats(replicas, file)...)
}

// checkFormats looks for replicas of a release that cannot read every access file. One that refuses a file keeps
// the last, so whoever the new one removes still has access there.
func checkFormats(replicas []replica, file *access.File) []finding {
	const subject = "older replicas"
	var older []string
	for _, r := range replicas {
		if r.answered() && r.answer.GetAccessFormat() < access.Format {
			older = append(older, r.name)
		}
	}
	names := strings.Join(older, ", ")
	switch {
	case len(older) == 0:
		return nil
	case file != nil && file.Format() == access.Format:
		return []finding{fail(subject, "%s would refuse this access file, and every removal in it, for its people or its "+
			"apis, gateway or console role; upgrade them before you deploy it", names)}
	}
	return []finding{warn(subject, "%s would refuse an access file that has people or the role apis, gateway or console, "+
		"and every removal in it; upgrade them before you add any", names)}
}

func groupBy(replicas []replica, key func(*corev1.WhoAmIResponse) string) map[string][]string {
	groups := map[string][]string{}
	for _, r := range replicas {
		if r.answered() {
			groups[key(r.answer)] = append(groups[key(r.answer)], r.name)
		}
	}
	return groups
}

func describe(groups map[string][]string) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		parts = append(parts, fmt.Sprintf("%s (%s)", key, strings.Join(groups[key], ", ")))
	}
	return strings.Join(parts, " and ")
}
