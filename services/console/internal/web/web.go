// Package web is the console's pages. Each is rendered here, from RPCs made in
// the name of the person who is signed in, so the services check every one.
package web

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/serve"
	"github.com/lumen/lumen/internal/review/proof"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/services/console/internal/cookie"
	"github.com/lumen/lumen/services/console/internal/provider"
)

// Config is what the pages need.
type Config struct {
	// Origin is where browsers reach the console.
	Origin  string
	Contact string
	Cookies cookie.Jar
	// Provider is nil if people sign in only by link.
	Provider *provider.Provider
	AuditKey proof.Key
	// GitHub and APIs are nil if those services do not run.
	Policy, Catalog, GitHub, APIs *grpc.ClientConn
}

type site struct {
	Config
	srv     *serve.Server
	clients clients
	mux     *http.ServeMux
	seconds *prometheus.HistogramVec
}

// New returns the handler of every page.
func New(srv *serve.Server, config Config) http.Handler {
	s := &site{Config: config, srv: srv, clients: newClients(config), mux: http.NewServeMux()}
	s.seconds = promauto.With(srv.Metrics).NewHistogramVec(prometheus.HistogramOpts{
		Name: "lumen_console_request_seconds", Help: "How long the console took to answer a browser, by route and status.",
		Buckets: []float64{0.005, 0.025, 0.1, 0.5, 2.5, 10},
	}, []string{"route", "code"})

	s.public("GET /static/{file}", serveStatic)
	s.public("GET /signin", showSignIn)
	s.public("GET "+CallbackPath, finishSignIn)
	s.public("GET "+LinkPath, showLink)
	s.public("POST "+LinkPath, spendLink)
	s.public("POST /signout", signOut)
	s.public("/", func(*request) error { return fault.NotFound("there is no such page") })

	s.page("/{$}", showInbox)
	s.page("/fates", sendFates)
	s.form("/review", showSheet, decideSheet)
	s.page("/calls", listCalls)
	s.form("/calls/{id}", showCall, actOnCall)
	s.form("/calls/{id}/allow", showAllow, grantStanding)
	s.page("/audit", listEvents)
	s.page("/catalog", listVersions)
	s.page("/catalog/{version}", showVersion)
	s.page("/catalog/{version}/tool", showTool)
	s.page("/catalog/{version}/file", showFile)
	s.form("/install", showInstall, install)
	s.page("/extensions", listExtensions)
	s.form("/extensions/{workspace}/{extension}", showExtension, changeTools)
	s.page("/drift", listDrift)
	s.form("/standing", listStanding, revokeStanding)
	s.page("/attempts", listAttempts)
	s.form("/attempts/{id}", showAttempt, cancelAttempt)
	s.form("/switches", listSwitches, flipSwitch)
	return s.guard(s.mux)
}

// handler answers a request, or returns what to tell the person instead.
type handler func(*request) error

func (s *site) public(pattern string, h handler) {
	timed := s.seconds.MustCurryWith(prometheus.Labels{"route": pattern})
	s.mux.Handle(pattern, promhttp.InstrumentHandlerDuration(timed, s.serve(h)))
}

// traced makes one trace of a request's RPCs. It continues none, since a browser is not trusted to name one.
func traced(h handler) handler {
	return func(r *request) error {
		ctx, span := r.site.srv.Tracer.Start(r.ctx, r.http.Pattern)
		defer span.End()
		r.ctx = ctx
		return h(r)
	}
}

// page serves a page that changes nothing.
func (s *site) page(path string, show handler) { s.public("GET "+path, signedIn(traced(show))) }

// form serves a page that posts to itself. A refusal shows the page as it now is, under the cause.
func (s *site) form(path string, show, act handler) {
	s.page(path, show)
	s.public("POST "+path, signedIn(traced(func(r *request) error {
		refusal := act(r)
		if refusal == nil {
			return nil
		}
		if r.refuse(refusal); show(r) != nil {
			return refusal
		}
		return nil
	})))
}

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

var errCrossSite = fault.New(corev1.Reason_REASON_ROLE_DENIED,
	"this form did not come from your present session of the console, so nothing was changed; open its page again")

// guard sets the headers of every answer, and refuses what another site has a browser post.
func (s *site) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	origins.SetDenyHandler(s.serve(func(*request) error { return errCrossSite }))
	next = origins.Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Frame-Options", "DENY")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		if s.Cookies.Secure() {
			h.Set("Strict-Transport-Security", "max-age=31536000")
		}
		next.ServeHTTP(w, r)
	})
}
