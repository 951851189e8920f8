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
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
)

const (
	maxMessageBytes = 64 << 20
	// Fixed windows spare each connection gRPC's bandwidth probes.
	streamWindow     = 4 << 20
	connectionWindow = 16 << 20
)

// Peer says where a service is and who it must prove to be.
type Peer struct {
	// Address is host:port, or several with commas. Calls are spread over the
	// list, or over all the addresses of a single name.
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
		// DNS is not trusted to say which calls may be repeated.
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig":[{"round_robin":{}}]}`),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 10 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: 10 * time.Second,
		}),
		grpc.WithStaticStreamWindowSize(streamWindow),
		grpc.WithStaticConnWindowSize(connectionWindow),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes), grpc.MaxCallSendMsgSize(maxMessageBytes)),
		grpc.WithChainUnaryInterceptor(retryUnary),
		grpc.WithChainStreamInterceptor(retryStream),
	}
	target := "dns:///" + addresses[0]
	if len(addresses) > 1 {
		target = "replicas:///" + service
		all = append(all, grpc.WithResolvers(replicas(addresses)))
	}
	return grpc.NewClient(target, append(all, options...)...)
}

func replicas(addresses []string) resolver.Builder {
	var state resolver.State
	for _, address := range addresses {
		state.Endpoints = append(state.Endpoints, resolver.Endpoint{Addresses: []resolver.Address{{Addr: address}}})
	}
	builder := manual.NewBuilderWithScheme("replicas")
	builder.InitialState(state)
	return builder
}
