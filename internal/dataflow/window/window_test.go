package window

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mzlite/mzlite/internal/dataflow/arrange"
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
)

// A row is a partition, an ordering value, an argument and a filter.
type row [4]int64

const null = math.MaxInt64

var columns = []*expr.Column{{T: repr.Int4}, {T: repr.Int4}, {T: repr.Int4}, {T: repr.Bool}}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func batchOf(rows map[row]int64) repr.Batch {
	b := repr.NewBatch(expr.Types(columns), 0)
	for _, r := range sorted(rows) {
		var values []repr.Datum
		for _, word := range r {
			values = append(values, repr.Datum{Word: word, Null: word == null})
		}
		b.AppendRow(rows[r], values...)
	}
	return b
}

func sorted(rows map[row]int64) []row {
	return slices.SortedFunc(maps.Keys(rows), func(a, b row) int { return slices.Compare(a[:], b[:]) })
}

func callOf(name string, frame plan.Frame, args ...*expr.Column) plan.WindowCall {
	var exprs []expr.Expr
	for _, arg := range args {
		exprs = append(exprs, arg)
	}
	call := must(builtin.Resolve(expr.Function, name, exprs))
	return plan.WindowCall{Func: call.Func, Args: args, Frame: frame, Out: &expr.Column{T: call.T}}
}

func offsetBound(kind plan.BoundKind, n int64, descending bool) plan.Bound {
	offset, op := &expr.Const{Value: repr.IntDatum(n), T: repr.Int4}, "+"
	if (kind == plan.Preceding) != descending {
		op = "-"
	}
	return plan.Bound{Kind: kind, Offset: offset, Key: columns[1], Edge: must(builtin.Resolve(expr.Operator, op, []expr.Expr{columns[1], offset}))}
}

func randomNode(random *rand.Rand) *plan.Window {
	order := repr.Order{Descending: random.IntN(2) == 0, NullsFirst: random.IntN(2) == 0}
	n := &plan.Window{Input: &plan.Values{Cols: columns}, Partition: columns[:1], Order: []plan.SortKey{{Column: columns[1], Order: order}}}
	for range 1 + random.IntN(2) {
		offset := func() int64 { return []int64{0, 1, 1, 2, 3, math.MaxInt32}[random.IntN(6)] }
		start := plan.BoundKind(random.IntN(4))
		frame := plan.Frame{
			Unit: plan.FrameUnit(random.IntN(3)), Exclude: plan.Exclusion(random.IntN(8) % 5 % 4),
			Start: offsetBound(start, offset(), order.Descending),
			End:   offsetBound(max(start, plan.BoundKind(1+random.IntN(4))), offset(), order.Descending),
		}
		v := columns[2]
		calls := []plan.WindowCall{
			callOf("row_number", frame), callOf("rank", frame), callOf("dense_rank", frame), callOf("percent_rank", frame),
			callOf("cume_dist", frame), callOf("ntile", frame, columns[0]), callOf("lag", frame, v), callOf("lead", frame, columns[1], v, columns[0]),
			callOf("first_value", frame, v), callOf("last_value", frame, v), callOf("nth_value", frame, v, columns[0]),
			callOf("count", frame), callOf("sum", frame, v), callOf("min", frame, v), callOf("max", frame, v), callOf("array_agg", frame, v),
		}
		call := calls[random.IntN(len(calls))]
		if call.Func.Aggregate != nil && random.IntN(3) == 0 {
			call.Filter = columns[3]
		}
		n.Calls = append(n.Calls, call)
	}
	return n
}

// apply stages changes, adds the output to a sum, and returns how many updates that took.
func apply(t *testing.T, w *Partitions, changes repr.Batch, sum map[string]int64) (updates int) {
	t.Helper()
	cols := w.node.Columns()
	err := cmp.Or(changes.Emit(w.Stage), w.Update(func(b repr.Batch, failures []expr.Failure) error {
		if updates += b.Len(); len(failures) > 0 {
			return failures[0].Err
		}
		for i := 0; i < b.Len() && sum != nil; i++ {
			var texts []string
			for c, value := range b.Row(i) {
				if texts = append(texts, "NULL"); !value.Null {
					texts[c] = string(cols[c].T.AppendText(nil, value, repr.DefaultStyle))
				}
			}
			key := fmt.Sprint(texts)
			if sum[key] += b.Diffs[i]; sum[key] == 0 {
				delete(sum, key)
			}
		}
		return nil
	}))
	if err != nil {
		t.Fatal(err)
	}
	return updates
}

func open(n *plan.Window, once bool) *Partitions {
	return must(New(n, &expr.Env{Style: repr.DefaultStyle}, once, &arrange.Pace{Pause: func() error { return nil }}))
}

