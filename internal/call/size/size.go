// Package size is what adapters and policy agree on about the bytes of a call.
package size

const (
	// SmallStep is the most arguments or result that a step can carry on the way
	// that all workspaces share. Larger steps go apart, so that they delay no small one.
	SmallStep = 32 << 10
	// ShortArguments is the most that take no time worth a turn to parse.
	ShortArguments = 4 << 10
	// Copies is how many times its size a step's arguments or result take in one
	// process: on the wire, decoded, and on their way to the next.
	Copies = 3
	// parsedCopies is the same for JSON of the smallest values, such as [{},{}], while it is validated.
	parsedCopies = 32
)

// Parsed returns the memory that arguments of this many bytes can take while they are validated.
func Parsed(bytes int) int64 { return parsedCopies * int64(bytes) }
