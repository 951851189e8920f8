package identity

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
)

const (
	maxMessageBytes = 64 << 20
	// Fixed windows spare each connection gRPC's bandwidth probes.
	streamWindow     = 4 << 20
	connectionWindow = 16 << 20
)

// Peer says where a service is and who it must prove to be.
type Peer struct {
	// Address is host:port, or several with commas. Calls are spread over
	// every address of every host.
	Address string
	// ID is the service's SPIFFE ID. Empty means spiffe://DOMAIN/lumen/SERVICE.
	ID string
}

// Addresses checks Address and splits it.
func (p Peer) Addresses() ([]string, error) {
	var addresses []string
	for address := range strings.SplitSeq(p.Address, ",") {
		address = strings.TrimSpace(address)
		host, port, splitErr := net.SplitHostPort(address)
		number, portErr := strconv.ParseUint(port, 10, 16)
		if splitErr != nil || portErr != nil || number == 0 || host == "" || strings.ContainsAny(host, "/?#@ ") {
			return nil, fmt.Errorf("%q is not host:port", address)
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

// Dial returns a connection to a service's replicas, which opens at the first
// call. It repeats a call that found no service, as far as that is safe.
func (s *Source) Dial(service string, p Peer, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	if p.Address == "" {
		return nil, fmt.Errorf("no address is set for %s; give its host:port", service)
	}
	addresses, err := p.Addresses()
	if err != nil {
		return nil, fmt.Errorf("the address of %s: %w", service, err)
	}
	config, err := s.ClientTLS(service, p.ID)
	if err != nil {
		return nil, err
	}
	all := []grpc.DialOption{
		grpc.WithTransportCredentials(credentials.NewTLS(config)),
		grpc.WithNoProxy(),
		grpc.WithResolvers(replicas{addresses: addresses, lookup: s.lookup}),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig":[{"round_robin":{}}]}`),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 10 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: 10 * time.Second,
		}),
		grpc.WithStaticStreamWindowSize(streamWindow),
		grpc.WithStaticConnWindowSize(connectionWindow),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes), grpc.MaxCallSendMsgSize(maxMessageBytes)),
		grpc.WithChainUnaryInterceptor(retryUnary, explainUnary),
		grpc.WithChainStreamInterceptor(retryStream, explainStream),
	}
	return grpc.NewClient("replicas:///"+addresses[0], append(all, options...)...)
}
