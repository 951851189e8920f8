package tool

import "strings"

// MaxMessageBytes is the most that the ledger stores of an operation's message.
const MaxMessageBytes = 2048

// Storable cuts text to a limit and drops what protobuf or PostgreSQL would
// refuse. It is for text whose refusal would lose a record.
func Storable(text string, limit int) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), limit)], "\x00", ""), "")
}
