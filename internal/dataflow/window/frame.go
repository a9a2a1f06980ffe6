package window

import (
	"math"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// A frame finds the rows around a row that its function sees.
type frame struct {
	part       *partition
	unit       plan.FrameUnit
	start, end bound
	exclude    plan.Exclusion
}

type bound struct {
	kind  plan.BoundKind
	isEnd bool
	// distance is a ROWS or GROUPS offset, negative if it precedes.
	distance int64
	// ranged is set for a RANGE offset.
	ranged *rangeBound
}

// A rangeBound compares each row's edge with the other rows' keys.
type rangeBound struct {
	// ordered, edge and key are positions of columns. An edge or a key is NULL
	// where the ordering column is, and where it overflowed.
	ordered, edge, key int
	t                  *repr.Type
	order              repr.Order
	// nan and infinity are NULL if the type has none. infinity is the one
	// towards which the offset leads.
	nan, infinity repr.Datum
	// slack is how far an edge may lie behind that of an earlier row.
	slack int64
}

// calendarSlack, in microseconds, exceeds the most by which adding months or
// days can reorder two times: the end of a month, and a change of zone offset.
const calendarSlack = 2 * 24 * 60 * 60 * 1_000_000

func (w *Partitions) compileFrame(f plan.Frame) (*frame, error) {
	start, err := w.compileBound(f.Unit, f.Start, false)
	if err != nil {
		return nil, err
	}
	end, err := w.compileBound(f.Unit, f.End, true)
	return &frame{part: &w.part, unit: f.Unit, start: start, end: end, exclude: f.Exclude}, err
}

func (w *Partitions) compileBound(unit plan.FrameUnit, b plan.Bound, isEnd bool) (bound, error) {
	compiled, which := bound{kind: b.Kind, isEnd: isEnd}, "starting"
	if b.Kind != plan.Preceding && b.Kind != plan.Following {
		return compiled, nil
	}
	if isEnd {
		which = "ending"
	}
	offset, err := expr.Scalar(b.Offset, w.env)
	switch {
	case err != nil:
		return compiled, err
	case offset.Null:
		return compiled, sqlerr.New(sqlerr.NullValueNotAllowed, "frame %s offset must not be null", which)
	case unit == plan.RangeFrame:
		compiled.ranged, err = w.compileRange(b, offset)
		return compiled, err
	case offset.Word < 0:
		return compiled, sqlerr.New(sqlerr.InvalidPrecedingOrFollowingSize, "frame %s offset must not be negative", which)
	case unit == plan.GroupsFrame:
		w.numberPeers()
	}
	// The room is for the 1 that an end adds.
	if compiled.distance = min(offset.Word, math.MaxInt64-1); b.Kind == plan.Preceding {
		compiled.distance = -compiled.distance
	}
	return compiled, nil
}

func (w *Partitions) compileRange(b plan.Bound, offset repr.Datum) (*rangeBound, error) {
	t := b.Offset.Type()
	if nan := constant(t, "NaN"); t.Compare(offset, constant(t, "0")) < 0 || !nan.Null && t.Compare(offset, nan) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidPrecedingOrFollowingSize, "invalid preceding or following size in window function")
	}
	by := w.node.Order[0]
	r := &rangeBound{
		ordered: w.positions([]*expr.Column{by.Column})[0], edge: w.derive(b.Edge), key: w.derive(b.Key),
		t: b.Edge.Type(), order: by.Order, nan: constant(b.Edge.Type(), "NaN"),
	}
	if r.t.Kind == repr.KindTimestamp || r.t.Kind == repr.KindTimestampTz {
		if i := repr.IntervalOf(offset); i.Months != 0 || i.Days != 0 && r.t.Kind == repr.KindTimestampTz {
			r.slack = calendarSlack
		}
	}
	if r.infinity = constant(r.t, "Infinity"); (b.Kind == plan.Preceding) != by.Descending {
		r.infinity = constant(r.t, "-Infinity")
	}
	return r, nil
}

