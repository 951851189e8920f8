package proof

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Fault is the first thing that was found wrong with a log.
type Fault struct {
	// Leaf is the first place in the tree that may be bad, from 0, or -1 if a signature is.
	Leaf int64 `json:"leaf,string"`
	// EventID is 0 if the fault is not known to lie in one event.
	EventID int64  `json:"event_id,string"`
	What    string `json:"what"`
}

func (f *Fault) Error() string {
	switch {
	case f.Leaf < 0:
		return f.What
	case f.EventID == 0:
		return fmt.Sprintf("from leaf %d: %s", f.Leaf, f.What)
	}
	return fmt.Sprintf("event %d, at leaf %d: %s", f.EventID, f.Leaf, f.What)
}

func sealFault(format string, args ...any) *Fault {
	return &Fault{Leaf: -1, What: fmt.Sprintf(format, args...)}
}

// Report is what a true log says of itself.
type Report struct {
	Origin string `json:"origin"`
	// Key signs the log now.
	Key    string `json:"key"`
	Size   int64  `json:"size,string"`
	Root   string `json:"root"`
	Erased int64  `json:"erased_events,string"`
	Pruned int64  `json:"pruned_events,string"`
	// PrunedBefore is the latest time before which retention has removed events.
	PrunedBefore time.Time `json:"pruned_before,omitzero"`
	// WholeSince is the time of the first event past those that retention has been through. Unlike
	// PrunedBefore, which a pruning says of itself, it is worked out from the events that remain.
	WholeSince time.Time `json:"whole_since,omitzero"`
	Unsealed   int64     `json:"unsealed_events,string"`
	Restores   []Restore `json:"restores"`
	// Checkpoints has an entry for each that the auditor kept, in the same order.
	Checkpoints []Kept `json:"checkpoints"`
}

// Restore is a restore of the database that an operator declared.
type Restore struct {
	Leaf    int64     `json:"leaf,string"`
	EventID int64     `json:"event_id,string"`
	Time    time.Time `json:"time"`
	Actor   string    `json:"actor"`
	Note    string    `json:"note"`
}

// Kept is how a checkpoint that was kept elsewhere compares with the log.
type Kept struct {
	Origin string `json:"origin"`
	Size   int64  `json:"size,string"`
	// Lost is how many of its events a restore lost. If there are any, the rest cannot be compared with it.
	// A checkpoint of a branch that the backup did not know counts as lost whole.
	Lost int64 `json:"lost_events,string"`
}

// milestone is a checkpoint that the tree must pass through.
type milestone struct {
	Checkpoint
	name string
}

// Verifier recomputes a log, a leaf at a time. It keeps no event, only a few words for each erasure.
type Verifier struct {
	report Report
	edge   Edge
	// ahead is sorted by size, and matched is the size of the last one that was passed.
	ahead   []milestone
	matched int64
	lastID  int64
	blanks  blanks
	gaps    gaps
}

// NewVerifier checks an export's signatures. kept are signed checkpoints from elsewhere.
// Every error of a Verifier is a *Fault.
func NewVerifier(header *policyv1.ExportHeader, trusted Key, kept []string) (*Verifier, error) {
	periods, err := openSeal(header.GetSeal(), trusted)
	if err != nil {
		return nil, err
	}
	head := periods.latest()
	v := &Verifier{blanks: blanks{}, gaps: newGaps(header.GetPrunedLeaves()), report: Report{
		Origin: head.last.Origin, Key: head.key.String(), Size: head.last.Size, Root: head.last.Root.String(), Unsealed: header.GetUnsealedEvents(),
	}}
	for _, signed := range kept {
		if err := v.expect(periods, signed); err != nil {
			return nil, err
		}
	}
	for _, p := range periods {
		v.ahead = append(v.ahead, milestone{p.last, "the log's own checkpoint"})
	}
	slices.SortStableFunc(v.ahead, func(a, b milestone) int { return cmp.Compare(a.Size, b.Size) })
	return v, v.pass()
}

// expect places a kept checkpoint in the log's history.
func (v *Verifier) expect(periods history, signed string) error {
	var c Checkpoint
	if !slices.ContainsFunc(periods, func(p period) bool {
		var err error
		c, err = p.key.open(signed)
		return err == nil
	}) {
		return sealFault("the kept checkpoint is not signed by any of this log's keys")
	}
	if logOf(c.Origin) != logOf(v.report.Origin) {
		return sealFault("the kept checkpoint is of the log %s, and this is %s: it was sealed anew, or is another deployment's", c.Origin, v.report.Origin)
	}
	var survived int64
	for _, p := range periods {
		if p.last.Origin == c.Origin {
			survived = p.last.Size
		}
	}
	if c.Size <= survived {
		v.ahead = append(v.ahead, milestone{c, "the kept checkpoint"})
	}
	v.report.Checkpoints = append(v.report.Checkpoints, Kept{c.Origin, c.Size, max(c.Size-survived, 0)})
	return nil
}

