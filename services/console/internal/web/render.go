package web

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"math"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/printable"
	"github.com/lumen/lumen/internal/review"
	"github.com/lumen/lumen/pkg/digest"
	"github.com/lumen/lumen/services/console/internal/cookie"
)

//go:embed templates static
var files embed.FS

// pages holds each file of templates/pages, with the layout and the shared parts.
var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(functions).ParseFS(files, "templates/*.html"))
	names, _ := fs.Glob(files, "templates/pages/*.html") // fails only for a bad pattern
	all := map[string]*template.Template{}
	for _, name := range names {
		all[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return all
})

// view is the data of a page, which embeds its request.
type view interface{ Name() string }

// render sends a page, or nothing if it fails.
func (r *request) render(name string, data view) error {
	// The script's refreshes must not use up a notice that is meant for another tab.
	if r.Notice.Text == "" && r.http.Header.Get("Sec-Fetch-Dest") != "empty" {
		r.Notice, _ = r.noticeCookie().Take(r.w, r.http)
	}
	var page strings.Builder
	if err := pages()[name].Execute(&page, data); err != nil {
		return err
	}
	r.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.w.WriteHeader(r.status)
	// Whatever hidden character a template has not marked becomes an escape here.
	_, _ = io.WriteString(r.w, printable.Block(page.String())) // fails only if the browser has gone
	return nil
}

// notice is a line above a page.
type notice struct {
	Tone review.Tone
	Text string
}

func (r *request) noticeCookie() cookie.Named[notice] {
	return cookie.Named[notice]{Jar: r.site.Cookies, Name: "notice", Life: time.Minute}
}

// done ends a form: it sends the browser to a page, which says what was done.
func (r *request) done(target, format string, args ...any) error {
	const maxNotice = 400
	// A notice of this size always fits.
	_ = r.noticeCookie().Set(r.w, notice{review.Good, review.Cut(fmt.Sprintf(format, args...), maxNotice)})
	return r.redirect(target)
}

// redirect sends the browser to a path of the console. With the origin before it, no path leads elsewhere.
func (r *request) redirect(target string) error {
	if !strings.HasPrefix(target, "/") {
		target = "/"
	}
	http.Redirect(r.w, r.http, r.site.Origin+target, http.StatusSeeOther)
	return nil
}

var statuses = map[connect.Code]int{
	connect.CodeInvalidArgument:    http.StatusBadRequest,
	connect.CodeNotFound:           http.StatusNotFound,
	connect.CodePermissionDenied:   http.StatusForbidden,
	connect.CodeFailedPrecondition: http.StatusConflict,
	connect.CodeResourceExhausted:  http.StatusBadRequest,
	connect.CodeUnavailable:        http.StatusServiceUnavailable,
	connect.CodeCanceled:           http.StatusGatewayTimeout,
}

// refuse has the page that is rendered next say why a request failed.
func (r *request) refuse(err error) {
	why := fault.From(err)
	r.status = cmp.Or(statuses[why.Connect().Code()], http.StatusInternalServerError)
	if wait, err := time.ParseDuration(why.Metadata[fault.RetryAfter]); err == nil {
		r.status = http.StatusTooManyRequests
		r.w.Header().Set("Retry-After", review.Number(int(math.Ceil(wait.Seconds()))))
	}
	if r.status == http.StatusInternalServerError {
		r.site.srv.Log.Error("a page failed", "route", r.http.Pattern, "error", cmp.Or(errors.Unwrap(why), err))
	}
	r.Notice = notice{review.Bad, review.Sentence(why.Message) + "."}
}

type errorPage struct {
	*request
	Title, Cause string
}

func (r *request) fail(err error) {
	r.refuse(err)
	page := errorPage{r, cmp.Or(map[int]string{
		http.StatusBadRequest:         "That cannot be used",
		http.StatusNotFound:           "Not found",
		http.StatusForbidden:          "Not allowed",
		http.StatusConflict:           "Refused",
		http.StatusTooManyRequests:    "Too much at once",
		http.StatusServiceUnavailable: "A service is away",
	}[r.status], "Something went wrong"), r.Notice.Text}
	r.Notice = notice{}
	if r.render("error", page) != nil {
		http.Error(r.w, page.Cause, r.status)
	}
}

// staticVersion changes with the static files, so that browsers can keep them for good.
var staticVersion = sync.OnceValue(func() string {
	var all []byte
	names, _ := fs.Glob(files, "static/*") // fails only for a bad pattern
	for _, name := range names {
		content, _ := files.ReadFile(name) // it was just listed
		all = append(all, content...)
	}
	return strings.TrimPrefix(review.Short(digest.Bytes(all).String()), "sha256:")
})

func serveStatic(r *request) error {
	// During a rolling update, a page may ask another release's replica.
	if r.Query("v") == staticVersion() {
		r.w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(r.w, r.http, files, "static/"+r.http.PathValue("file"))
	return nil
}
