package web

import (
	"context"
	"crypto/subtle"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
)

const (
	// requestTimeout outlasts a reconciliation, the slowest thing that a page asks for.
	requestTimeout = time.Minute
	asideTimeout   = 5 * time.Second
	maxFormBytes   = 1 << 20
	// maxOpenFormBytes is for the forms that take no session.
	maxOpenFormBytes = 8 << 10
	// requestMemory is charged before any answer is known, and so bounds how many
	// requests a person has in flight.
	requestMemory = 4 << 20
	pageSize      = 50
)

// request is one request of a browser. Its exported members are for templates.
type request struct {
	clients
	site *site
	w    http.ResponseWriter
	http *http.Request
	ctx  context.Context

	query, form url.Values
	session     session
	// Grants are empty until someone with a grant is signed in.
	Grants  []access.Grant
	file    *access.File
	callers map[string]access.Caller

	status int
	// under is the listing that the page belongs to, if its path does not say.
	under string
	// Notice is what to say above the page.
	Notice notice
}

func (s *site) serve(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, httpRequest *http.Request) {
		ctx, cancel := context.WithTimeout(httpRequest.Context(), requestTimeout)
		defer cancel()
		// A browser that stalls must not keep its memory. The server clears both for the next request.
		deadline, control := time.Now().Add(2*requestTimeout), http.NewResponseController(w)
		_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline)

		r := &request{
			clients: s.clients, site: s, w: w, http: httpRequest, ctx: ctx, query: httpRequest.URL.Query(),
			file: s.srv.Access.File(), callers: map[string]access.Caller{}, status: http.StatusOK,
		}
		r.session, _ = r.sessionCookie().Get(httpRequest)
		r.Grants = r.file.Grants(r.session.Person)
		err := checkText(r.query, url.Values{"path": {httpRequest.URL.Path}})
		if err == nil {
			err = h(r)
		}
		if err != nil {
			r.fail(err)
		}
	})
}

// checkText refuses what no RPC could carry.
func checkText(all ...url.Values) error {
	for _, values := range all {
		for _, list := range values {
			if slices.ContainsFunc(list, func(s string) bool { return !utf8.ValidString(s) || strings.ContainsRune(s, 0) }) {
				return fault.Invalid("the address or the form holds something that is not text; start again from the inbox")
			}
		}
	}
	return nil
}

// signedIn lets through someone with a grant, and has the services take the RPCs as theirs.
func signedIn(h handler) handler {
	return func(r *request) error {
		switch {
		case r.Name() == "":
			return r.askToSignIn()
		case len(r.Grants) == 0:
			r.status = http.StatusForbidden
			return r.render("no_grant", signInPage{request: r})
		}
		account := r.site.srv.Memory.Open(r.Name())
		defer account.Close()
		if err := firstError(r.site.srv.Rate.Allow(r.Name()), account.Charge(requestMemory)); err != nil {
			return err
		}
		if r.http.Method == http.MethodPost {
			if err := r.readOwnForm(); err != nil {
				return err
			}
		}
		r.ctx = access.OnBehalf(budget.With(r.ctx, account), r.session.Person)
		return h(r)
	}
}

func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *request) readForm(limit int64) error {
	r.http.Body = http.MaxBytesReader(r.w, r.http.Body, limit)
	if err := r.http.ParseForm(); err != nil {
		return fault.Invalid("the form is malformed, or over %d bytes; open its page again, and change less at once",
			limit).Because(err)
	}
	r.form = r.http.PostForm
	return checkText(r.form)
}

// readOwnForm reads a form that must come from a page of this session.
func (r *request) readOwnForm() error {
	if err := r.readForm(maxFormBytes); err != nil {
		return err
	}
	if subtle.ConstantTimeCompare([]byte(r.Form("csrf")), []byte(r.session.CSRF)) != 1 {
		return errCrossSite
	}
	return nil
}

// aside returns the context for what a page can do without, so that it does not hold the page up.
func (r *request) aside() (context.Context, context.CancelFunc) {
	return context.WithTimeout(r.ctx, asideTimeout)
}

// Name returns who is signed in, or "".
func (r *request) Name() string { return r.session.Person.Name() }

// Roles returns their roles.
func (r *request) Roles() string {
	var roles []string
	for _, g := range r.Grants {
		roles = append(roles, string(g.Role))
	}
	slices.Sort(roles)
	return strings.Join(slices.Compact(roles), ", ")
}

// CSRF returns what each form of this session carries.
func (r *request) CSRF() string { return r.session.CSRF }

// Query returns a parameter of the address.
func (r *request) Query(name string) string { return r.query.Get(name) }

// Form returns a field of the form that was posted.
func (r *request) Form(name string) string { return r.form.Get(name) }

// Path returns the address without its parameters.
func (r *request) Path() string { return r.http.URL.EscapedPath() }

// With returns this page's address with some parameters replaced, on its first page unless one of them is "page".
func (r *request) With(pairs ...string) string {
	query := url.Values{}
	for name, values := range r.query {
		if name != "page" && values[0] != "" {
			query[name] = values
		}
	}
	return withQuery(r.Path(), query, pairs)
}

// Here returns this page's address.
func (r *request) Here() string { return r.With("page", r.Query("page")) }

// BackPath returns the inbox that led to this page.
func (r *request) BackPath() string {
	if back := r.Query("back"); strings.HasPrefix(back, "/?") {
		return back
	}
	return "/"
}

// Filtered reports whether the address narrows a listing.
func (r *request) Filtered() bool { return r.With("group", "") != r.Path() }

// link returns a path with parameters, less the empty ones.
func link(path string, pairs ...string) string { return withQuery(path, url.Values{}, pairs) }

func withQuery(path string, query url.Values, pairs []string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if query.Set(pair[0], pair[1]); pair[1] == "" {
			query.Del(pair[0])
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// procedures maps the name of each RPC that may be delegated to its path.
var procedures = func() map[string]string {
	all := map[string]string{}
	for _, procedure := range access.Delegable() {
		all[path.Base(procedure)] = procedure
	}
	return all
}()

func (r *request) caller(rpc string) access.Caller {
	if _, known := r.callers[rpc]; !known {
		r.callers[rpc], _ = r.file.CallerFor(r.session.Person, procedures[rpc])
	}
	return r.callers[rpc]
}

// May reports whether the person may make an RPC in a workspace or, with "", in
// any. It only chooses what to offer: the service decides.
func (r *request) May(rpc, workspace string) bool {
	caller := r.caller(rpc)
	_, err := caller.Scope(workspace)
	return caller.Role != "" && err == nil
}

// Workspaces returns those that the person can read.
func (r *request) Workspaces() []string {
	return r.caller("ListWaiting").Workspaces()
}

// reason returns the form's reason, which some commands cannot do without.
func (r *request) reason(required string) (string, error) {
	text := strings.TrimSpace(r.Form("reason"))
	if text == "" && required != "" {
		return "", fault.Invalid("%s", required)
	}
	return text, nil
}
