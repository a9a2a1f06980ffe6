// Package dataflow runs plans: changes of the inputs give changes of the output.
package dataflow

import (
	"context"
	"time"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// Emit takes one chunk of updates, which it may keep but not change.
type Emit = func(repr.Batch) error

// Inputs is the relations that a plan reads, during one step.
type Inputs interface {
	// Changes gives the columns get.Positions of what changed in this step; in
	// the first step, the contents, with positive diffs only. Chunks hold at most
	// repr.ChunkRows updates, perhaps unconsolidated. It returns at once for a
	// relation with no change. It stops at an error from emit, and returns it.
	Changes(get *plan.Get, emit Emit) error
	// Lookup gives the rows, as they stand after this step's changes, whose
	// leading index columns equal each of n probe rows as SQL keys; NULL matches
	// NULL. probes[i] is the probe row that row i of rows matched.
	Lookup(get *plan.Get, index *plan.Index, keys []repr.Vector, n int, emit func(probes []int32, rows repr.Batch) error) error
}

// Options says how a Flow runs.
type Options struct {
	Env *expr.Env
	// Once promises that no second step comes. No retraction is then emitted,
	// and the first failure of an evaluation ends the step as its error.
	Once bool
	// Clock, if set, times the operators.
	Clock func() time.Duration
	// Yield, if set, is called between chunks.
	Yield func()
}

// ErrorUpdate is a change in how many rows fail with one error.
type ErrorUpdate struct {
	Err  sqlerr.Error
	Diff int64
}

// Profile is what one operator holds and has done.
type Profile struct {
	// Rows and Bytes are its state.
	Rows, Bytes int
	// Updates is how many it has emitted.
	Updates int64
	// Time is what it has taken, without its inputs and its consumer.
	Time time.Duration
}

// Flow is a plan with the state of its operators. It serves one goroutine at a time.
type Flow struct{}

// New prepares an optimized plan.
func New(root plan.Node, o Options) *Flow { return &Flow{} }

// Step takes one change of the inputs.
func (f *Flow) Step(ctx context.Context, in Inputs, emit Emit) ([]ErrorUpdate, error) {
	return nil, sqlerr.New(sqlerr.FeatureNotSupported, "running a plan is not supported")
}

// Profile describes the operator of a node.
func (f *Flow) Profile(n plan.Node) Profile { return Profile{} }

// Run evaluates a query once.
func Run(ctx context.Context, q *plan.Query, env *expr.Env, in Inputs, emit Emit) error {
	_, err := New(q.Root, Options{Env: env, Once: true}).Step(ctx, in, emit)
	return err
}
