package web

import (
	"slices"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// A sheet shows several calls whole, so that they can be decided together.
const (
	maxSheetCalls = 100
	// maxSheetBytes of arguments end a sheet: the calls after that are left for the next.
	maxSheetBytes = 1 << 20
)

type sheetPage struct {
	*request
	Calls []sheetCall
	// LeftOut is how many calls did not fit.
	LeftOut int
}

type sheetCall struct {
	Op *corev1.Operation
	// Description is set for the first call of each tool.
	Description notice
	Fate        string
	Ticked      bool
}

// sheetIDs returns the calls that the address names, or those that its standing approval matches.
func (r *request) sheetIDs() ([]string, error) {
	if r.Query("standing") != "" {
		return r.coveredIDs()
	}
	ids := slices.Compact(slices.Sorted(slices.Values(r.query["call"])))
	if len(ids) > maxSheetCalls {
		return nil, errSheetTooLong
	}
	return ids, nil
}

var errSheetTooLong = fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED,
	"at most %d calls can be decided together; tick fewer", maxSheetCalls)

func showSheet(r *request) error {
	r.under = "/"
	ids, err := r.sheetIDs()
	if err != nil {
		return err
	}
	page, size, described := sheetPage{request: r}, 0, map[string]bool{}
	for i, id := range ids {
		if size >= maxSheetBytes {
			page.LeftOut = len(ids) - i
			break
		}
		call, err := r.sheetCall(id)
		if err != nil {
			return err
		}
		if key := call.Op.GetDefinitionDigest(); !described[key] {
			call.Description, described[key] = r.describe(call.Op), true
		}
		page.Calls, size = append(page.Calls, call), size+len(call.Op.GetArgumentsJson())
	}
	return r.render("sheet", page)
}

func (r *request) sheetCall(id string) (sheetCall, error) {
	op, err := r.operation(id)
	if err != nil {
		return sheetCall{}, err
	}
	if op.GetState() != awaiting {
		story, err := r.story(id)
		return sheetCall{Op: op, Fate: review.Fate(story)}, err
	}
	// A call with a twin must be ticked on purpose, and a refused form keeps its ticks.
	ticked := op.GetTwinOperationId() == ""
	if r.form != nil {
		ticked = slices.Contains(r.form["call"], encodeShown(review.ShownOf(op)))
	}
	return sheetCall{Op: op, Ticked: ticked}, nil
}

// decideSheet decides each ticked call by itself, so one that is refused holds up no other.
func decideSheet(r *request) error {
	decision, err := r.decision()
	fields := r.form["call"]
	switch {
	case err != nil:
		return err
	case len(fields) == 0:
		return fault.Invalid("no call is ticked, so nothing was decided")
	case len(fields) > maxSheetCalls:
		return errSheetTooLong
	}
	var decided int
	var refusal error
	for _, field := range fields {
		call, err := decodeShown(field)
		if err == nil {
			_, err = r.decide(decision, call)
		}
		if err == nil {
			decided++
		} else if refusal = err; fault.ReasonOf(err) == corev1.Reason_REASON_UNAVAILABLE {
			break
		}
	}
	if refusal != nil {
		why := fault.From(refusal)
		return fault.New(why.Reason, "%s %d of %s. %s", decision.Verb(), decided, review.Count(len(fields), "call"),
			review.Sentence(why.Message))
	}
	next := r.BackPath()
	if r.Query("standing") != "" {
		next = r.Here()
	}
	return r.done(next, "%s %s.", decision.Verb(), review.Count(decided, "call"))
}
