package identity_test

import (
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/dev/identitytest"
	"github.com/lumen/lumen/internal/platform/identity"
	"github.com/lumen/lumen/internal/platform/pki"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shake connects two configurations over loopback and returns what either refused.
func shake(t *testing.T, client, server *tls.Config) error {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	served := make(chan error, 1)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			err = tls.Server(conn, server).Handshake()
		}
		served <- err
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), client)
	if err == nil {
		defer conn.Close()
	}
	return errors.Join(err, <-served)
}

func toPolicy(t *testing.T, source *identity.Source) *tls.Config {
	t.Helper()
	config, err := source.ClientTLS("policy", "")
	check(t, err)
	return config
}

func TestAClientTakesOnlyTheServerThatItNamed(t *testing.T) {
	domain := identitytest.New(t)
	client := toPolicy(t, identitytest.Load(t, domain.Files("worker")))
	check(t, shake(t, client, identitytest.Load(t, domain.Files("policy")).ServerTLS()))

	err := shake(t, client, identitytest.Load(t, domain.Files("egress")).ServerTLS())
	if err == nil || !strings.Contains(err.Error(), "the server is "+identitytest.ID("egress")) {
		t.Errorf("another service: got %v", err)
	}
	foreign := identitytest.New(t).Files("policy")
	identitytest.Trust(foreign, domain)
	if err := shake(t, client, identitytest.Load(t, foreign).ServerTLS()); err == nil || !strings.Contains(err.Error(), "unknown authority") {
		t.Errorf("the right name from another authority: got %v", err)
	}
}

func TestAServerRefusesTLSBefore13(t *testing.T) {
	domain := identitytest.New(t)
	client := toPolicy(t, identitytest.Load(t, domain.Files("worker")))
	client.MinVersion, client.MaxVersion = tls.VersionTLS12, tls.VersionTLS12
	if err := shake(t, client, identitytest.Load(t, domain.Files("policy")).ServerTLS()); err == nil || !strings.Contains(err.Error(), "version") {
		t.Fatalf("got %v", err)
	}
}

func TestANewAuthorityIsTakenUpWithoutLoadingAgain(t *testing.T) {
	old, next := identitytest.New(t), identitytest.New(t)
	clientFiles, serverFiles := old.Files("worker"), old.Files("policy")
	client, server := toPolicy(t, identitytest.Load(t, clientFiles)), identitytest.Load(t, serverFiles).ServerTLS()

	next.Reissue(clientFiles, "worker", pki.ValidFor(time.Hour))
	if shake(t, client, server) == nil {
		t.Fatal("a certificate was taken before its authority was trusted")
	}
	next.Reissue(serverFiles, "policy", pki.ValidFor(time.Hour))
	identitytest.Trust(clientFiles, next)
	identitytest.Trust(serverFiles, next)
	check(t, shake(t, client, server))
}

func TestBadFilesAreRefusedAtLoadAndLeaveTheLastGoodOnesInForce(t *testing.T) {
	domain := identitytest.New(t)
	now := time.Now()
	for want, spoil := range map[string]func(identity.Files){
		"expired at": func(f identity.Files) {
			domain.Reissue(f, "worker", pki.Validity{NotBefore: now.Add(-time.Hour), NotAfter: now.Add(-time.Minute)})
		},
		"check this machine's clock": func(f identity.Files) {
			domain.Reissue(f, "worker", pki.Validity{NotBefore: now.Add(time.Hour), NotAfter: now.Add(2 * time.Hour)})
		},
		"does not match":           func(f identity.Files) { identitytest.Write(t, f.Key, identitytest.Read(t, domain.Files("worker").Key)) },
		"an authority's":           func(f identity.Files) { check(t, domain.CA.Write(f.Cert, f.Key)) },
		"failed to find any PEM":   func(f identity.Files) { identitytest.Write(t, f.Cert, "") },
		"it holds no certificate":  func(f identity.Files) { identitytest.Write(t, f.Bundle, "") },
		"give the PEM certificate": func(f identity.Files) { identitytest.Write(t, f.Bundle, "not PEM") },
		"no URI SAN": func(f identity.Files) {
			pair, err := domain.CA.IssueWeb(pki.ValidFor(time.Hour), "localhost")
			check(t, err)
			check(t, pair.Write(f.Cert, f.Key))
		},
	} {
		files := domain.Files("worker")
		running := identitytest.Load(t, files)
		spoil(files)
		if _, err := identity.Load(files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if err := shake(t, toPolicy(t, running), identitytest.Load(t, domain.Files("policy")).ServerTLS()); err != nil {
			t.Errorf("after %q: %v", want, err)
		}
	}
}

func TestARotationCannotChangeWhoAProcessIs(t *testing.T) {
	domain := identitytest.New(t)
	files := domain.Files("worker")
	source := identitytest.Load(t, files)
	domain.Reissue(files, "operator", pki.ValidFor(time.Hour))
	if _, err := source.RefreshCertificate(); err == nil || source.Certificate().Leaf.URIs[0].String() != identitytest.ID("worker") {
		t.Fatalf("error %v, now %v", err, source.Certificate().Leaf.URIs)
	}
}

func TestPEMAsOtherToolsSaveItIsRead(t *testing.T) {
	domain := identitytest.New(t)
	files := domain.Files("worker")
	sec1, err := x509.MarshalECPrivateKey(identitytest.Load(t, files).Certificate().PrivateKey.(*ecdsa.PrivateKey))
	check(t, err)
	identitytest.Write(t, files.Key, string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: sec1})))
	identitytest.Trust(files, domain, identitytest.New(t))
	for _, path := range []string{files.Cert, files.Key, files.Bundle} {
		identitytest.Write(t, path, "\ufeff"+strings.ReplaceAll(identitytest.Read(t, path), "\n", "\r\n"))
	}
	source := identitytest.Load(t, files)
	if n := len(source.Bundle().X509Authorities()); n != 2 {
		t.Errorf("%d authorities, want 2", n)
	}
	check(t, shake(t, toPolicy(t, source), identitytest.Load(t, domain.Files("policy")).ServerTLS()))
}
