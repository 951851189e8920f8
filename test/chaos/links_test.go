package chaos

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/test/harness"
)

// links are the proxies between the services, their database and the upstreams.
// The proxies' own API is never served.
type links struct {
	t       *testing.T
	server  *toxiproxy.ApiServer
	proxies []*toxiproxy.Proxy
}

func newLinks(t *testing.T) *links {
	return &links{t: t, server: toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())}
}

// add returns the address of a new proxy for another.
func (l *links) add(name, address string) string {
	port, err := child.ReservePort(0)
	if err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(port.Release)
	proxy := toxiproxy.NewProxy(l.server, name, port.Address(), address)
	if err := proxy.Start(); err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(proxy.Stop)
	l.proxies = append(l.proxies, proxy)
	return port.Address()
}

func (l *links) between(from, to harness.Service, address string) (string, error) {
	return l.add(fmt.Sprintf("%s to %s", from, cmp.Or(to, "the database")), address), nil
}

func cut(proxy *toxiproxy.Proxy, hold time.Duration) error {
	proxy.Stop()
	time.Sleep(hold)
	return proxy.Start()
}

// poison applies a toxic to what flows back to the caller.
func poison(proxy *toxiproxy.Proxy, hold time.Duration, kind, attributes string) error {
	toxic := fmt.Sprintf(`{"name": "fault", "stream": "downstream", "type": %q, "attributes": %s}`, kind, attributes)
	if _, err := proxy.Toxics.AddToxicJson(strings.NewReader(toxic)); err != nil {
		return err
	}
	time.Sleep(hold)
	return proxy.Toxics.RemoveToxic(context.Background(), "fault")
}

func delay(proxy *toxiproxy.Proxy, hold time.Duration) error {
	return poison(proxy, hold, "latency", `{"latency": 150, "jitter": 100}`)
}

// swallow lets requests through and drops their answers, then closes the
// connections: a commit takes place, and its sender never hears of it.
func swallow(proxy *toxiproxy.Proxy, hold time.Duration) error {
	return poison(proxy, hold, "timeout", `{"timeout": 0}`)
}
