package dataflow

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
)

var benchmarkPlans = []struct{ name, text string }{
	{"aggregate", "(reduce (get t) (by k) (count) (sum v))"},
	{"minmax", "(reduce (get t) (by k) (min v) (max v))"},
	{"join", "(inner (get t) (get u) (= k uk))"},
	{"outerjoin", "(left (get t) (get u) (= k uk))"},
	{"topk", "(topk (get t) (by k) (order v) (limit 3))"},
	{"threshold", "(semi (get t) (reduce (get t a b c) (count)) (on (< v count)))"},
	{"lag", "(window (get t) (by k) (order v) (lag id))"},
}

// churn deletes a row of a loaded view in one step, and puts it back in the next.
type churn struct {
	flow   *Flow
	in     tables
	rows   repr.Batch
	least  int32
	random *rand.Rand
	// samples are the times of a step, each averaged over a short run.
	samples []float64
}

func newChurn(text string, n int) *churn {
	in := skewed(n)
	c := &churn{flow: New(planOf(text, in), Options{Env: testEnv}), in: in, rows: in["t"].changes[0], random: rand.New(rand.NewPCG(2, 0))}
	for row, v := range c.rows.Cols[2].Words {
		if c.rows.Cols[1].Words[row] == 0 && v < c.rows.Cols[2].Words[c.least] {
			c.least = int32(row)
		}
	}
	must(c.flow.Step(context.Background(), in, discard))
	in["u"].changes = nil
	return c
}

// sample changes rows from all over the table, and one time in four, the least of its largest group.
func (c *churn) sample() {
	var steps []repr.Batch
	for i := range 64 {
		row := c.random.Int32N(int32(c.rows.Len()))
		if i%4 == 0 {
			row = c.least
		}
		b := c.rows.Gather([]int32{row})
		steps = append(steps, b.Negated(), b)
	}
	t, start := c.in["t"], time.Now()
	for i := range steps {
		t.changes = steps[i : i+1]
		must(c.flow.Step(context.Background(), c.in, discard))
	}
	c.samples = append(c.samples, float64(time.Since(start))/float64(len(steps)))
}

// median leaves out the runs in which the processor was taken away.
func (c *churn) median() float64 {
	slices.Sort(c.samples)
	return c.samples[len(c.samples)/2]
}

// BenchmarkStep times a one-row change at two sizes, and fails if ten times the
// data, and the largest group, more than doubles it.
func BenchmarkStep(b *testing.B) {
	for _, p := range benchmarkPlans {
		b.Run(p.name, func(b *testing.B) {
			small, large := newChurn(p.text, 100_000), newChurn(p.text, 1_000_000)
			for b.Loop() {
				small.sample()
				large.sample()
			}
			ratio := large.median() / small.median()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(small.median(), "ns/step@100k")
			b.ReportMetric(large.median(), "ns/step@1M")
			if b.ReportMetric(ratio, "ratio"); ratio > 2 {
				b.Errorf("a step takes %.2f times as long at 1,000,000 rows as at 100,000", ratio)
			}
		})
	}
}

// BenchmarkFirstStep times a query, and the building of a view, over a million rows.
func BenchmarkFirstStep(b *testing.B) {
	in := skewed(1_000_000)
	for _, p := range benchmarkPlans {
		for _, mode := range []string{"once", "view"} {
			b.Run(p.name+"/"+mode, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					must(New(planOf(p.text, in), Options{Env: testEnv, Once: mode == "once"}).Step(context.Background(), in, discard))
				}
			})
		}
	}
}

// BenchmarkOneRowQuery times all that a lookup by key asks of this package.
func BenchmarkOneRowQuery(b *testing.B) {
	in := skewed(1)
	q := &plan.Query{Root: planOf("(project (filter (get t) (= id 0)) v)", in)}
	b.ReportAllocs()
	for b.Loop() {
		if err := Run(context.Background(), q, testEnv, in, discard); err != nil {
			b.Fatal(err)
		}
	}
}
