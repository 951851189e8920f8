package serve

import (
	"encoding/binary"
	"slices"
	"testing"
)

func FuzzTheLargestMessageIsFoundHoweverTheBodyArrives(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x02hi\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00cut short"), uint8(2))
	f.Fuzz(func(t *testing.T, body []byte, step uint8) {
		var want int64
		for rest := body; len(rest) >= prefixBytes; {
			size := int64(binary.BigEndian.Uint32(rest[1:]))
			want, rest = max(want, size), rest[min(prefixBytes+size, int64(len(rest))):]
		}
		enveloped, whole := &meteredBody{enveloped: true}, &meteredBody{}
		for part := range slices.Chunk(body, int(step)+1) {
			enveloped.measure(part)
			whole.measure(part)
		}
		if enveloped.largest != want || whole.largest != int64(len(body)) {
			t.Fatalf("got %d and %d, want %d and %d", enveloped.largest, whole.largest, want, len(body))
		}
	})
}
