package ledger

import "crypto/sha512"

// HashSessionToken returns the stored form of a session's token. It is another
// function than HashCapability, so that neither secret can stand for the other.
func HashSessionToken(token string) Capability { return sha512.Sum512_256([]byte(token)) }
