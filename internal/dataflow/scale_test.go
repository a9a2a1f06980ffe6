package dataflow

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// skewed has a table t of n rows, half with the key 0 and the rest ten to a key,
// and a table u with a row for each even key. v is a shuffle of id.
func skewed(n int) tables {
	in := tables{}
	t, u := in.declare("t id:int8 k:int8 v:int8"), in.declare("u uk:int8 w:int8")
	rows, keys := t.newBatch(), u.newBatch()
	for id, v := range rand.New(rand.NewPCG(1, 0)).Perm(n) {
		rows.AppendRow(1, repr.IntDatum(int64(id)), repr.IntDatum(int64(id%2*(1+id/20))), repr.IntDatum(int64(v)))
	}
	for k := int64(0); k <= int64(n/20); k += 2 {
		keys.AppendRow(1, repr.IntDatum(k), repr.IntDatum(k%7))
	}
	t.changes, u.changes = []repr.Batch{rows}, []repr.Batch{keys}
	return in
}

// loaded is skewed with the tables' contents, for recomputation.
func loaded(n int) tables {
	in := skewed(n)
	for _, t := range in {
		t.contents.Add(t.changes[0])
	}
	return in
}

func discard(repr.Batch) error { return nil }

func TestManyChunks(t *testing.T) {
	for _, text := range []string{
		"(full (get t) (get u) (= k uk) (on (<> w 3)))",
		"(anti (get t) (get u) (= k uk))",
		"(anti (get t) (get u) (= k uk) (on (> id w)))",
		"(reduce (get t) (by id) (min v) (count k (distinct)))",
		"(reduce (get t) (by k) (array_agg v (order v)))",
		"(topk (get t) (by k) (order v) (limit 4200) (offset 2))",
		"(topk (get t) (by k) (order v) (limit 2))",
		"(topk (get t) (order k) (limit 1) (ties))",
		"(topk (get t) (order (desc k)) (limit 15))",
		"(window (get t) (by k) (order v) (sum id) (min id (rows 5000 1)))",
	} {
		in := loaded(9000)
		rows, keys := in["t"].changes[0], in["u"].changes[0]
		v := newView(t, text, in)
		v.step()
		full := v.flow.Profile(v.root).Bytes
		in["u"].change(keys.Slice(0, 1).Negated())
		in["t"].change(rows.Slice(0, 500).Negated())
		v.step()
		in["u"].change(keys.Slice(1, keys.Len()).Negated())
		in["t"].change(rows.Slice(500, rows.Len()).Negated())
		v.step()
		if p := v.flow.Profile(v.root); p.Rows != 0 || p.Bytes > full/10 {
			t.Errorf("%s: with no input, holds %d rows in %d of %d bytes", text, p.Rows, p.Bytes, full)
		}
	}
}

func TestRunSorts(t *testing.T) {
	in := skewed(10_000)
	root := planOf("(get t)", in)
	q := &plan.Query{Root: root, Order: []plan.SortKey{{Column: root.Columns()[1], Order: repr.Order{Descending: true}}}}
	var got repr.Batch
	if err := Run(context.Background(), q, testEnv, in, func(b repr.Batch) error { got.AppendBatch(b); return nil }); err != nil || got.Len() != 10_000 {
		t.Fatalf("got %d rows, and %v", got.Len(), err)
	}
	ids, keys := got.Cols[0].Words, got.Cols[1].Words
	for i := 1; i < got.Len(); i++ {
		if keys[i-1] < keys[i] || keys[i-1] == keys[i] && ids[i-1] >= ids[i] {
			t.Fatalf("%v comes before %v", got.Row(i-1), got.Row(i))
		}
	}
}

func TestCancellation(t *testing.T) {
	for _, text := range []string{
		"(reduce (flatmap (unit) (x (generate_series 1 1000000000000))) (count))",
		"(semi (get t) (get t a b c) (on (< (+ id a) 0)))",
		"(window (get t) (order v) (array_agg id))",
		"(recursive-all r (project (unit) (n 1)) (ref r))",
	} {
		for _, once := range []bool{false, true} {
			ctx, cancel := context.WithCancel(context.Background())
			in, pauses := skewed(20_000), 0
			f := New(planOf(text, in), Options{Env: testEnv, Once: once, Yield: func() {
				if pauses++; pauses == 100 {
					cancel()
				}
			}})
			if _, err := f.Step(ctx, in, discard); !errors.Is(err, context.Canceled) || pauses > 102 {
				t.Errorf("%s: got %v after %d pauses", text, err, pauses)
			}
			cancel()
		}
	}
}

func TestEndlessRecursionIsAnErrorUntilItsCauseGoes(t *testing.T) {
	for unit, step := range map[string]string{
		"rounds": "(ref r)",
		"rows":   "(project (inner (ref r) (get t b)) a)",
	} {
		in := tables{}
		table := in.declare("t a:int4")
		root := planOf("(recursive-all r (get t) "+step+")", in)
		f := New(root, Options{Env: testEnv})
		table.changeRow(2, "1")
		sum := must(in.step(t, f, root))
		if got := sum.String(); len(sum) != 1 || !strings.HasPrefix(got, "+1 error "+string(sqlerr.ProgramLimitExceeded)) || !strings.Contains(got, unit) {
			t.Errorf("got %s, want the limit on %s", got, unit)
		}
		table.changeRow(-2, "1")
		if sum.addAll(must(in.step(t, f, root))); len(sum) != 0 {
			t.Errorf("left %s", sum)
		}
	}
}

func TestRecursionReadsAnInvariantSideOnce(t *testing.T) {
	for _, join := range []string{"(inner (ref r) (get t) (= n id))", "(inner (get t) (ref r) (= id n))"} {
		in := skewed(1000)
		root := planOf("(recursive r (project (unit) (n (bigint 0))) (project "+join+" (next (+ id 1))))", in)
		f := New(root, Options{Env: testEnv, Once: true})
		out := must(in.step(t, f, root))
		if read := f.Profile(plan.Gets(root)[0]).Updates; len(out) != 1001 || read != 1000 {
			t.Errorf("%s: made %d rows from %d", join, len(out), read)
		}
	}
}

func TestProfile(t *testing.T) {
	in, now := skewed(100), time.Duration(0)
	root := planOf("(topk (get t) (order v) (limit 3))", in)
	f := New(root, Options{Env: testEnv, Clock: func() time.Duration { now++; return now }})
	must(f.Step(context.Background(), in, func(repr.Batch) error { now += time.Hour; return nil }))
	top, get := f.Profile(root), f.Profile(root.Inputs()[0])
	if top.Rows != 100 || top.Bytes < 2400 || top.Updates != 3 || top.Time <= 0 || top.Time > time.Second {
		t.Errorf("the top-k has %+v", top)
	}
	if get.Rows != 0 || get.Updates != 100 || get.Time <= 0 || get.Time > time.Second {
		t.Errorf("the read has %+v", get)
	}
}
