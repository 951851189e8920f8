package store

import (
	"strconv"
	"strings"

	"github.com/lumen/lumen/internal/platform/access"
)

// filter builds a WHERE clause from constant conditions. Values only ever
// travel as parameters.
type filter struct {
	conditions []string
	args       []any
}

// within starts a filter that keeps a column inside the caller's workspaces.
func within(column string, scope access.Scope) *filter {
	f := &filter{}
	switch {
	case scope.All:
	case len(scope.Workspaces) == 1:
		f.and(column+" = ?", scope.Workspaces[0])
	default:
		f.and(column+" = ANY(?)", scope.Workspaces)
	}
	return f
}

// and adds a condition, with one value for each question mark.
func (f *filter) and(condition string, values ...any) *filter {
	for _, v := range values {
		f.args = append(f.args, v)
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(f.args)), 1)
	}
	f.conditions = append(f.conditions, condition)
	return f
}

// given adds a condition unless its value is empty.
func (f *filter) given(condition, value string) *filter {
	if value == "" {
		return f
	}
	return f.and(condition, value)
}

func (f *filter) where() string {
	if len(f.conditions) == 0 {
		return " "
	}
	return " WHERE " + strings.Join(f.conditions, " AND ") + " "
}

// page returns the clause with an order and a limit.
func (f *filter) page(order string, limit int) string {
	return f.where() + "ORDER BY " + order + " LIMIT " + strconv.Itoa(limit)
}
