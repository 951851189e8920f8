package identity

import (
	"crypto/tls"
	"fmt"

	"github.com/spiffe/go-spiffe/v2/spiffeid"
)

// ServerTLS returns a configuration that takes any client of the trust
// domain. What that client may do is for the access file to say.
func (s *Source) ServerTLS() *tls.Config {
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.freshCertificate(), nil },
		VerifyConnection: func(state tls.ConnectionState) error {
			_, err := s.verifyPeer(state)
			return err
		},
	}
}

// ClientTLS returns a configuration that takes only the server with the given
// SPIFFE ID. An empty id is the service's usual one in this trust domain.
func (s *Source) ClientTLS(service, id string) (*tls.Config, error) {
	want, err := s.ServiceID(service, id)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		// This turns off the check of a host name, for which VerifyConnection
		// has the check of the chain and the SPIFFE ID.
		InsecureSkipVerify:   true,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return s.freshCertificate(), nil },
		VerifyConnection: func(state tls.ConnectionState) error {
			got, err := s.verifyPeer(state)
			if err == nil && got != want {
				err = fmt.Errorf("the server is %s, not %s; check the address and the ID given for %s", got, want, service)
			}
			return err
		},
	}, nil
}

// ServiceID parses id, or if it is empty returns spiffe://DOMAIN/lumen/SERVICE.
func (s *Source) ServiceID(service, id string) (spiffeid.ID, error) {
	if id == "" {
		return spiffeid.FromSegments(s.id.TrustDomain(), "lumen", service)
	}
	parsed, err := spiffeid.FromString(id)
	if err != nil {
		return spiffeid.ID{}, fmt.Errorf("the ID given for %s, %q, is no SPIFFE ID: %w", service, id, err)
	}
	if !parsed.MemberOf(s.id.TrustDomain()) {
		return spiffeid.ID{}, fmt.Errorf("the ID given for %s, %s, is outside this certificate's trust domain, %s", service, id, s.id.TrustDomain())
	}
	return parsed, nil
}

func (s *Source) freshCertificate() *tls.Certificate {
	_, _ = s.keyPair.Refresh() // The last good one serves.
	return s.keyPair.Get()
}

func (s *Source) verifyPeer(state tls.ConnectionState) (spiffeid.ID, error) {
	_, _ = s.bundle.Refresh() // The last good one serves.
	id, _, err := Verify(state.PeerCertificates, s.bundle.Get())
	return id, err
}
