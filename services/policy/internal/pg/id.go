package pg

import (
	"crypto/rand"
	"encoding/base32"
	"encoding/binary"
	"time"
)

// The alphabet sorts as the bytes do.
var idEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

const idTimeBytes = 7

// NewID returns an ID that sorts by time: microseconds, then 64 random bits.
func NewID(prefix string, now time.Time) string {
	id := idBytes(now)
	_, _ = rand.Read(id[idTimeBytes:]) // never fails
	return prefix + idEncoding.EncodeToString(id)
}

// FirstID returns the lowest ID that can be made at a time.
func FirstID(prefix string, at time.Time) string {
	return prefix + idEncoding.EncodeToString(idBytes(at))
}

func idBytes(at time.Time) []byte {
	micros := min(max(at.UnixMicro(), 0), 1<<(8*idTimeBytes)-1)
	var b [16]byte
	binary.BigEndian.PutUint64(b[:], uint64(micros))
	return b[8-idTimeBytes:]
}
