package dataflow

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/datetime"
	"github.com/mzlite/mzlite/internal/sql/optimizer"
	"github.com/mzlite/mzlite/internal/sql/sqltest"
)

// temporal reads the form (temporal INPUT KEY OP THRESHOLD).
func (p planner) temporal(f form) plan.Node {
	input := p.node(f.args[0])
	return &plan.Temporal{Input: input, Key: p.column(f.args[1]), Op: f.args[2].word, Threshold: p.expr(f.args[3])}
}

func (v *view) onTime(f *Flow) *Flow {
	f.SetClock(v.millis)
	return f
}

func (v *view) stepAt(millis int64) string {
	v.millis = millis
	out := v.step().String()
	if due, ok := v.flow.Due(); ok {
		return fmt.Sprint(out, "due ", due)
	}
	return out + "nothing due"
}

func TestExpiredRowsLeaveMemory(t *testing.T) {
	const rows = 20 * repr.ChunkRows
	in := tables{}
	events, root := in.declare("t at:int8 note:text"), planOf("(temporal (get t) at >= clock)", in)
	b := events.newBatch()
	for i := range int64(rows) {
		b.AppendRow(1, repr.IntDatum(i), repr.TextDatum(strconv.FormatInt(i, 10)))
	}
	events.change(b)
	flow, shown := New(root, Options{Env: &expr.Env{}}), tally{}
	heldAt := func(millis int64) Profile {
		flow.SetClock(millis)
		shown.addAll(must(in.step(t, flow, root)))
		return flow.Profile(root)
	}
	full, few := heldAt(0), heldAt(rows-10)
	if full.Rows != rows || few.Rows != 10 || len(shown) != 10 || few.Bytes > full.Bytes/100 {
		t.Errorf("it held %+v, and then %+v for %d rows", full, few, len(shown))
	}
	if none := heldAt(rows); none.Rows != 0 || len(shown) != 0 {
		t.Errorf("it holds %+v for %d rows", none, len(shown))
	}
}

func TestThresholdNeverGoesBack(t *testing.T) {
	in := tables{}
	events, root := in.declare("t at:int8"), planOf("(temporal (get t) at >= (% clock 100))", in)
	flow := New(root, Options{Env: &expr.Env{}})
	flow.SetClock(90)
	must(in.step(t, flow, root))
	events.changeRow(1, "50")
	events.changeRow(1, "95")
	flow.SetClock(110)
	if out := must(in.step(t, flow, root)).String(); out != "+1 95\n" {
		t.Errorf("got %q", out)
	}
}

// stoppedClock is a session whose clocks all show one millisecond.
type stoppedClock struct {
	expr.Session
	millis int64
}

func (c stoppedClock) TransactionStart() time.Time  { return time.UnixMilli(c.millis) }
func (c stoppedClock) ReadTime() (repr.Time, error) { return repr.Time(c.millis * 1000), nil }

// skipping reads the columns that a Get asks for. In a first step it leaves out
// every row below a range, as a reader that skips parts might.
type skipping struct {
	tables
	env   *expr.Env
	first bool
}

func (in skipping) Changes(get *plan.Get, emit Emit) error {
	return in.tables.Changes(get, func(b repr.Batch) error {
		for _, r := range get.Ranges {
			if in.first && r.Low != nil {
				all, low := b, must(expr.Scalar(r.Low, in.env))
				b = all.Where(func(row int) bool { return r.Low.Type().Compare(all.Cols[r.Position].Datum(row), low) >= 0 })
			}
		}
		return b.Project(get.Positions).Emit(emit)
	})
}

// run adds a step's output to a sum.
func (in skipping) run(t *testing.T, f *Flow, root plan.Node, sum tally) error {
	failures, err := f.Step(t.Context(), in, func(b repr.Batch) error {
		for row, diff := range b.Diffs {
			sum.add(rowText(root.Columns(), b, row), diff)
		}
		return nil
	})
	for _, failed := range failures {
		sum.add(errorText(&failed.Err), failed.Diff)
	}
	return err
}

