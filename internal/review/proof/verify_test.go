package proof

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/lumen/lumen/pkg/digest"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

func TestMain(m *testing.M) {
	must(0, errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")))
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSigner() Signer {
	file, _, err := AddKey(nil, "example.org")
	return must(ParseKeyring(must(file, err)))[0]
}

func erase(e *policyv1.SealedEvent, by int64) {
	e.Commitment = Commitment(e)
	e.ErasedBy, e.Salt, e.OnBehalfOf = by, nil, ""
	maps.DeleteFunc(e.GetDetail(), func(key, _ string) bool { return erasable(key) })
}

// testLog is sealed in memory.
type testLog struct {
	signer    Signer
	origin    string
	edge      Edge
	handovers []string
	pruned    int64
	leaves    []*policyv1.Leaf
}

func newLog(signer Signer, events int) *testLog {
	l := &testLog{signer: signer, origin: "example.org/audit/test"}
	for range events {
		l.add(&policyv1.SealedEvent{Action: "attempt.started", AttemptId: "at_1", OnBehalfOf: "ada", Detail: map[string]string{"note": "n"}})
	}
	return l
}

func (l *testLog) add(e *policyv1.SealedEvent) {
	e.Id = int64(2*len(l.leaves) + 1)
	hash := LeafHash(e)
	l.leaves = append(l.leaves, &policyv1.Leaf{Event: e, Hash: hash[:], EventId: e.GetId()})
	l.edge.Append(hash)
}

func (l *testLog) last() Checkpoint   { return Checkpoint{l.origin, l.edge.Size, l.edge.Root()} }
func (l *testLog) checkpoint() string { return must(l.signer.Sign(l.last())) }

func (l *testLog) handOver(origin string, next Signer) *testLog {
	l.handovers = append(l.handovers, must(l.signer.HandOver(l.last(), origin, next)))
	l.origin, l.signer = origin, next
	return l
}

func (l *testLog) export() string {
	messages := []proto.Message{&policyv1.ExportHeader{
		Seal: &policyv1.Seal{Checkpoint: l.checkpoint(), Handovers: l.handovers}, PrunedLeaves: l.pruned,
	}}
	for _, leaf := range l.leaves {
		messages = append(messages, leaf)
	}
	var text strings.Builder
	for _, m := range messages {
		fmt.Fprintf(&text, "%s\n", must(protojson.Marshal(m)))
	}
	return text.String()
}

func (l *testLog) fault(trusted Signer, kept ...string) *Fault {
	_, err := VerifyExport(strings.NewReader(l.export()), trusted.Key, kept)
	found, ok := errors.AsType[*Fault](err)
	if !ok {
		must(0, err)
	}
	return found
}

func TestAnyOneChangeIsFoundWhereItWasMade(t *testing.T) {
	signer := newSigner()
	rapid.Check(t, func(t *rapid.T) {
		l := newLog(signer, rapid.IntRange(2, 30).Draw(t, "events"))
		if found := l.fault(signer); found != nil {
			t.Fatalf("a true log gives %v", found)
		}
		at := rapid.IntRange(0, len(l.leaves)-2).Draw(t, "place")
		leaf, exact := l.leaves[at], true
		switch rapid.SampledFrom([]string{"edit", "gap", "blank", "insert", "cut", "rehash", "swap", "drop"}).Draw(t, "change") {
		case "edit":
			leaf.Event.Detail[rapid.SampledFrom([]string{"note", "host"}).Draw(t, "detail")] = "other"
		case "gap":
			leaf.Event = nil
		case "blank":
			erase(leaf.GetEvent(), rapid.Int64Range(1, 70).Draw(t, "erasure"))
		case "insert":
			l.leaves = slices.Insert(l.leaves, at, &policyv1.Leaf{Event: leaf.GetEvent()})
		case "cut":
			l.leaves = l.leaves[:at]
		case "rehash":
			leaf.Event.Actor = "eve"
			hash := LeafHash(leaf.GetEvent())
			leaf.Hash, exact = hash[:], false
		case "swap":
			l.leaves[at], l.leaves[at+1] = l.leaves[at+1], leaf
			at++
		case "drop":
			l.leaves, exact = slices.Delete(l.leaves, at, at+1), false
		}
		if found := l.fault(signer); found == nil || exact && found.Leaf != int64(at) {
			t.Fatalf("a change at leaf %d gives %v", at, found)
		}
	})
}

func TestAnErasureAccountsForNoMoreEventsThanItCounts(t *testing.T) {
	signer := newSigner()
	l := newLog(signer, 2)
	l.add(&policyv1.SealedEvent{Action: ErasedAction, AttemptId: "at_1", Detail: map[string]string{"events": "1"}})
	if erase(l.leaves[0].GetEvent(), 5); l.fault(signer) != nil {
		t.Errorf("a true erasure gives %v", l.fault(signer))
	}
	if erase(l.leaves[1].GetEvent(), 5); l.fault(signer) == nil {
		t.Error("a second blank passes")
	}
}

func TestASubtreeStandsOnlyForPrunedLeavesThatNoCheckpointDivides(t *testing.T) {
	signer := newSigner()
	rapid.Check(t, func(t *rapid.T) {
		const size = 32
		level := rapid.IntRange(1, 4).Draw(t, "level")
		from := rapid.IntRange(0, size>>level-1).Draw(t, "subtree") << level
		to, pruned, kept := from+1<<level, rapid.IntRange(1, size).Draw(t, "pruned"), rapid.IntRange(1, size).Draw(t, "kept")
		l := newLog(signer, size)
		var hashes []tlog.Hash
		var remaining []byte
		for i, leaf := range l.leaves {
			if from <= i && i < to {
				hashes = append(hashes, tlog.Hash(leaf.GetHash()))
			} else if i < pruned {
				remaining = binary.BigEndian.AppendUint64(remaining, uint64(leaf.GetEventId()))
			}
		}
		l.pruned = int64(pruned)
		l.add(&policyv1.SealedEvent{
			Action: PrunedAction, Detail: map[string]string{"leaves": fmt.Sprint(pruned), "kept_digest": digest.Bytes(remaining).String()},
		})
		root := rootOf(hashes)
		l.leaves = slices.Replace(l.leaves, from, to, &policyv1.Leaf{Hash: root[:], Level: int32(level)})
		found := l.fault(signer, newLog(signer, kept).checkpoint())
		if sound := to <= pruned && (kept <= from || kept >= to); sound != (found == nil) || !sound && found.Leaf != int64(from) {
			t.Fatalf("leaves %d to %d, with %d pruned and a checkpoint of %d, give %v", from, to, pruned, kept, found)
		}
		l.leaves[from].Level = rapid.Int32().Filter(func(other int32) bool { return other != int32(level) }).Draw(t, "another level")
		if l.fault(signer) == nil {
			t.Fatal("a subtree passes at another level")
		}
	})
}

func TestTrustFollowsOnlyHandoversThatBothKeysSigned(t *testing.T) {
	first, second, forger := newSigner(), newSigner(), newSigner()
	origin := newLog(first, 0).origin
	rotated := newLog(first, 3).handOver(origin, second)
	for _, trusted := range []Signer{first, second} {
		if found := rotated.fault(trusted, newLog(first, 2).checkpoint()); found != nil {
			t.Errorf("a rotated log gives %v", found)
		}
	}

	// A forger can name any public key, and sign only with their own.
	posingAs := func(s Signer) Signer { return Signer{s.Key, forger.signer} }
	fromTrusted := newLog(posingAs(first), 3).handOver(origin, forger)
	throughTrusted := newLog(forger, 3).handOver(origin, posingAs(first)).handOver(origin, forger)
	toTrusted := newLog(forger, 3).handOver(origin, posingAs(first))
	toTrusted.signer = first
	afterATrueOne := newLog(forger, 3).handOver(origin, forger)
	afterATrueOne.handovers = append(slices.Clone(rotated.handovers), afterATrueOne.handovers...)
	retired := newLog(first, 3)
	retired.handovers = rotated.handovers
	rewritten := newLog(second, 2)
	rewritten.add(&policyv1.SealedEvent{Actor: "eve"})
	rewritten.handovers = rotated.handovers
	shortened := newLog(second, 2)
	shortened.handovers = rotated.handovers
	for name, l := range map[string]*testLog{
		"another key": newLog(forger, 3), "other keys' handover": newLog(forger, 3).handOver(origin, newSigner()),
		"a handover from the trusted key": fromTrusted, "handovers through it": throughTrusted, "a handover after a true one": afterATrueOne,
		"a handover to it": toTrusted, "the retired key": retired, "a past that the new key rewrote": rewritten, "a past that it shortened": shortened,
	} {
		if l.fault(first) == nil {
			t.Errorf("%s passes", name)
		}
	}
	if newLog(first, 3).fault(first, newLog(forger, 2).checkpoint()) == nil {
		t.Error("a kept checkpoint of another key passes")
	}
}

func TestAKeptCheckpointCatchesTheKeysOwnHolder(t *testing.T) {
	signer := newSigner()
	kept := newLog(signer, 5).checkpoint()
	rewritten := newLog(signer, 3)
	for range 4 {
		rewritten.add(&policyv1.SealedEvent{Actor: "eve"})
	}
	if found := rewritten.fault(signer, newLog(signer, 2).checkpoint(), kept); found == nil || found.Leaf != 2 {
		t.Errorf("a rewritten log gives %v; want a fault from the last checkpoint that holds", found)
	}
	longAgo := newLog(signer, 0)
	longAgo.add(&policyv1.SealedEvent{Action: RestoredAction})
	if longAgo.fault(signer, kept) == nil {
		t.Error("an earlier restore accounts for a later loss")
	}
}

func TestFilesAsPeopleSaveThemGiveTheSameResult(t *testing.T) {
	keyFile, public, err := AddKey(nil, "example.org")
	signer := must(ParseKeyring(must(keyFile, err)))[0]
	l := newLog(signer, 3)
	for name, saved := range map[string]func(string) string{
		"CRLF":           func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":            func(s string) string { return "\ufeff" + s },
		"no last break":  strings.TrimSpace,
		"blank lines":    func(s string) string { return "\n" + s + "\n\n" },
		"trailing space": func(s string) string { return strings.ReplaceAll(s, "\n", " \n") },
	} {
		key, keyErr := ParsePublicKey(saved(public + "\n"))
		fromFile, fileErr := PublicKey([]byte(saved(string(keyFile))))
		kept, keptErr := ReadCheckpoint([]byte(saved(l.checkpoint())))
		if err := errors.Join(keyErr, fileErr, keptErr); err != nil || fromFile != public {
			t.Errorf("%s: %v", name, err)
		} else if _, err := VerifyExport(strings.NewReader(saved(l.export())), key, []string{kept}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, format := range []string{`{"checkpoint":%q}`, `{"type":"audit.checkpoint","data":{"checkpoint":%q}}`} {
		if kept, err := ReadCheckpoint(fmt.Appendf(nil, format, l.checkpoint())); kept != l.checkpoint() {
			t.Errorf("%s gives %q, %v", format, kept, err)
		}
	}
	if _, err := ParsePublicKey(string(keyFile)); err == nil || strings.Contains(err.Error(), strings.TrimSpace(string(keyFile))) {
		t.Errorf("a private key, given as the public one, gives %v", err)
	}
}

func FuzzFiles(f *testing.F) {
	// The fuzzer's processes must share a key.
	keyFile, public, err := note.GenerateKey(bytes.NewReader(make([]byte, 32)), "example.org")
	signer := must(ParseKeyring([]byte(must(keyFile, err))))[0]
	l := newLog(signer, 2).handOver("example.org/audit/test/branch-a", signer)
	for _, seed := range []string{keyFile, public, l.checkpoint(), l.handovers[0], l.export()} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if ring, err := ParseKeyring(file); err == nil && must(ParsePublicKey(ring[0].String())).String() != ring[0].String() {
			t.Error("a public key does not read back")
		}
		if h, err := openHandover(string(file)); err == nil && h.from.last.Root != l.last().Root {
			t.Errorf("a forged handover passes: %+v", h)
		}
		if kept, err := ReadCheckpoint(file); err == nil && l.fault(signer, kept) == nil && unsignedText(kept) != l.last().text() {
			t.Errorf("a forged checkpoint passes: %q", kept)
		}
		if report, err := VerifyExport(bytes.NewReader(file), signer.Key, nil); err == nil && report.Root != l.last().Root.String() {
			t.Errorf("a forged export passes: %+v", report)
		}
	})
}
