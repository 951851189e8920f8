package rest

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// The Link header of RFC 8288: targets, each with any parameters in any order.
const linkParameterPattern = `\s*;\s*([^\s;,="]+)(?:\s*=\s*("(?:[^"\\]|\\.)*"|[^\s;,"]*))?`

var (
	linkParameter = regexp.MustCompile(linkParameterPattern)
	link          = regexp.MustCompile(`^[\s,]*<([^<>]*)>((?:` + linkParameterPattern + `)+)[\s;]*(?:,[\s,]*|$)`)
)

// nextPage fails on a Link header that it cannot read in full, since taking it
// for the last page would cut a scan short.
func (c *Client) nextPage(header http.Header, limit int64) (*Cursor, error) {
	for rest := strings.Join(header.Values("Link"), ","); rest != ""; {
		m := link.FindStringSubmatch(rest)
		if m == nil {
			return nil, malformed()
		}
		if rest = rest[len(m[0]):]; !slices.Contains(relations(m[2]), "next") {
			continue
		}
		if u, err := url.Parse(m[1]); err == nil && c.sameOrigin(u) {
			return &Cursor{u.String(), limit}, nil
		}
		return nil, fault.New(corev1.Reason_REASON_UPSTREAM_REDIRECT,
			"GitHub's next page is not on %s, so it was not read; check the connector's --base-url", c.base.Host)
	}
	return nil, nil
}

// relations returns the words of a link's first rel.
func relations(parameters string) []string {
	for _, p := range linkParameter.FindAllStringSubmatch(parameters, -1) {
		if strings.EqualFold(p[1], "rel") {
			return strings.Fields(strings.ToLower(strings.Trim(p[2], `"`)))
		}
	}
	return nil
}
