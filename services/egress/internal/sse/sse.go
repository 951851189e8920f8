// Package sse reads a text/event-stream within a size limit.
package sse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"
)

// ErrTooLarge is a line or an event past the Reader's limit.
var ErrTooLarge = errors.New("an event is too large")

// lineSlack lets a line hold a field's name beside a value of the full limit.
const lineSlack = len("\ufeffdata: \r\n")

// Event is one block of a stream. Its Data is empty in a keep-alive, and is
// valid until the next call of Next.
type Event struct {
	Name string
	Data []byte
}

// Position is what a client needs to resume a stream.
type Position struct {
	// LastID is the ID of the last complete event that had one.
	LastID string
	// Retry is the wait that the server asked for; zero if it did not.
	Retry time.Duration
}

// Reader reads one stream.
type Reader struct {
	Position
	lines   *bufio.Scanner
	limit   int
	data    []byte
	started bool
	afterCR bool
	scanned int // how much of the unfinished line is known to hold no line end
}

// NewReader reads events of at most limit bytes from r, which continues from at.
func NewReader(r io.Reader, limit int, at Position) *Reader {
	reader := &Reader{Position: at, lines: bufio.NewScanner(r), limit: limit}
	reader.lines.Buffer(make([]byte, 0, min(512, limit)), limit+lineSlack)
	reader.lines.Split(reader.split)
	return reader
}

// split ends a line at CR without waiting for a LF, which may never come.
func (r *Reader) split(buffered []byte, _ bool) (advance int, line []byte, err error) {
	start := 0
	if r.afterCR && len(buffered) > 0 && buffered[0] == '\n' {
		start = 1
	}
	from := max(start, r.scanned)
	end := bytes.IndexAny(buffered[from:], "\r\n")
	if end < 0 {
		r.scanned = len(buffered)
		return 0, nil, nil
	}
	end += from
	r.scanned, r.afterCR = 0, buffered[end] == '\r'
	return end + 1, buffered[start:end], nil
}

// Next returns the next event, or io.EOF. An unfinished last event is dropped.
func (r *Reader) Next() (Event, error) {
	name, id, fields := "", r.LastID, false
	r.data = r.data[:0]
	for r.lines.Scan() {
		line := r.lines.Bytes()
		if !r.started {
			line, r.started = bytes.TrimPrefix(line, []byte("\ufeff")), true
		}
		if len(line) == 0 && fields {
			r.LastID = id
			return Event{Name: name, Data: bytes.TrimSuffix(r.data, []byte("\n"))}, nil
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		fields = fields || len(field) > 0
		switch string(field) {
		case "data":
			if len(r.data)+len(value) > r.limit {
				return Event{}, ErrTooLarge
			}
			r.data = append(append(r.data, value...), '\n')
		case "event":
			name = string(value)
		case "id":
			if bytes.IndexByte(value, 0) < 0 {
				id = string(value)
			}
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 32); err == nil {
				r.Retry = time.Duration(ms) * time.Millisecond
			}
		}
	}
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return Event{}, ErrTooLarge
	case err != nil:
		return Event{}, err
	}
	return Event{}, io.EOF
}
