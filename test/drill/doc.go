// Package drill rehearses running thirty workspaces with the real CLI, and checks
// each step. It is built only with the tag "drill": run it with `make drill`.
package drill
