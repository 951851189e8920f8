package serve_test

import (
	"crypto/tls"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/lumen/lumen/internal/platform/pki"
	"github.com/lumen/lumen/internal/platform/serve"
)

func TestAWebPortServesItsOwnCertificateAndDrains(t *testing.T) {
	f, h, dir := open(t), newBlockedHandler(), t.TempDir()
	web := serve.Web{Name: "web", Listen: "127.0.0.1:0", Cert: filepath.Join(dir, "crt"), Key: filepath.Join(dir, "key")}
	pair, err := f.domain.CA.IssueWeb(pki.ValidFor(time.Hour), "127.0.0.1")
	check(t, err)
	check(t, pair.Write(web.Cert, web.Key))
	address, err := f.ListenWeb(web, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h.hold(r.Context()) == nil {
			w.WriteHeader(http.StatusAccepted)
		}
	}))
	check(t, err)
	f.start(succeed)
	go func() {
		<-h.entered
		f.stop()
		select {
		case <-f.done:
			t.Error("Serve returned with a request in flight")
		case <-time.After(300 * time.Millisecond):
		}
		close(h.release)
	}()
	request, _ := http.NewRequest(http.MethodGet, "https://"+address.String(), nil)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: f.domain.CA.Pool()}, DisableKeepAlives: true}
	if code, _ := f.fetch(transport, request); code != http.StatusAccepted {
		t.Errorf("got %d", code)
	}
}
