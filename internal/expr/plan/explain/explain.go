// Package explain prints plans for people.
package explain

import "github.com/mzlite/mzlite/internal/expr/plan"

// Options say what to print beside the operators.
type Options struct {
	// Maintained is whether the plan follows changes, rather than runs once.
	Maintained bool
	// Note, if set, gives text to put at the end of a node's line.
	Note func(plan.Node) string
}

// Tree prints a plan, a line for each node.
func Tree(q *plan.Query, o Options) []string { return nil }
