package dataflow

import (
	"github.com/mzlite/mzlite/internal/dataflow/arrange"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// temporalFilter sorts rows into those that a threshold has overtaken and those ahead of it.
type temporalFilter struct {
	*threshold
	scope   *scope
	input   operator
	key     int
	expires bool
}

func newTemporal(s *scope, n *plan.Temporal) operator {
	f := temporalFilter{newThreshold(s, n), s, s.build(n.Input), positionOf(n.Key, n.Input.Columns()), n.Expires()}
	if s.once {
		return &temporalOnce{f}
	}
	t := &temporal{temporalFilter: f, ordering: orderingOf([]plan.SortKey{{Column: n.Key}}, n.Input.Columns())}
	t.ahead = arrange.NewOrdered(t.ordering, s.pace())
	return t
}

// split gives the rows of a chunk that are ahead, and those that pass. A NULL key is neither.
func (f *temporalFilter) split(b repr.Batch) (ahead, passing repr.Batch) {
	keys := &b.Cols[f.key]
	overtaken := func(row int) bool { return f.overtakes(f.mark, keys.Datum(row)) }
	ahead = b.Where(func(row int) bool { return !keys.IsNull(row) && !overtaken(row) })
	if f.expires {
		return ahead, ahead
	}
	return ahead, b.Where(overtaken)
}

// temporal is a maintained temporal filter. It holds only the rows that are
// ahead, in order. As the threshold overtakes them it lets them go: retracted
// if they expire, and emitted if they arrive.
type temporal struct {
	temporalFilter
	ordering arrange.Ordering
	ahead    *arrange.Ordered
	out      selection
	// reported is the failure of the threshold that counts among the errors.
	reported *sqlerr.Error
}

// oneGroup puts every row of a chunk in group zero.
var oneGroup = make([]int32, repr.ChunkRows)

func (t *temporal) step(emit Emit) error {
	t.advance()
	if err := t.report(); err != nil {
		return err
	}
	if t.overtakes(t.mark, t.next) {
		if err := t.release(emit); err != nil {
			return err
		}
	}
	err := t.input.step(func(b repr.Batch) error {
		ahead, passing := t.split(b)
		if err := ahead.Emit(t.hold); err != nil {
			return err
		}
		return emit(passing)
	})
	if err != nil {
		return err
	}
	if err := t.ahead.Settle(0); err != nil {
		return err
	}
	t.await(t.keyOf(t.ahead.First(0)))
	return nil
}

func (t *temporal) hold(b repr.Batch) error { return t.ahead.Stage(oneGroup[:b.Len()], b) }

func (t *temporal) keyOf(id int32) repr.Datum {
	if id == arrange.None {
		return repr.Null
	}
	return t.ahead.Columns()[t.key].Datum(int(id))
}

func (t *temporal) report() error {
	was := t.reported
	if t.reported = t.failed; was != nil {
		if err := t.scope.fail(was, -1); err != nil {
			return err
		}
	}
	if t.failed != nil {
		return t.scope.fail(t.failed, +1)
	}
	return nil
}

// release lets go of the rows that are overtaken. If few are left, they move to smaller arrays.
func (t *temporal) release(emit Emit) error {
	rest := t.ahead.Search(0, func(id int32) bool { return !t.overtakes(t.mark, t.keyOf(id)) })
	err := t.each(t.ahead, rest, func(b repr.Batch) error {
		gone := b.Negated()
		if err := t.hold(gone); err != nil {
			return err
		}
		if t.expires {
			return emit(gone)
		}
		return emit(b)
	})
	if err != nil {
		return err
	}
	if err := t.ahead.Settle(0); err != nil || t.ahead.Bound() <= 4*t.ahead.Len()+repr.ChunkRows {
		return err
	}
	sparse := t.ahead
	t.ahead = arrange.NewOrdered(t.ordering, t.scope.pace())
	return t.each(sparse, sparse.Total(0), t.hold)
}

// each emits the rows that come before a position.
func (t *temporal) each(rows *arrange.Ordered, end int64, emit Emit) error {
	for id := rows.First(0); end > 0; id = rows.Next(id) {
		count := rows.Entry(id).Count
		if err := t.out.push(rows.Columns(), id, count, emit); err != nil {
			return err
		}
		end -= count
	}
	return t.out.flush(rows.Columns(), emit)
}

func (t *temporal) held() (rows, bytes int) { return t.ahead.Len(), t.ahead.Footprint() }

// temporalOnce is a temporal filter on the rows of a recursion. It remembers
// only the least key ahead: once that is overtaken, the recursion runs again.
type temporalOnce struct{ temporalFilter }

func (t *temporalOnce) step(emit Emit) error {
	if t.advance(); t.failed != nil {
		return t.scope.fail(t.failed, 1)
	}
	return t.input.step(func(b repr.Batch) error {
		ahead, passing := t.split(b)
		for row := range ahead.Len() {
			if key := ahead.Cols[t.key].Datum(row); t.next.Null || t.typ.Compare(key, t.next) < 0 {
				t.await(key)
			}
		}
		return emit(passing)
	})
}

// restart reports whether a recursion must run again, because an input has
// changed or time has. If so, its thresholds forget the keys of the last run.
func restart(thresholds []*threshold, changed bool) bool {
	for _, t := range thresholds {
		t.advance()
		changed = changed || t.failed != nil || t.overtakes(t.mark, t.next)
	}
	for _, t := range thresholds {
		if changed {
			t.await(repr.Null)
		}
	}
	return changed
}