// Add takes the next leaf.
func (v *Verifier) Add(leaf *policyv1.Leaf) error {
	e, place := leaf.GetEvent(), v.edge.Size
	id := cmp.Or(e.GetId(), leaf.GetEventId())
	bad := func(what string) error { return &Fault{place, id, what} }
	switch {
	case len(leaf.GetHash()) != tlog.HashSize:
		return bad("it lies among sealed events, and was never sealed: it was inserted")
	case leaf.GetLevel() != 0:
		return v.addSubtree(leaf)
	case place == v.report.Size:
		return bad("it lies beyond the signed checkpoint")
	case e == nil && !v.gaps.allows(place):
		return bad("it is missing, and no pruning accounts for that")
	case e == nil:
		v.report.Pruned++
	case LeafHash(e) != tlog.Hash(leaf.GetHash()) || forgedBlank(e):
		return bad("it is not what was sealed: it was edited, or changed places with another")
	case id <= v.lastID:
		return bad(fmt.Sprintf("it is out of order, after event %d", v.lastID))
	default:
		v.lastID = id
		if err := v.account(place, e); err != nil {
			return err
		}
	}
	v.edge.AppendSubtree(0, tlog.Hash(leaf.GetHash()))
	return v.pass()
}

// addSubtree takes the root of some leaves whose events are all pruned.
func (v *Verifier) addSubtree(leaf *policyv1.Leaf) error {
	place, level := v.edge.Size, int(leaf.GetLevel())
	leaves := int64(1) << uint(level) // 0 or less if level is out of range
	switch {
	case leaves <= 0 || place%leaves != 0 || leaves > v.report.Size-place || leaf.GetEvent() != nil:
		return &Fault{Leaf: place, What: "a subtree does not fit its place in the tree"}
	case !v.gaps.allows(place + leaves - 1):
		return &Fault{Leaf: place, What: "events are missing, and no pruning accounts for that"}
	case v.ahead[0].Size < place+leaves:
		return &Fault{Leaf: place, What: fmt.Sprintf(
			"%s, of %d events, cannot be compared: the hashes that it takes are gone", v.ahead[0].name, v.ahead[0].Size)}
	}
	v.report.Pruned += leaves
	v.edge.AppendSubtree(level, tlog.Hash(leaf.GetHash()))
	return v.pass()
}

func (v *Verifier) account(place int64, e *policyv1.SealedEvent) error {
	v.gaps.see(place, e)
	if place > 0 && place == v.gaps.announced {
		v.report.WholeSince = e.GetTime().AsTime()
	}
	if e.GetErasedBy() != 0 {
		v.report.Erased++
	}
	if e.GetAction() == RestoredAction {
		v.report.Restores = append(v.report.Restores, Restore{place, e.GetId(), e.GetTime().AsTime(), e.GetActor(), e.GetDetail()["note"]})
	}
	return v.blanks.see(place, e)
}

// pass compares the tree with each checkpoint of its present size.
func (v *Verifier) pass() error {
	from := v.matched
	for ; len(v.ahead) > 0 && v.ahead[0].Size == v.edge.Size; v.ahead = v.ahead[1:] {
		if v.ahead[0].Root != v.edge.Root() {
			return &Fault{Leaf: from, What: fmt.Sprintf(
				"the first %d events do not add up to %s: the log was rewritten, or cut off and carried on", v.edge.Size, v.ahead[0].name)}
		}
		v.matched = v.edge.Size
	}
	return nil
}

// End makes the checks that need the whole log.
func (v *Verifier) End() (*Report, error) {
	if v.edge.Size < v.report.Size {
		return nil, &Fault{Leaf: v.edge.Size, What: fmt.Sprintf("the end is cut off: the log's checkpoint has %d events", v.report.Size)}
	}
	if err := cmp.Or(v.blanks.end(), v.gaps.end()); err != nil {
		return nil, err
	}
	for _, kept := range v.report.Checkpoints {
		end := kept.Size - kept.Lost
		restored := slices.ContainsFunc(v.report.Restores, func(r Restore) bool { return r.Leaf >= end })
		if kept.Lost > 0 && !restored {
			return nil, &Fault{Leaf: end, What: fmt.Sprintf(
				"the end is cut off: the kept checkpoint has %d events, and no restore is on record for the last %d", kept.Size, kept.Lost)}
		}
	}
	v.report.PrunedBefore = v.gaps.before
	return &v.report, nil
}
