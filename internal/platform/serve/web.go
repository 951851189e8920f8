package serve

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/lumen/lumen/internal/platform/reload"
)

// Web is a second port, for clients that have no certificate of Lumen's.
type Web struct {
	// Name begins the names of its flags, as in --NAME-listen, --NAME-cert and --NAME-key.
	Name   string
	Listen string
	// Cert and Key are the files of an ordinary server certificate. Without them the port speaks plain HTTP.
	Cert, Key string
}

// port is a listener with the server that answers on it.
type port struct {
	net.Listener
	server *http.Server
}

func (p port) serve() error {
	if p.server.TLSConfig == nil {
		return p.server.Serve(p.Listener)
	}
	return p.server.ServeTLS(p.Listener, "", "")
}

// ListenWeb binds a port that Serve answers on and drains with its own. The
// handler checks its callers, and applies Memory and Rate, by itself.
func (s *Server) ListenWeb(w Web, handler http.Handler) (net.Addr, error) {
	server := s.httpServer(handler)
	if (w.Cert == "") != (w.Key == "") {
		return nil, fmt.Errorf("--%[1]s-cert and --%[1]s-key go together; give both or neither", w.Name)
	}
	if w.Cert != "" {
		pair, err := reload.Files([]string{w.Cert, w.Key}, func(pem [][]byte) (*tls.Certificate, error) {
			pair, err := tls.X509KeyPair(pem[0], pem[1])
			return &pair, err
		})
		if err != nil {
			return nil, fmt.Errorf("--%s-cert: %w", w.Name, err)
		}
		s.Watch(w.Name+"-certificate", pair.Refresh)
		server.TLSConfig = &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair.Get(), nil },
		}
	}
	listener, err := net.Listen("tcp", w.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --%s-listen", err, w.Name)
	}
	s.ports = append(s.ports, port{listener, server})
	return listener.Addr(), nil
}

func (s *Server) httpServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       connectionAge,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          s.transportLog(),
		HTTP2: &http.HTTP2Config{
			SendPingTimeout:  30 * time.Second,
			PingTimeout:      15 * time.Second,
			WriteByteTimeout: 30 * time.Second,
		},
	}
}