var temporalQueries = []string{
	"SELECT * FROM e WHERE mz_now() <= ts + interval '30h'",
	"SELECT * FROM e WHERE mz_now() BETWEEN ts AND ts + interval '1 day'",
	"SELECT * FROM e WHERE mz_now() >= ms AND mz_now() < ms + 90000000",
	"SELECT * FROM e WHERE mz_now() = ms",
	"SELECT * FROM e WHERE mz_now() < day + 2 AND mz_now() > local",
	"SELECT * FROM e WHERE ts > now() - interval '30h' AND 6 / k > 1",
	"SELECT * FROM e WHERE k <> 0 AND mz_now() < ms + 90000000 / k",
	"SELECT * FROM e WHERE ts >= date_trunc('day', now())",
	"SELECT * FROM e WHERE day = current_date",
	"SELECT * FROM e WHERE ts::date BETWEEN current_date - 1 AND current_date",
	"SELECT * FROM e WHERE local > now() - interval '5h' OR false",
	"SELECT * FROM e WHERE day + interval '1 day' > now()",
	"SELECT * FROM e WHERE local >= current_date AND NOT ts > now()",
	"SELECT * FROM e WHERE local < now() AT TIME ZONE 'Asia/Tokyo'",
	"SELECT * FROM e WHERE ts >= date_bin('7h', now(), '2020-01-01')",
	"SELECT * FROM e WHERE ms > extract(epoch FROM now()) * 1000 - 9e6",
	"SELECT * FROM e WHERE ts < to_timestamp(mz_now() / 1000)",
	"SELECT * FROM e WHERE now() - ts < interval '1 day'",
	"SELECT * FROM e WHERE now() - local <= k * interval '1 day'",
	"SELECT * FROM e WHERE ts - now() > interval '2h' AND day - current_date <= k",
	"SELECT * FROM e WHERE mz_now() - ms BETWEEN 0 AND 50000000",
	"SELECT * FROM e WHERE mz_now() + k * 9000000 > 1711846800000",
	"SELECT k FROM e WHERE current_date > '2024-03-30'",
	"SELECT k, count(*) FROM e GROUP BY k HAVING max(ts) > now() - interval '9h'",
	"SELECT a.k, b.ts FROM e a JOIN e b ON a.k = b.k AND greatest(a.ts, b.ts) > now()",
	"SELECT a.k, b.ts FROM e a LEFT JOIN e b ON a.k = b.k AND mz_now() <= b.ts + interval '9h'",
	"SELECT k FROM e a WHERE NOT EXISTS (SELECT FROM e b WHERE b.k = a.k AND mz_now() <= b.ts + interval '9h')",
	"SELECT k, (SELECT count(*) FROM e b WHERE b.k < a.k AND b.ts + interval '9h' > now()) FROM e a",
	"SELECT * FROM (SELECT k, ts FROM e WHERE ts > now() ORDER BY ts, k LIMIT 2) soon UNION SELECT k, ts FROM e WHERE ts < now()",
	"WITH RECURSIVE r AS (SELECT k, ts FROM e WHERE ts > now() - interval '2 days' UNION SELECT k, ts + interval '11h' FROM r WHERE ts < now()) SELECT * FROM r",
}

// TestTemporalFiltersMatchRecomputation holds each view against its query, after
// every step and on the last millisecond before one is due. The clock passes
// the start of summer time in Paris.
func TestTemporalFiltersMatchRecomputation(t *testing.T) {
	snapshot := must(sqltest.Catalog("CREATE TABLE e (k int, ts timestamptz, local timestamp, day date, ms bigint)"))
	style := *repr.DefaultStyle
	style.Zone = must(datetime.LoadZone("Europe/Paris"))
	for _, sql := range temporalQueries {
		t.Run(sql, func(t *testing.T) {
			bound := must(sqltest.Query(snapshot, sql))
			kept, err := optimizer.Optimize(t.Context(), bound, optimizer.Options{Style: &style, Maintained: true})
			if err != nil {
				t.Fatal(err)
			}
			once := must(optimizer.Optimize(t.Context(), bound, optimizer.Options{Style: &style}))
			timely := 0
			for seed := range uint64(4) {
				timely += followClock(t, rand.New(rand.NewPCG(seed, 1)), kept.Root, once.Root, &style)
			}
			if timely == 0 {
				t.Error("time alone never changed the view")
			}
		})
	}
}

// followClock counts the steps in which time alone changed the view.
func followClock(t *testing.T, random *rand.Rand, kept, once plan.Node, style *repr.Style) (timely int) {
	const hour = 3_600_000
	in, env, sum := tables{}, &expr.Env{Style: style}, tally{}
	events, flow := in.declare("e k:int4 ts:timestamptz local:timestamp day:date ms:int8"), New(kept, Options{Env: env})
	now := time.Date(2024, 3, 29, 12, 0, 0, 0, time.UTC).UnixMilli()
	check := func(millis int64) {
		want, session := tally{}, &expr.Env{Style: style, Session: stoppedClock{millis: millis}}
		if err := (skipping{tables: in.snapshot()}).run(t, New(once, Options{Env: session, Once: true}), once, want); err != nil {
			if sum[errorText(err)] <= 0 {
				t.Fatalf("at %d the query fails with %v, but the view has\n%s", millis, err, sum)
			}
		} else if !maps.Equal(sum, want) {
			t.Fatalf("at %d the view has\n%sand the query\n%s", millis, sum, want)
		}
	}
	for step := range 60 {
		for range []int{12, 0, 2, 0}[min(step, 1+step%3)] {
			if held := events.contents.Batch(); step > 0 && random.IntN(24) < held.Len() {
				events.change(held.Gather([]int32{random.Int32N(int32(held.Len()))}).Negated())
				continue
			}
			at := time.UnixMilli(now + random.Int64N(96*hour) - 60*hour).Add(time.Duration(random.IntN(2)) * 500 * time.Microsecond).UTC()
			text := at.Format("2006-01-02T15:04:05.999999")
			row := []string{strconv.Itoa(random.IntN(4)), text, text, text[:10], strconv.FormatInt(at.UnixMilli(), 10)}
			events.changeRow(1+random.Int64N(2), withSomeNull(random, row)...)
		}
		before, idle := maps.Clone(sum), len(events.changes) == 0
		flow.SetClock(now)
		if err := (skipping{in, env, step == 0}).run(t, flow, kept, sum); err != nil {
			t.Fatal(err)
		}
		if events.changes = nil; idle && !maps.Equal(before, sum) {
			timely++
		}
		check(now)
		next := now + random.Int64N(6*hour)
		if due, ok := flow.Due(); ok && due <= now {
			t.Fatalf("after a step at %d, the next is due at %d", now, due)
		} else if ok && due <= next+1 {
			check(due - 1)
			next = due + random.Int64N(2)*random.Int64N(hour)
		} else {
			check(next)
		}
		now = next
	}
	return timely
}

func withSomeNull(random *rand.Rand, row []string) []string {
	if i := random.IntN(8 * len(row)); i < len(row) {
		row[i] = "null"
	}
	return row
}