func TestAgainstDefinitions(t *testing.T) {
	for seed := range uint64(900) {
		random := rand.New(rand.NewPCG(seed, 0))
		n := randomNode(random)
		w, held, sum := open(n, false), map[row]int64{}, map[string]int64{}
		for step := range 10 {
			changes := map[row]int64{}
			for range []int{16, 1, 2, 1, 4}[step%5] {
				r := row{2 + random.Int64N(4)/3, []int64{null, -2, 0, 1, 2, 3, 4, 6, 7, 8, 12}[random.IntN(11)], []int64{null, -1, 0, 2, 3}[random.IntN(5)], random.Int64N(2)}
				diff := 1 + random.Int64N(4)/3
				if rows := sorted(held); random.IntN(24) < len(rows) {
					r = rows[random.IntN(len(rows))]
					diff = -1 - random.Int64N(held[r])
				}
				changes[r] += diff
				if held[r] += diff; held[r] == 0 {
					delete(held, r)
				}
			}
			apply(t, w, batchOf(changes), sum)
			if want := define(n, held); !maps.Equal(sum, want) {
				t.Fatalf("seed %d, step %d:\n got %v\nwant %v", seed, step, sum, want)
			}
		}
		once := map[string]int64{}
		if apply(t, open(n, true), batchOf(held), once); !maps.Equal(once, sum) {
			t.Fatalf("seed %d, run once:\n got %v\nwant %v", seed, once, sum)
		}
		apply(t, w, batchOf(held).Negated(), sum)
		if rows, _ := w.Size(); rows != 0 || len(sum) != 0 {
			t.Fatalf("seed %d: with no input, holds %d rows and shows %v", seed, rows, sum)
		}
	}
}

func TestChangeTouchesFewRows(t *testing.T) {
	const rows, at = 10_000, 9_990
	near := func(unit plan.FrameUnit) plan.Frame {
		return plan.Frame{Unit: unit, Start: offsetBound(plan.Preceding, 3, false), End: offsetBound(plan.Following, 3, false)}
	}
	running, v := plan.Frame{End: plan.Bound{Kind: plan.CurrentRow}}, columns[2]
	held := map[row]int64{}
	for i := range int64(rows) {
		held[row{0, i, i, 1}] = 1
	}
	for _, call := range []plan.WindowCall{
		callOf("lag", running, v), callOf("rank", running), callOf("dense_rank", running), callOf("sum", running, v), callOf("min", running, v),
		callOf("max", near(plan.RowsFrame), v), callOf("sum", near(plan.RangeFrame), v), callOf("array_agg", near(plan.GroupsFrame), v),
	} {
		w := open(&plan.Window{Input: &plan.Values{Cols: columns}, Order: []plan.SortKey{{Column: columns[1]}}, Calls: []plan.WindowCall{call}}, false)
		apply(t, w, batchOf(held), nil)
		// A walk over the partition would pause at least twice.
		pauses := 0
		w.pace.Pause = func() error { pauses++; return nil }
		if updates := apply(t, w, batchOf(map[row]int64{{0, at, at, 1}: -1}), nil); updates > 25 || pauses > 1 {
			t.Errorf("%s made %d updates, with %d pauses", call.Func.Name, updates, pauses)
		}
	}
}

// TestAwkwardRanges counts the rows from each row up to an offset after it,
// as they arrive one by one.
func TestAwkwardRanges(t *testing.T) {
	for _, c := range []struct {
		key, offsetType *repr.Type
		offset          string
		values          []string
		counts          []int
	}{
		// Late on 30 January plus a month is after early on 31 January plus a month.
		{
			repr.Timestamp, repr.Interval, "1 month",
			[]string{"2023-01-30 23:00:00", "2023-01-31 01:00:00", "2023-01-31 02:00:00", "2023-02-28 06:00:00", "2023-02-28 12:00:00"},
			[]int{5, 2, 1, 2, 1},
		},
		{repr.Float8, repr.Float8, "Infinity", []string{"-Infinity", "0", "Infinity", "NaN"}, []int{3, 2, 1, 1}},
		{repr.Float8, repr.Float8, "1e308", []string{"0", "1e+308", "Infinity", "NaN"}, []int{2, 2, 1, 1}},
	} {
		key, offset := &expr.Column{T: c.key}, &expr.Const{Value: constant(c.offsetType, c.offset), T: c.offsetType}
		end := plan.Bound{Kind: plan.Following, Offset: offset, Key: key, Edge: must(builtin.Resolve(expr.Operator, "+", []expr.Expr{key, offset}))}
		w := open(&plan.Window{
			Input: &plan.Values{Cols: []*expr.Column{key}}, Order: []plan.SortKey{{Column: key}},
			Calls: []plan.WindowCall{callOf("count", plan.Frame{Start: plan.Bound{Kind: plan.CurrentRow}, End: end})},
		}, false)
		got, want := map[string]int64{}, map[string]int64{}
		for i, text := range c.values {
			b := repr.NewBatch([]*repr.Type{c.key}, 1)
			b.AppendRow(1, constant(c.key, text))
			apply(t, w, b, got)
			want[fmt.Sprintf("[%s %d]", text, c.counts[i])] = 1
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s following: got %v, want %v", c.offset, got, want)
		}
	}
}
