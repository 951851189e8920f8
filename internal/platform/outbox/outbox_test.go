package outbox

import (
	"slices"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// drain does as the writer does, and returns the batches that it would send.
func drain[M proto.Message](o *Outbox[M]) (batches [][]M) {
	for more := true; more; {
		<-o.Ready()
		var batch []M
		if batch, more = o.Take(); len(batch) > 0 {
			batches = append(batches, batch)
		}
	}
	return batches
}

func TestEveryMessageIsTakenOnceInItsProducersOrder(t *testing.T) {
	const producers, each = 8, 500
	o := New[*wrapperspb.Int32Value]()
	var running sync.WaitGroup
	for p := range int32(producers) {
		running.Go(func() {
			for i := range int32(each) {
				o.Put(wrapperspb.Int32(p*each + i))
			}
		})
	}
	go func() {
		running.Wait()
		o.Close()
	}()
	var taken [producers]int32
	for _, m := range slices.Concat(drain(o)...) {
		p, i := m.GetValue()/each, m.GetValue()%each
		if i != taken[p] {
			t.Fatalf("producer %d's message %d came in place of %d", p, i, taken[p])
		}
		taken[p]++
	}
	if slices.Min(taken[:]) != each {
		t.Errorf("taken = %v", taken)
	}
}

func TestABatchEndsWithTheMessageThatFillsIt(t *testing.T) {
	o := New[*wrapperspb.BytesValue]()
	for _, size := range []int{1, maxBytes / 2, maxBytes / 2, 2 * maxBytes, 1, 1} {
		o.Put(wrapperspb.Bytes(make([]byte, size)))
	}
	o.Close()
	var counts []int
	for _, batch := range drain(o) {
		counts = append(counts, len(batch))
	}
	if !slices.Equal(counts, []int{3, 1, 2}) {
		t.Errorf("batches of %v", counts)
	}
}

func TestAClosedOutboxRefusesMessagesAndKeepsThoseItHas(t *testing.T) {
	o := New[*wrapperspb.StringValue]()
	before := o.Put(wrapperspb.String("before"))
	o.Close()
	after := o.Put(wrapperspb.String("after"))
	if got := slices.Concat(drain(o)...); !before || after || len(got) != 1 || got[0].GetValue() != "before" {
		t.Errorf("Put gave %t and %t, and Take %v", before, after, got)
	}
}
