package githubsim

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
)

const (
	maxCommentRunes = 65536
	maxComments     = 2500
)

func (s *Server) repositoryAt(r *http.Request) *repository {
	for _, repo := range s.repositories {
		if strconv.FormatInt(repo.id, 10) == r.PathValue("id") {
			return repo
		}
	}
	return s.repositories[strings.ToLower(r.PathValue("owner")+"/"+r.PathValue("name"))]
}

func (s *Server) redirect(r *http.Request, path string) reply {
	out := problem(http.StatusMovedPermanently, "Moved Permanently")
	if r.Method != http.MethodGet {
		out.status = http.StatusTemporaryRedirect
	}
	out.header.Set("Location", s.URL()+path)
	return out
}

func (i *issue) path() string {
	return fmt.Sprintf("/repositories/%d/issues/%d", i.repository.id, i.Number)
}

func (s *Server) page(i *issue) string {
	return fmt.Sprintf("%s/%s/issues/%d", s.http.URL, i.Repository, i.Number)
}

func (s *Server) onIssue(handle func(*http.Request, *issue) reply) handler {
	return s.asInstallation(func(r *http.Request, t token) reply {
		repo := s.repositoryAt(r)
		number, err := strconv.Atoi(r.PathValue("number"))
		if err != nil || repo == nil || !t.covers(repo) || repo.issues[number] == nil {
			return notFound(r)
		}
		i := repo.issues[number]
		switch byName := r.PathValue("id") == ""; {
		case byName && (repo.renamed || i.Transferred):
			_, rest, _ := strings.Cut(r.Pattern, "{number}")
			return s.redirect(r, i.path()+rest)
		case i.Deleted:
			return problem(http.StatusGone, "This issue was deleted")
		case r.Method == http.MethodPost && !t.write:
			out := problem(http.StatusForbidden, "Resource not accessible by integration")
			out.header.Set("X-Accepted-GitHub-Permissions", "issues=write; pull_requests=write")
			return out
		}
		return handle(r, i)
	})
}

func (s *Server) getIssue(_ *http.Request, i *issue) reply {
	type label struct {
		Name string `json:"name"`
	}
	out := struct {
		Number      int               `json:"number"`
		Title       string            `json:"title"`
		Body        *string           `json:"body"`
		State       string            `json:"state"`
		Locked      bool              `json:"locked"`
		User        User              `json:"user"`
		Labels      []label           `json:"labels"`
		Comments    int               `json:"comments"`
		URL         string            `json:"html_url"`
		Created     time.Time         `json:"created_at"`
		Updated     time.Time         `json:"updated_at"`
		PullRequest map[string]string `json:"pull_request,omitzero"`
	}{Number: i.Number, Title: i.Title, State: "open", Locked: i.Locked, User: Visitor(), Comments: len(i.comments), URL: s.page(i), Created: i.created, Updated: i.created}
	if i.Body != "" {
		out.Body = &i.Body
	}
	for _, name := range i.Labels {
		out.Labels = append(out.Labels, label{name})
	}
	if i.PullRequest {
		out.PullRequest = map[string]string{"html_url": out.URL}
	}
	return answer(http.StatusOK, out)
}

func positive(r *http.Request, name string, otherwise int) int {
	if n, err := strconv.ParseInt(r.URL.Query().Get(name), 10, 32); err == nil && n > 0 {
		return int(n)
	}
	return otherwise
}

func (s *Server) listComments(r *http.Request, i *issue) reply {
	size, page, total := min(positive(r, "per_page", 30), 100), positive(r, "page", 1), len(i.comments)
	out := answer(http.StatusOK, i.comments[min((page-1)*size, total):min(page*size, total)])
	link := func(page int, rel string) string {
		return fmt.Sprintf(`<%s%s/comments?per_page=%d&page=%d>; rel=%q`, s.URL(), i.path(), size, page, rel)
	}
	var links []string
	if s.options.Deprecated {
		links = append(links, `<https://docs.example.com/api-versions>; rel="deprecation"; type="text/html"`)
	}
	if page > 1 {
		links = append(links, link(page-1, "prev"))
	}
	if page*size < total {
		links = append(links, link(page+1, "next"), link((total+size-1)/size, "last"))
	}
	if links != nil {
		out.header.Set("Link", strings.Join(links, ", "))
	}
	return out
}

func (s *Server) postComment(r *http.Request, i *issue) reply {
	var ask struct {
		Body string `json:"body"`
	}
	switch err := json.UnmarshalRead(r.Body, &ask); {
	case err != nil:
		return problem(http.StatusBadRequest, "Problems parsing JSON")
	case strings.TrimSpace(ask.Body) == "" || utf8.RuneCountInString(ask.Body) > maxCommentRunes:
		return problem(http.StatusUnprocessableEntity, "Validation Failed")
	case i.Locked:
		return problem(http.StatusForbidden, "Unable to create comment because issue is locked.")
	case len(i.comments) >= maxComments:
		return problem(http.StatusForbidden, "Commenting is disabled on issues with more than 2500 comments")
	}
	return s.limits.write(func() reply { return answer(http.StatusCreated, s.store(i, Bot(), ask.Body)) })
}

func (s *Server) store(i *issue, author User, body string) Comment {
	c := Comment{ID: s.nextID(), Body: body, User: author, Created: now(), Updated: now()}
	c.URL = fmt.Sprintf("%s#issuecomment-%d", s.page(i), c.ID)
	i.comments = append(i.comments, c)
	return c
}
