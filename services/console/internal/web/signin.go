package web

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/review"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
	"github.com/lumen/lumen/services/console/internal/cookie"
	"github.com/lumen/lumen/services/console/internal/provider"
)

// The paths that others must know.
const (
	// CallbackPath is where the identity provider sends a browser back.
	CallbackPath = "/signin/callback"
	// LinkPath takes a one-time link's token.
	LinkPath = "/signin/link"
)

const (
	// sessionLife is also how soon a removal at the identity provider takes effect.
	sessionLife = time.Hour
	signInLife  = 10 * time.Minute
	// maxNextBytes keeps a sign-in's cookie within what a browser stores.
	maxNextBytes = 2500
)

type session struct {
	Person access.Person
	CSRF   string
}

func (r *request) sessionCookie() cookie.Named[session] {
	return cookie.Named[session]{Jar: r.site.Cookies, Name: "session", Life: sessionLife}
}

// pendingSignIn is a sign-in that has gone to the provider.
type pendingSignIn struct {
	provider.Challenge
	Next string
}

// pendingCookie is named for its sign-in, so that several tabs can sign in at once.
func (r *request) pendingCookie(state string) cookie.Named[pendingSignIn] {
	return cookie.Named[pendingSignIn]{Jar: r.site.Cookies, Name: "signin_" + state, Life: signInLife}
}

// nextCookie holds the page that was asked for while its reader fetches a link.
func (r *request) nextCookie() cookie.Named[string] {
	return cookie.Named[string]{Jar: r.site.Cookies, Name: "next", Life: signInLife}
}

type signInPage struct {
	*request
	Next string
}

// HasProvider reports whether people can sign in without a link.
func (p signInPage) HasProvider() bool { return p.site.Provider != nil }

// Contact returns whom to ask for a grant.
func (p signInPage) Contact() string { return p.site.Contact }

// Unverified reports whether the provider gave no verified address.
func (p signInPage) Unverified() bool {
	return p.session.Person.Identity == "" && p.session.Person.Email == ""
}

// FromNoSite reports whether the person opened the address themselves. If another
// site sent them, a link could put them in someone else's session unawares.
func (p signInPage) FromNoSite() bool { return p.http.Header.Get("Sec-Fetch-Site") == "none" }

// askToSignIn answers someone without a session, and keeps the page that they wanted.
func (r *request) askToSignIn() error {
	switch {
	case r.http.Method == http.MethodPost:
		r.Notice = notice{review.Bad, "Your session had ended, so nothing was changed. Sign in, and do it again."}
	case r.http.Header.Get("Sec-Fetch-Dest") == "empty":
		// The script's refresh cannot follow a sign-in.
		r.w.WriteHeader(http.StatusUnauthorized)
		return nil
	case r.site.Provider != nil && r.http.Header.Get("Sec-Fetch-Site") == "same-origin":
		// This may be a filter's form, which the Content-Security-Policy lets no redirect take to the provider.
		r.w.Header().Set("Refresh", "0; url="+link("/signin", "next", r.Here()))
	case r.site.Provider != nil:
		return r.beginSignIn(r.Here())
	}
	r.status = http.StatusUnauthorized
	_ = r.nextCookie().Set(r.w, r.Here()) // an address too long to keep leads to the inbox
	return r.render("signin", signInPage{r, r.Here()})
}

func showSignIn(r *request) error {
	if r.site.Provider != nil && r.query.Has("next") {
		return r.beginSignIn(r.Query("next"))
	}
	return r.render("signin", signInPage{r, "/"})
}

func (r *request) beginSignIn(next string) error {
	address, challenge, err := r.site.Provider.Begin(r.ctx)
	if err != nil {
		return err
	}
	if len(next) > maxNextBytes {
		next = "/"
	}
	if err := r.pendingCookie(challenge.State).Set(r.w, pendingSignIn{challenge, next}); err != nil {
		return err
	}
	http.Redirect(r.w, r.http, address, http.StatusSeeOther)
	return nil
}

func finishSignIn(r *request) error {
	pending, ok := r.pendingCookie(r.Query("state")).Take(r.w, r.http)
	if !ok || r.site.Provider == nil {
		return r.signInFailed("/", fault.Invalid("this sign-in was begun in another browser, or too long ago; begin again"))
	}
	if code := r.Query("error"); code != "" {
		return r.signInFailed(pending.Next, fault.New(corev1.Reason_REASON_UNKNOWN_IDENTITY,
			"the identity provider refused the sign-in (%.80s); ask its administrator for access to this application", code))
	}
	person, err := r.site.Provider.Finish(r.ctx, pending.Challenge, r.Query("code"))
	if err != nil {
		r.site.srv.Log.Warn("a sign-in failed", "error", errors.Unwrap(err))
		return r.signInFailed(pending.Next, err)
	}
	// Someone may be in more groups than a cookie holds, and only those in the access file matter.
	person.Groups = slices.DeleteFunc(person.Groups, func(group string) bool {
		return !slices.ContainsFunc(r.file.People(), func(g access.Grant) bool { return g.Group == group })
	})
	return r.startSession(person, pending.Next)
}

func (r *request) signInFailed(next string, err error) error {
	r.refuse(err)
	return r.render("signin", signInPage{r, next})
}

// showLink only offers to spend the link, so a preview of it in a chat spends nothing.
func showLink(r *request) error { return r.render("link", signInPage{r, r.Query("next")}) }

func spendLink(r *request) error {
	if err := firstError(r.site.srv.Rate.Allow("people who are signing in"), r.readForm(maxOpenFormBytes)); err != nil {
		return err
	}
	spent, err := r.links.SpendSignInLink(r.ctx, &policyv1.SpendSignInLinkRequest{Token: r.Form("token")})
	if err != nil {
		return r.signInFailed("/", err)
	}
	wanted, _ := r.nextCookie().Take(r.w, r.http)
	return r.startSession(access.Person{Identity: spent.GetIdentity()}, cmp.Or(r.Form("next"), wanted))
}

func (r *request) startSession(person access.Person, next string) error {
	if person.Name() == "" {
		return r.signInFailed(next, fault.New(corev1.Reason_REASON_UNKNOWN_IDENTITY,
			"the identity provider gave neither a verified address nor a usable subject; tell an operator"))
	}
	if err := r.sessionCookie().Set(r.w, session{person, rand.Text()}); err != nil {
		return fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED,
			"you are in %d of the access file's groups, more than a session holds; ask an operator for a grant through fewer",
			len(person.Groups)).Because(err)
	}
	r.site.srv.Log.Info("signed in", "person", person.Name(), "grants", len(r.file.Grants(person)))
	return r.redirect(next)
}

func signOut(r *request) error {
	if r.Name() != "" {
		if err := r.readOwnForm(); err != nil {
			return err
		}
	}
	r.sessionCookie().Take(r.w, r.http)
	return r.done("/signin", "You have signed out.")
}
