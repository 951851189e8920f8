package review

import (
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
)

// FindingGroup is the findings of one code.
type FindingGroup struct {
	Code  string
	Count int
	// ByReason puts together those that differ only in their path.
	ByReason [][]*catalogv1.Finding
}

// GroupFindings groups findings by code, in the order in which the codes first appear.
func GroupFindings(findings []*catalogv1.Finding) []FindingGroup {
	reason := func(f *catalogv1.Finding) string { return f.GetReason() + "\n" + f.GetCure() }
	var groups []FindingGroup
	for _, ofCode := range GroupBy(findings, (*catalogv1.Finding).GetCode) {
		groups = append(groups, FindingGroup{ofCode[0].GetCode(), len(ofCode), GroupBy(ofCode, reason)})
	}
	return groups
}

// GroupBy puts together the items that share a key, in the order in which the keys first appear.
func GroupBy[T any](items []T, key func(T) string) [][]T {
	var groups [][]T
	places := map[string]int{}
	for _, item := range items {
		i, known := places[key(item)]
		if !known {
			i, places[key(item)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}
