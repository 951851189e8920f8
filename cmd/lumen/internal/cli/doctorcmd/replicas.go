package doctorcmd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/identity"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const visitTimeout = 10 * time.Second

// replica is what one address of a service showed.
type replica struct {
	name     string
	answer   *corev1.WhoAmIResponse // nil if it gave none
	findings []finding
}

func visitAll(ctx context.Context, source *identity.Source, chosen app.Context) []replica {
	ctx, cancel := context.WithTimeout(ctx, visitTimeout)
	defer cancel()
	// Many deployments have none of the optional services, so their absence is not worth a warning.
	services := slices.DeleteFunc(app.Services(), func(service string) bool {
		return access.Role(service).IsOptional() && chosen.Peer(service).Address == ""
	})
	return slices.Concat(together(services, func(service string) []replica {
		return visitService(ctx, source, service, chosen.Peer(service))
	})...)
}

// together runs f on all items at once, so one silent address costs one timeout.
func together[T any](items []string, f func(string) T) []T {
	results := make([]T, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { results[i] = f(item) })
	}
	running.Wait()
	return results
}

func visitService(ctx context.Context, source *identity.Source, service string, p identity.Peer) []replica {
	only := func(f finding) []replica { return []replica{{findings: []finding{f}}} }
	if p.Address == "" {
		return only(warn(service, "not checked: this context has no address for it; add one with lumen context if it is deployed"))
	}
	addresses, err := p.Addresses()
	if err != nil {
		return only(fail(service, "%v; mend its address in this context", err))
	}
	return slices.Concat(together(addresses, func(address string) []replica {
		host, port, _ := net.SplitHostPort(address)
		ips, err := net.DefaultResolver.LookupHost(ctx, host)
		if err != nil {
			return only(fail(service, "%v; check its address in this context", err))
		}
		replicas := together(ips, func(ip string) replica {
			return visit(ctx, source, service, host, identity.Peer{Address: net.JoinHostPort(ip, port), ID: p.ID})
		})
		if host == "localhost" && slices.ContainsFunc(replicas, replica.answered) {
			// Its two addresses are one replica, which may listen on either.
			return slices.DeleteFunc(replicas, func(r replica) bool { return !r.answered() })
		}
		return replicas
	})...)
}

func (r replica) answered() bool { return r.answer != nil }

func visit(ctx context.Context, source *identity.Source, service, host string, p identity.Peer) replica {
	r := replica{name: service + " at " + p.Address}
	add := func(f finding) replica {
		r.findings = append(r.findings, f)
		return r
	}
	config, err := source.ClientTLS(service, p.ID)
	if err != nil {
		return add(fail(r.name, "%v", err))
	}
	config.ServerName = host
	leaf, err := handshake(ctx, p.Address, config)
	if err != nil {
		return add(fail(r.name, "%v; %s", err, remedy(err)))
	}
	if renewalDue(leaf, time.Now()) {
		add(warn(r.name, "its certificate expires at %s; renew it", stamp(leaf.NotAfter)))
	}
	conn, err := source.Dial(service, p, grpc.WithAuthority(host))
	if err != nil {
		return add(fail(r.name, "%v", err))
	}
	defer conn.Close()
	r.answer, err = corev1.NewIdentityServiceClient(conn).WhoAmI(ctx, &corev1.WhoAmIRequest{}, identity.Once())
	switch {
	case fault.ReasonOf(err) == corev1.Reason_REASON_UNKNOWN_IDENTITY:
		return add(fail(r.name, "%v", fault.From(err)))
	case err != nil:
		return add(fail(r.name, "it took the connection and gave no answer (%v); read its log", err))
	case r.answer.GetService() != service:
		return add(fail(r.name, "this is the %s service; mend the address in this context", r.answer.GetService()))
	case len(r.answer.GetProblems()) == 0:
		add(pass(r.name, "ready, release %s, knows you as %s", r.answer.GetServiceVersion(), r.answer.GetRole()))
	}
	for _, problem := range r.answer.GetProblems() {
		add(fail(r.name, "%s", problem))
	}
	for _, warning := range r.answer.GetWarnings() {
		add(warn(r.name, "%s", warning))
	}
	return r
}

// handshake is done apart from gRPC, which blurs why a connection failed.
func handshake(ctx context.Context, address string, config *tls.Config) (*x509.Certificate, error) {
	config.NextProtos = []string{"h2"}
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	// In TLS 1.3 a server's refusal comes after the client's handshake is done.
	// An HTTP/2 server that accepts speaks first.
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		return nil, err
	}
	return conn.(*tls.Conn).ConnectionState().PeerCertificates[0], nil
}

func remedy(err error) string {
	operation, isNetwork := errors.AsType[*net.OpError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case isNetwork && operation.Op == "remote error":
		return "it refuses this context's certificate: add the issuer to its trust bundle, or get a certificate from an authority that it trusts"
	case isNetwork, errors.Is(err, context.DeadlineExceeded):
		return "start the service, or check its address in this context and the network between"
	case notTLS:
		return "this port does not speak TLS: give the service's --listen address, not its --admin-listen"
	case isInvalid && invalid.Reason == x509.Expired:
		return "renew the service's certificate, or check both clocks"
	}
	return "this context does not trust that server: check its trust bundle and the server's ID"
}
