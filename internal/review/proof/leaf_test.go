package proof

import (
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// The hash was worked out apart from this package, from the description in docs/audit.md.
func TestALeafsHashNeverChanges(t *testing.T) {
	e := &policyv1.SealedEvent{
		Id: 7, Time: timestamppb.New(time.Date(2030, 1, 31, 9, 0, 0, 120_000, time.UTC)), Workspace: "alpha", Actor: "reviewer",
		Action: "operation.denied", ToolId: "tool", AttemptId: "at_1", OperationId: "op_1", Reason: "APPROVAL_DENIED", OnBehalfOf: "ada",
		Detail: map[string]string{"note": "fine", "host": "example.com", "arguments_digest": "sha256:1"}, Salt: []byte("0123456789abcdef"),
	}
	const want = "WqIpMGCA9Mly54n3k9VgHhpE+yvhgNUC7IDeR54IN6o="
	if got := LeafHash(e).String(); got != want {
		t.Errorf("the hash is %s, want %s", got, want)
	}
	if erase(e, 8); LeafHash(e).String() != want {
		t.Error("an erasure changed the hash")
	}
}

func TestAnEdgeHasTheRootOfTheWholeTreeWhereverItIsResumed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var stored []tlog.Hash
		whole := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
			for _, i := range indexes {
				hashes = append(hashes, stored[i])
			}
			return hashes, nil
		})
		var leaves []tlog.Hash
		for _, run := range rapid.SliceOfN(rapid.IntRange(0, 40), 1, 6).Draw(t, "runs") {
			edge, err := ReadEdge(int64(len(leaves)), whole)
			for range run {
				leaves = append(leaves, tlog.RecordHash([]byte{byte(len(leaves))}))
				stored = append(stored, edge.Append(leaves[len(leaves)-1])...)
			}
			if err != nil || len(leaves) > 0 && edge.Root() != rootOf(leaves) {
				t.Fatalf("the root of %d leaves is wrong (%v)", len(leaves), err)
			}
		}
	})
}

// rootOf is RFC 6962's definition.
func rootOf(leaves []tlog.Hash) tlog.Hash {
	if len(leaves) == 1 {
		return leaves[0]
	}
	left := 1
	for 2*left < len(leaves) {
		left *= 2
	}
	return tlog.NodeHash(rootOf(leaves[:left]), rootOf(leaves[left:]))
}