// constant is the value of a type that a text spells, or NULL if it has none.
func constant(t *repr.Type, text string) repr.Datum {
	value, err := t.Parse(text, repr.DefaultStyle)
	if err != nil {
		return repr.Null
	}
	return value
}

// edgeOf is the value at which a row's frame ends, or NULL if that is beyond all values.
func (r *rangeBound) edgeOf(p *partition, row int32) repr.Datum {
	isNaN := func(value repr.Datum) bool { return !r.nan.Null && r.t.Compare(value, r.nan) == 0 }
	// An infinite offset takes one infinity to the other, not to NaN.
	if edge := p.datum(r.edge, row); !edge.Null && (!isNaN(edge) || isNaN(p.datum(r.key, row))) {
		return edge
	}
	return r.infinity
}

// bounds is a row's frame before any exclusion.
func (f *frame) bounds(position int64) span {
	lo := f.locate(&f.start, position, false)
	return span{lo, max(lo, f.locate(&f.end, position, false))}
}

// reach is as in function.
func (f *frame) reach(position int64) span {
	return span{min(f.locate(&f.start, position, true), position), max(f.locate(&f.end, position, true), position+1)}
}

// locate finds one end of a row's frame. With generous set, it errs outwards so
// far that no row further in has a frame that lies further out.
func (f *frame) locate(b *bound, position int64, generous bool) int64 {
	p, distance := f.part, b.distance
	if b.isEnd {
		distance++
	}
	switch {
	case b.kind == plan.UnboundedPreceding:
		return 0
	case b.kind == plan.UnboundedFollowing:
		return p.length
	case f.unit == plan.RowsFrame:
		return p.moved(position, distance)
	case b.kind != plan.CurrentRow && f.unit == plan.GroupsFrame:
		return p.peerStart(position, distance)
	case b.kind != plan.CurrentRow:
		if row := p.scout.At(position); !p.datum(b.ranged.ordered, row).Null {
			return f.search(b, row, generous)
		}
	}
	if b.isEnd {
		return p.peers(position).hi
	}
	return p.peers(position).lo
}

// search finds a RANGE bound of a row whose ordering column is not NULL.
func (f *frame) search(b *bound, row int32, generous bool) int64 {
	p, r := f.part, b.ranged
	edge := r.edgeOf(p, row)
	if generous && r.slack != 0 && !edge.Null {
		if b.isEnd != r.order.Descending {
			edge.Word = min(edge.Word, math.MaxInt64-r.slack) + r.slack
		} else {
			edge.Word = max(edge.Word, math.MinInt64+r.slack) - r.slack
		}
	}
	return p.rows.Search(p.group, func(other int32) bool {
		key := p.datum(r.key, other)
		switch {
		case key.Null && p.datum(r.ordered, other).Null:
			return !r.order.NullsFirst
		case edge.Null:
			return b.kind == plan.Preceding
		case key.Null:
			return !r.order.Descending
		}
		order := r.t.Compare(key, edge)
		return order == 0 && !b.isEnd || order != 0 && (order > 0) != r.order.Descending
	})
}

// pieces is a row's frame after any exclusion: the rows before those excluded,
// the row itself if only its ties are, and the rows after. With no exclusion,
// the last piece is the whole frame.
type pieces [3]span

func (f *frame) pieces(position int64) pieces {
	whole, self := f.bounds(position), span{position, position + 1}
	clip := func(s span) span {
		return span{max(whole.lo, min(s.lo, whole.hi)), max(whole.lo, min(s.hi, whole.hi))}
	}
	var excluded, kept span
	switch f.exclude {
	case plan.ExcludeNothing:
		return pieces{2: whole}
	case plan.ExcludeCurrentRow:
		excluded = clip(self)
	case plan.ExcludeTies:
		excluded, kept = clip(f.part.peers(position)), clip(self)
	case plan.ExcludeGroup:
		excluded = clip(f.part.peers(position))
	}
	return pieces{{whole.lo, excluded.lo}, kept, {excluded.hi, whole.hi}}
}
