package dataflow

import (
	"time"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/datetime"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// horizon is the last millisecond of the year 9999. What comes later is never due.
const horizon = 253_402_300_799_999

// SetClock gives a maintained flow the time of its next step, in milliseconds
// since 1970. It makes that the parameters of the flow's Env.
func (f *Flow) SetClock(millis int64) {
	params := clockAt(millis)
	f.millis, f.options.Env.Params = millis, append(f.options.Env.Params[:0], params[:]...)
}

// Due is the first millisecond, after that of the last step, at which a step
// with no input could change the output. It must be called between a step and
// the next SetClock.
func (f *Flow) Due() (millis int64, ok bool) {
	millis = horizon + 1
	for _, t := range f.top.thresholds {
		millis = min(millis, t.due())
	}
	return millis, millis <= horizon
}

// clockAt is the values of plan.ClockMillis and plan.ClockInstant.
func clockAt(millis int64) [2]repr.Datum {
	return [2]repr.Datum{repr.IntDatum(millis), repr.IntDatum(int64(datetime.TimestampOf(time.UnixMilli(millis))))}
}

// A threshold is the side of a temporal filter that rises with the clock.
type threshold struct {
	flow      *Flow
	typ       *repr.Type
	evaluator *expr.Evaluator
	// takesEqual is whether a key that equals the threshold is overtaken.
	takesEqual bool

	// mark is the highest value up to the millisecond marked, or NULL.
	// failed is why that millisecond has no value.
	mark   repr.Datum
	marked int64
	failed *sqlerr.Error

	// next is the least key that is still to be overtaken, or NULL.
	// nextDue is when that happens, unless it is in the past.
	next    repr.Datum
	nextDue int64
}

// newThreshold makes a threshold, and lists it in the scope and those around it.
func newThreshold(s *scope, n *plan.Temporal) *threshold {
	clock := []*expr.Column{{T: plan.ClockMillis.T}, {T: plan.ClockInstant.T}}
	overColumns := expr.Rewrite(n.Threshold, func(e expr.Expr) expr.Expr {
		if param, ok := e.(*expr.Param); ok {
			return clock[param.Index]
		}
		return e
	})
	t := &threshold{
		flow: s.flow, typ: n.Key.T, evaluator: expr.Compile(overColumns, clock, s.env()),
		takesEqual: n.Op == ">" || n.Op == "<=", mark: repr.Null, marked: -1, next: repr.Null,
	}
	for ; s != nil; s = s.parent {
		s.thresholds = append(s.thresholds, t)
	}
	return t
}

func (t *threshold) at(millis int64) (repr.Datum, *sqlerr.Error) {
	clock := clockAt(millis)
	words := []int64{clock[0].Word, clock[1].Word}
	values, failures := t.evaluator.Eval([]repr.Vector{{Words: words[:1:1]}, {Words: words[1:]}}, 1)
	if len(failures) > 0 {
		return repr.Null, failures[0].Err
	}
	return values.Datum(0), nil
}

// advance brings the mark up to the flow's clock.
func (t *threshold) advance() {
	if t.marked == t.flow.millis {
		return
	}
	var value repr.Datum
	t.marked = t.flow.millis
	if value, t.failed = t.at(t.marked); !value.Null && (t.mark.Null || t.typ.Compare(value, t.mark) > 0) {
		t.mark = value
	}
}

// overtakes reports whether a value of the threshold has gone past a key.
func (t *threshold) overtakes(value, key repr.Datum) bool {
	if value.Null || key.Null {
		return false
	}
	order := t.typ.Compare(value, key)
	return order > 0 || order == 0 && t.takesEqual
}

// await makes a key the next.
func (t *threshold) await(key repr.Datum) {
	if !key.Identical(t.next) {
		t.next, t.nextDue = key, 0
		t.next.Bytes = append([]byte(nil), key.Bytes...)
	}
}

// due is when the next key is overtaken or the threshold fails, or else past the horizon.
func (t *threshold) due() int64 {
	if t.next.Null || t.failed != nil {
		return horizon + 1
	}
	if t.nextDue <= t.marked {
		t.nextDue = firstAfter(t.marked, func(millis int64) bool {
			value, failed := t.at(millis)
			return failed != nil || t.overtakes(value, t.next)
		})
	}
	return t.nextDue
}

// firstAfter finds the millisecond from which reached holds, by doubling and then halving.
func firstAfter(before int64, reached func(millis int64) bool) int64 {
	after := before + 1
	for stride := int64(2); after <= horizon && !reached(after); stride *= 2 {
		before, after = after, min(after+stride, horizon+1)
	}
	for after-before > 1 {
		if middle := before + (after-before)/2; reached(middle) {
			after = middle
		} else {
			before = middle
		}
	}
	return after
}
