package githubsim

import (
	"slices"
	"strings"
	"time"
)

// User is an author.
type User struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
	Type  string `json:"type"`
}

// Bot returns the user that the app comments as.
func Bot() User { return User{ID: BotID, Login: BotLogin, Type: "Bot"} }

// Visitor returns a user who is not the app.
func Visitor() User { return User{ID: 1001, Login: "visitor", Type: "User"} }

// Issue is an issue or a pull request.
type Issue struct {
	// Repository is owner/name. The app is installed on every repository.
	Repository  string
	Number      int
	Title, Body string
	Labels      []string
	Locked      bool
	PullRequest bool
	Deleted     bool
	// Transferred makes the issue answer with a redirect.
	Transferred bool
}

// Comment is a stored comment.
type Comment struct {
	ID      int64     `json:"id"`
	Body    string    `json:"body"`
	User    User      `json:"user"`
	URL     string    `json:"html_url"`
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
}

type repository struct {
	id, installation int64
	owner, name      string
	renamed          bool
	issues           map[int]*issue
}

type issue struct {
	Issue
	repository *repository
	created    time.Time
	comments   []Comment
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}

// AddIssue creates an issue and its repository, or changes an issue and keeps
// its comments.
func (s *Server) AddIssue(i Issue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.issue(i.Repository, i.Number).Issue = i
}

// Rename makes a repository's name answer with a redirect to its ID.
func (s *Server) Rename(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repository(name).renamed = true
}

// AddComment stores a comment as if author had posted it.
func (s *Server) AddComment(repository string, number int, author User, body string) Comment {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.store(s.issue(repository, number), author, body)
}

// DeleteComment removes a comment, which shifts the later pages.
func (s *Server) DeleteComment(repository string, number int, id int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.issue(repository, number)
	i.comments = slices.DeleteFunc(i.comments, func(c Comment) bool { return c.ID == id })
}

// Comments returns an issue's comments, oldest first.
func (s *Server) Comments(repository string, number int) []Comment {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.issue(repository, number).comments)
}

func (s *Server) repository(fullName string) *repository {
	fullName = strings.ToLower(fullName)
	if repo := s.repositories[fullName]; repo != nil {
		return repo
	}
	repo := &repository{id: s.nextID(), installation: s.nextID(), issues: map[int]*issue{}}
	repo.owner, repo.name, _ = strings.Cut(fullName, "/")
	for _, other := range s.repositories {
		if other.owner == repo.owner {
			repo.installation = other.installation
		}
	}
	s.repositories[fullName] = repo
	return repo
}

func (s *Server) issue(fullName string, number int) *issue {
	repo := s.repository(fullName)
	if repo.issues[number] == nil {
		repo.issues[number] = &issue{Issue: Issue{Repository: fullName, Number: number}, repository: repo, created: now()}
	}
	return repo.issues[number]
}
