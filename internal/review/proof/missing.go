package proof

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"maps"
	"slices"
	"strconv"
	"time"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// blanks holds the erased events whose erasure has yet to come by, under that event's ID.
type blanks map[int64]*erasure

// erasure is what the event of an erasure must cover.
type erasure struct {
	firstLeaf, firstID, events int64
	// operation is empty if the events are of several.
	workspace, attempt, operation string
}

func (x *erasure) unaccounted() *Fault {
	return &Fault{x.firstLeaf, x.firstID, "it is blank, and no sealed erasure accounts for that"}
}

func (b blanks) see(place int64, e *policyv1.SealedEvent) error {
	if x := b[e.GetId()]; x != nil {
		events, _ := strconv.ParseInt(e.GetDetail()["events"], 10, 64)
		if e.GetAction() != ErasedAction || e.GetWorkspace() != x.workspace || e.GetAttemptId() != x.attempt ||
			e.GetOperationId() != "" && e.GetOperationId() != x.operation || x.events > events {
			return x.unaccounted()
		}
		delete(b, e.GetId())
	}
	if e.GetErasedBy() == 0 {
		return nil
	}
	blank := &erasure{place, e.GetId(), 1, e.GetWorkspace(), e.GetAttemptId(), e.GetOperationId()}
	switch x := b[e.GetErasedBy()]; {
	case x == nil:
		b[e.GetErasedBy()] = blank
	case x.workspace != blank.workspace || x.attempt != blank.attempt:
		return blank.unaccounted()
	default:
		x.events++
		if x.operation != blank.operation {
			x.operation = ""
		}
	}
	return nil
}

func (b blanks) end() error {
	if len(b) == 0 {
		return nil
	}
	return slices.MinFunc(slices.Collect(maps.Values(b)), func(x, y *erasure) int { return cmp.Compare(x.firstLeaf, y.firstLeaf) }).unaccounted()
}

// gaps checks the events that are gone against the latest pruning. That event
// says how many leaves retention has been through, and gives the digest of the
// IDs that it kept among them. As it comes last, the header tells the number ahead.
type gaps struct {
	announced int64
	kept      hash.Hash

	pruned     int64
	keptDigest string
	before     time.Time
}

func newGaps(announced int64) gaps { return gaps{announced: announced, kept: sha256.New()} }

func (g *gaps) allows(place int64) bool { return place < g.announced }

func (g *gaps) see(place int64, e *policyv1.SealedEvent) {
	if place < g.announced {
		g.kept.Write(binary.BigEndian.AppendUint64(nil, uint64(e.GetId())))
	}
	if e.GetAction() == PrunedAction {
		g.pruned, _ = strconv.ParseInt(e.GetDetail()["leaves"], 10, 64)
		g.keptDigest = e.GetDetail()["kept_digest"]
		if before, _ := time.Parse(time.RFC3339, e.GetDetail()["before"]); before.After(g.before) {
			g.before = before
		}
	}
}

func (g *gaps) end() error {
	switch {
	case g.announced != g.pruned:
		return &Fault{Leaf: max(min(g.announced, g.pruned), 0), What: "events count as pruned, and no sealed pruning accounts for them"}
	case g.pruned > 0 && g.keptDigest != "sha256:"+hex.EncodeToString(g.kept.Sum(nil)):
		return &Fault{What: "among the first " + strconv.FormatInt(g.pruned, 10) + " events, one that retention kept is missing"}
	}
	return nil
}
