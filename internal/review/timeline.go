package review

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Step is one moment of a call's story.
type Step struct {
	Time        *timestamppb.Timestamp
	What, Actor string
	Tone        Tone
	Facts       []Fact
}

// Timeline returns a call's story in order: where its authority came from, then its own events.
func Timeline(story *policyv1.ExplainOperationResponse) []Step {
	install, enabled, attempt, standing := story.GetInstall(), story.GetEnabled(), story.GetAttempt(), story.GetStandingApproval()
	steps := slices.DeleteFunc([]Step{
		{install.GetImportTime(), "Version imported", install.GetImportedBy(), Faint, nil},
		{install.GetInstallTime(), "Installed", install.GetInstalledBy(), Faint, nil},
		{enabled.GetTime(), "Tool enabled", enabled.GetActor(), Faint, nil},
		{standing.GetCreateTime(), "Approved in advance", standing.GetGrantedBy(), Faint, known([]Fact{{"note", standing.GetNote()}})},
		{attempt.GetCreateTime(), "Attempt composed", attempt.GetWorker(), Faint, nil},
	}, func(s Step) bool { return s.Actor == "" })
	slices.SortStableFunc(steps, func(a, b Step) int { return a.Time.AsTime().Compare(b.Time.AsTime()) })
	for _, event := range story.GetEvents() {
		what := strings.NewReplacer("operation.", "", "_", " ", ".", " ").Replace(event.GetAction())
		steps = append(steps, Step{event.GetTime(), Sentence(what), event.GetActor(), EventTone(event), EventFacts(event)})
	}
	return steps
}

// EventTone returns the tone of the state that an event records, if it records one.
func EventTone(event *policyv1.AuditEvent) Tone {
	if state, err := ParseEnum[corev1.OperationState](strings.TrimPrefix(event.GetAction(), "operation.")); err == nil {
		return StateTone(state)
	}
	if event.GetReason() != corev1.Reason_REASON_UNSPECIFIED {
		return Bad
	}
	return Plain
}

// Sentence gives a message of Lumen's own a capital letter.
func Sentence(text string) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
