// Package target names repositories and issues as GitHub compares them.
package target

import (
	"fmt"
	"regexp"
	"strings"
)

// Repository is a well-formed owner and name, in lower case. Both are safe in
// a URL's path as they stand.
type Repository struct{ owner, name string }

var fullName = regexp.MustCompile(`^([A-Za-z0-9][A-Za-z0-9_-]{0,38})/([A-Za-z0-9._-]{1,100})$`)

// ParseRepository reads "owner/name" in any letter case.
func ParseRepository(text string) (Repository, error) {
	m := fullName.FindStringSubmatch(text)
	if m == nil || m[2] == "." || m[2] == ".." {
		return Repository{}, fmt.Errorf("%+.160q is not a repository: write exactly owner/name, such as acme/widgets, with no URL or wildcard", text)
	}
	r := Repository{strings.ToLower(m[1]), strings.ToLower(m[2])}
	// GitHub allows no such name, and one repository must have one spelling.
	if strings.HasSuffix(r.name, ".git") {
		return Repository{}, fmt.Errorf("%q is not a repository: leave out .git", text)
	}
	return r, nil
}

// Owner returns the account that holds the repository.
func (r Repository) Owner() string { return r.owner }

// Name returns the repository's name within its account.
func (r Repository) Name() string { return r.name }

func (r Repository) String() string { return r.owner + "/" + r.name }

// Issue is one issue of a repository.
type Issue struct {
	Repository Repository
	Number     int
}

func (i Issue) String() string { return fmt.Sprintf("%s#%d", i.Repository, i.Number) }
