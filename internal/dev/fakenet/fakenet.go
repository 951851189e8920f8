// Package fakenet is a network for tests of the guard, in which no name is
// looked up and no socket is opened to an address that the guard hands over.
package fakenet

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
)

// Network is a guard.Resolver and a guard.Dialer that record what they are asked.
type Network struct {
	// Answers are the replies to successive lookups; the last one repeats.
	Answers [][]string
	// Servers maps a dialled address to a loopback server of the test. Any other dial fails.
	Servers map[string]string
	// StallLookup and StallDial, if set, are told of each, which then waits for its context.
	StallLookup, StallDial chan struct{}

	mu             sync.Mutex
	lookups, dials []string
}

// LookupNetIP returns the next of Answers.
func (n *Network) LookupNetIP(ctx context.Context, _, host string) ([]netip.Addr, error) {
	n.mu.Lock()
	turn := len(n.lookups)
	n.lookups = append(n.lookups, host)
	n.mu.Unlock()
	if n.StallLookup != nil {
		return nil, stall(ctx, n.StallLookup)
	}
	var addrs []netip.Addr
	for _, answer := range n.Answers[min(turn, len(n.Answers)-1)] {
		addrs = append(addrs, netip.MustParseAddr(answer))
	}
	return addrs, nil
}

// DialContext connects to the server that stands for address.
func (n *Network) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	n.mu.Lock()
	n.dials = append(n.dials, address)
	n.mu.Unlock()
	if n.StallDial != nil {
		return nil, stall(ctx, n.StallDial)
	}
	if server, ok := n.Servers[address]; ok {
		return new(net.Dialer).DialContext(ctx, network, server)
	}
	return nil, errors.New("no server stands for " + address)
}

func stall(ctx context.Context, entered chan<- struct{}) error {
	select {
	case entered <- struct{}{}:
	case <-ctx.Done():
	}
	<-ctx.Done()
	return ctx.Err()
}

// Lookups returns the names asked for so far.
func (n *Network) Lookups() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.lookups)
}

// Dials returns the addresses dialled so far.
func (n *Network) Dials() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.dials)
}
