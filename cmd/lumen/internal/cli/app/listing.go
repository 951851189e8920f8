package app

import (
	"github.com/spf13/cobra"
)

// Listing is the result of a list command.
type Listing[T any] struct {
	// Key names the items in JSON.
	Key   string
	Items []T
	// Truncated says that --limit left some out.
	Truncated bool
	// None is what a person reads when there are no items.
	None    string
	Headers []string
	Row     func(T) []string
}

// Print prints a table, or with --json {Key: [...], "truncated": false}.
func (l Listing[T]) Print(a *App) error {
	return a.Print(map[string]any{l.Key: l.Items, "truncated": l.Truncated}, func() {
		if len(l.Items) == 0 {
			a.Printf("%s\n", l.None)
			return
		}
		rows := make([][]string, len(l.Items))
		for i, item := range l.Items {
			rows[i] = l.Row(item)
		}
		a.Table(l.Headers, rows)
		if l.Truncated {
			a.Warnf("There are more than these %d; narrow the listing, or pass --limit 0 for all.", len(rows))
		}
	})
}

// LimitFlag declares --limit, for Collect.
func LimitFlag(cmd *cobra.Command, limit *int, byDefault int) {
	cmd.Flags().IntVar(limit, "limit", byDefault, "list at most this many; 0 for all")
}
