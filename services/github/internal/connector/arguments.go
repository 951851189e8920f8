package connector

import (
	"math"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/github/internal/marker"
	"github.com/lumen/lumen/services/github/internal/target"
)

const maxBodyBytes = 32000

// arguments are those of either tool. Their JSON is the normal form, in which
// two spellings of one call are equal. Numbers are floats because the schema
// takes 7.0 and 7e0 for 7.
type arguments struct {
	Repository string  `json:"repository"`
	Number     float64 `json:"issue"`
	Body       string  `json:"body,omitzero"`
	Page       float64 `json:"comments_page,omitzero"`
	PerPage    float64 `json:"comments_per_page,omitzero"`

	issue target.Issue
}

func invalid(format string, args ...any) error {
	return fault.New(corev1.Reason_REASON_INVALID_ARGUMENTS, format, args...)
}

func parseArguments(text tool.Arguments) (arguments, error) {
	var a arguments
	if json.Unmarshal([]byte(text), &a, json.RejectUnknownMembers(true)) != nil {
		return a, invalid("the arguments do not meet the tool's schema")
	}
	repository, err := target.ParseRepository(a.Repository)
	if err != nil {
		return a, invalid("%s", err)
	}
	if a.Number < 1 || a.Number > math.MaxInt32 || a.Number != math.Trunc(a.Number) {
		return a, invalid("issue must be a whole number from 1 to %d", math.MaxInt32)
	}
	a.Repository, a.issue = repository.String(), target.Issue{Repository: repository, Number: int(a.Number)}
	return a, nil
}

func (a arguments) normal() (tool.Arguments, error) {
	text, err := json.Marshal(a)
	if err != nil {
		return "", err
	}
	return tool.ParseArguments(string(text))
}

func checkBody(body string) error {
	switch {
	case len(body) > maxBodyBytes:
		return fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED, "the body is %d bytes of UTF-8; shorten it to %d", len(body), maxBodyBytes)
	case strings.TrimSpace(body) == "":
		return invalid("the body is blank; write the comment")
	case marker.Resembles(body):
		return invalid(`the body holds one of Lumen's markers; remove the HTML comment that starts with "lumen:"`)
	}
	return nil
}
