package identity

import "context"

// SetLookup replaces DNS.
func (s *Source) SetLookup(lookup func(ctx context.Context, host string) ([]string, error)) {
	s.lookup = lookup
}
