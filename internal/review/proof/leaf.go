package proof

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"strconv"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// The actions of the events that account for what is missing from a log.
const (
	ErasedAction   = "data.erased"
	PrunedAction   = "audit.pruned"
	RestoredAction = "database.restored"
)

// erasable reports whether an erasure removes a detail. The list is part of the leaf's format, so it never changes.
func erasable(detail string) bool {
	switch detail {
	case "on_behalf_of", "task", "note", "arguments_digest", "result_digest", "twin_operation_id", "arguments_schema":
		return true
	}
	return false
}

func appendFields(b []byte, fields ...string) []byte {
	for _, field := range fields {
		b = append(binary.BigEndian.AppendUint32(b, uint32(len(field))), field...)
	}
	return b
}

func appendDetails(b []byte, detail map[string]string, erasableOnes bool) []byte {
	for _, key := range slices.Sorted(maps.Keys(detail)) {
		if erasable(key) == erasableOnes {
			b = appendFields(b, key, detail[key])
		}
	}
	return b
}

// Commitment returns the salted hash of an event's erasable fields.
func Commitment(e *policyv1.SealedEvent) []byte {
	if e.GetErasedBy() != 0 {
		return e.GetCommitment()
	}
	sum := sha256.Sum256(appendDetails(appendFields(make([]byte, 0, 256), string(e.GetSalt()), e.GetOnBehalfOf()), e.GetDetail(), true))
	return sum[:]
}

// LeafHash returns an event's hash in the tree, which is the same before and after an erasure.
func LeafHash(e *policyv1.SealedEvent) tlog.Hash {
	b := appendFields(make([]byte, 0, 768), "lumen.audit.leaf.v1", strconv.FormatInt(e.GetId(), 10), e.GetTime().AsTime().Format(time.RFC3339Nano),
		e.GetWorkspace(), e.GetActor(), e.GetAction(), e.GetToolId(), e.GetAttemptId(), e.GetOperationId(), e.GetReason(), string(Commitment(e)))
	return tlog.RecordHash(appendDetails(b, e.GetDetail(), false))
}

// forgedBlank reports whether an erased event holds erasable fields, which its hash no longer covers.
func forgedBlank(e *policyv1.SealedEvent) bool {
	return e.GetErasedBy() != 0 && (e.GetOnBehalfOf() != "" || len(appendDetails(nil, e.GetDetail(), true)) > 0)
}

// Edge is the hashes of a tree's subtrees that have no sibling yet: all that is needed to extend it and to know its root.
type Edge struct {
	Size   int64
	levels [64]tlog.Hash
}

// ReadEdge returns the edge of a stored tree.
func ReadEdge(size int64, stored tlog.HashReader) (*Edge, error) {
	var indexes []int64
	for level := 0; size>>level > 0; level++ {
		if n := size >> level; n%2 == 1 {
			indexes = append(indexes, tlog.StoredHashIndex(level, n-1))
		}
	}
	hashes, err := stored.ReadHashes(indexes)
	e := &Edge{Size: size}
	for i, hash := range hashes {
		level, _ := tlog.SplitStoredHashIndex(indexes[i])
		e.levels[level] = hash
	}
	return e, err
}

// ReadHashes implements tlog.HashReader, for the hashes that Append and Root ask for. It never fails.
func (e *Edge) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, _ := tlog.SplitStoredHashIndex(index)
		hashes[i] = e.levels[level]
	}
	return hashes, nil
}

// Append adds a leaf, and returns the hashes to store for it.
func (e *Edge) Append(leaf tlog.Hash) []tlog.Hash {
	hashes, _ := tlog.StoredHashesForRecordHash(e.Size, leaf, e)
	copy(e.levels[:], hashes)
	e.Size++
	return hashes
}

// AppendSubtree adds 1<<level leaves by their root. Size must be a multiple of that.
func (e *Edge) AppendSubtree(level int, root tlog.Hash) {
	n := e.Size >> level
	for e.Size += 1 << level; n%2 == 1; n, level = n/2, level+1 {
		e.levels[level], root = root, tlog.NodeHash(e.levels[level], root)
	}
	e.levels[level] = root
}

// Root returns the tree's hash.
func (e *Edge) Root() tlog.Hash {
	root, _ := tlog.TreeHash(e.Size, e)
	return root
}
