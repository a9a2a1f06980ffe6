// Package optimizer turns a bound plan into one that a dataflow can run.
package optimizer

import (
	"context"

	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
)

// Statistics is what the optimizer may ask about stored relations.
type Statistics interface {
	// Rows is about how many rows a relation holds.
	Rows(repr.ID) int64
	// Indexes are those that the plan may use.
	Indexes(repr.ID) []*plan.Index
}

// Options say how a plan will be run.
type Options struct {
	// Stats may be nil: relations are then alike in size and have no indexes.
	Stats Statistics
	// Style, if set, lets Styled functions of constants be computed now.
	Style *repr.Style
	// Maintained is whether the plan will follow changes, rather than run once.
	Maintained bool
}

// Optimize returns a plan for the same rows as q, which it does not change.
func Optimize(ctx context.Context, q *plan.Query, o Options) (*plan.Query, error) {
	return q, ctx.Err()
}
