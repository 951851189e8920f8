package pg

import (
	"strconv"
	"strings"

	"github.com/lumen/lumen/internal/platform/access"
)

// Filter builds a WHERE clause from constant conditions. Values only ever
// travel as parameters.
type Filter struct {
	conditions []string
	// Args are the values of its parameters.
	Args []any
}

// Within starts a filter that keeps a column inside the caller's workspaces.
func Within(column string, scope access.Scope) *Filter {
	f := &Filter{}
	switch {
	case scope.All:
	case len(scope.Workspaces) == 1:
		f.And(column+" = ?", scope.Workspaces[0])
	default:
		f.And(column+" = ANY(?)", scope.Workspaces)
	}
	return f
}

// And adds a condition, with one value for each question mark.
func (f *Filter) And(condition string, values ...any) *Filter {
	for _, v := range values {
		f.Args = append(f.Args, v)
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(f.Args)), 1)
	}
	f.conditions = append(f.conditions, condition)
	return f
}

// Given adds a condition unless its value is empty.
func (f *Filter) Given(condition, value string) *Filter {
	if value == "" {
		return f
	}
	return f.And(condition, value)
}

// Where returns the clause.
func (f *Filter) Where() string {
	if len(f.conditions) == 0 {
		return " "
	}
	return " WHERE " + strings.Join(f.conditions, " AND ") + " "
}

// Page returns the clause with an order and a limit.
func (f *Filter) Page(order string, limit int) string {
	return f.Where() + "ORDER BY " + order + " LIMIT " + strconv.Itoa(limit)
}
