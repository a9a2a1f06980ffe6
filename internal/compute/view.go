package compute

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/compute/index"
	"github.com/mzlite/mzlite/internal/dataflow"
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/datetime"
	"github.com/mzlite/mzlite/internal/sql/binder"
	"github.com/mzlite/mzlite/internal/sql/optimizer"
	"github.com/mzlite/mzlite/internal/storage/collections"
	"github.com/mzlite/mzlite/internal/storage/persist"
)

// A view is a dataflow and the writer of its shard.
type view struct {
	runtime    *Runtime
	item       *catalog.Item
	collection *collections.Collection
	follower   *collections.Follower
	writer     *writer
	stop       context.CancelCauseFunc
	outdated   atomic.Bool

	// turn is held through each step, and guards running.
	turn    chan struct{}
	running *running
}

// running is a view's dataflow, from one build on.
type running struct {
	catalog *catalog.Snapshot
	query   *plan.Query
	needs   *Needs
	env     *expr.Env
	flow    *dataflow.Flow
}

func (r *Runtime) startView(item *catalog.Item, group *persist.Group, inputs []*collections.Collection) *view {
	v := &view{runtime: r, item: item, turn: make(chan struct{}, 1)}
	v.collection, v.follower = r.Set.AddDerived(item.ID, group.Shard(item.Shard), inputs, item.Start)
	ctx, stop := context.WithCancelCause(context.Background())
	v.stop, v.writer = stop, newWriter(v)
	v.writer.report()
	r.tasks.Go(func() {
		flusher := make(chan struct{})
		go func() {
			defer close(flusher)
			v.writer.run(ctx)
		}()
		r.supervise(ctx, item, v.follower, v.maintain)
		<-flusher
		v.writer.close(errors.Is(context.Cause(ctx), collections.ErrDropped))
	})
	return v
}

// Plan is the plan that maintains a view, materialized view or sink.
func Plan(ctx context.Context, stats Statistics, item *catalog.Item) (*plan.Query, *repr.Style, error) {
	style := *repr.DefaultStyle
	if item.Query.Zone != "" {
		var err error
		if style.Zone, err = datetime.LoadZone(item.Query.Zone); err != nil {
			return nil, nil, err
		}
	}
	bound, _, err := binder.Stored(&binder.Context{Catalog: stats.Catalog, Style: &style}, item)
	if err != nil {
		return nil, nil, err
	}
	rows := &plan.Query{Root: plan.Select(bound.Root, bound.Root.Columns()[:len(bound.Fields)]), Fields: bound.Fields}
	query, err := optimizer.Optimize(ctx, rows, optimizer.Options{Stats: stats, Style: &style, Maintained: true})
	return query, &style, err
}

func (v *view) maintain(ctx context.Context) error {
	at, err := v.follower.Begin(ctx)
	if err != nil {
		return err
	}
	v.outdated.Store(false)
	snapshot := v.runtime.catalog.Load()
	if snapshot.Item(v.item.ID) == nil {
		return collections.ErrDropped
	}
	query, style, err := Plan(ctx, Statistics{snapshot, v.runtime.Set}, snapshot.Item(v.item.ID))
	if err != nil {
		return err
	}
	env := &expr.Env{Style: style}
	run := &running{snapshot, query, NeedsOf(query.Root), env, dataflow.New(query.Root, dataflow.Options{
		Env: env, Clock: stopwatch(), Yield: yieldEachMillisecond(),
	})}
	for first := true; ; first = false {
		if err := v.step(ctx, run, at, first); err != nil {
			return err
		}
		v.follower.Done(at)
		if at, err = v.follower.Next(ctx); err != nil {
			return err
		}
		if v.outdated.Load() {
			return errReplan
		}
		if err := v.collection.Throttle(ctx); err != nil {
			return err
		}
	}
}

func stopwatch() func() time.Duration {
	began := time.Now()
	return func() time.Duration { return time.Since(began) }
}

func yieldEachMillisecond() func() {
	calls, last := 0, time.Now()
	return func() {
		if calls++; calls%8 == 0 && time.Since(last) > time.Millisecond {
			runtime.Gosched()
			last = time.Now()
		}
	}
}

// step hands the writer the view's change at a time. In the first step that is
// its contents, less what its shard holds already.
func (v *view) step(ctx context.Context, run *running, at repr.Time, first bool) error {
	in, err := v.inputs(ctx, run, at, first)
	defer in.Release()
	if err != nil {
		return err
	}
	v.turn <- struct{}{}
	defer func() { <-v.turn }()
	v.running = nil

	change := v.collection.Shard.Sum()
	defer change.Discard()
	if err := v.evaluate(ctx, run, in, change); err != nil {
		return err
	}
	if first {
		// A time that readers may have seen cannot be corrected, but the next can.
		at = max(at, v.collection.Latest()+1)
		if err := v.subtractHeld(ctx, at, change); err != nil {
			return err
		}
	}
	if err := v.writer.add(ctx, at, change); err != nil {
		return err
	}
	v.running = run
	return nil
}

func (v *view) inputs(ctx context.Context, run *running, at repr.Time, first bool) (*Inputs, error) {
	in := &Inputs{Ctx: ctx, Env: run.env, Catalog: run.catalog, At: at, Step: !first, Versions: map[repr.ID]*persist.Version{}}
	for _, id := range run.needs.Relations {
		input := v.runtime.Set.Get(id)
		if input == nil {
			return in, collections.ErrDropped
		}
		if first || input.ChangedAfter(at-1) {
			version, err := input.Version()
			if err != nil {
				return in, err
			}
			in.Versions[id] = version
		}
	}
	for _, id := range run.needs.Indexes {
		contents, err := v.runtime.Index(ctx, id, at, index.View{Shape: IndexShape(run.catalog, run.catalog.Item(id))})
		if errors.Is(err, collections.ErrDropped) {
			return in, errReplan
		} else if err != nil {
			return in, err
		}
		if in.Indexes == nil {
			in.Indexes = map[repr.ID]index.View{}
		}
		in.Indexes[id] = contents
	}
	return in, nil
}

// evaluate steps the dataflow, and sums its rows and errors as the shard stores them.
func (v *view) evaluate(ctx context.Context, run *running, in *Inputs, change *persist.Sum) error {
	var noErrors repr.Vector
	failures, err := run.flow.Step(ctx, in, func(b repr.Batch) error {
		if noErrors.Len() < b.Len() {
			noErrors = repr.Repeat(repr.Bytea, repr.Null, b.Len())
		}
		n := len(b.Cols)
		return change.Add(ctx, repr.Batch{Cols: append(b.Cols[:n:n], noErrors.Slice(0, b.Len())), Diffs: b.Diffs})
	})
	if err != nil {
		return err
	}
	addErrors := func(b repr.Batch) error {
		rows := repr.Batch{Diffs: b.Diffs}
		for _, column := range v.item.Columns {
			rows.Cols = append(rows.Cols, repr.Repeat(column.Type, repr.Null, b.Len()))
		}
		rows.Cols = append(rows.Cols, b.Cols[0])
		return change.Add(ctx, rows)
	}
	for _, id := range run.needs.Relations {
		if input := run.catalog.Item(id); input.Maintained() {
			if err := in.errors(input, addErrors); err != nil {
				return err
			}
		}
	}
	own := repr.NewBatch([]*repr.Type{repr.Bytea}, 0)
	for _, failure := range failures {
		encoded, err := json.Marshal(failure.Err)
		if err != nil {
			return err
		}
		own.AppendRow(failure.Diff, repr.Datum{Bytes: encoded})
	}
	return own.Emit(addErrors)
}

func (v *view) subtractHeld(ctx context.Context, at repr.Time, change *persist.Sum) error {
	version, err := v.collection.Version()
	if err != nil {
		return err
	}
	defer version.Release()
	return version.Scan(ctx, at, persist.AllColumns(v.item.StoredWidth()), func(b repr.Batch) error {
		return change.Add(ctx, b.Negated())
	})
}

// finish lets the view catch up with its inputs, if it has begun, and flushes.
func (v *view) finish(ctx context.Context) {
	now, done := context.WithCancel(ctx)
	done()
	if _, err := v.collection.Start(now); err == nil {
		_ = v.follower.Await(ctx, v.runtime.Set.Inputs.Latest()) // What is not reached is replayed at the next start.
	}
	v.writer.flushOrWarn(context.WithoutCancel(ctx))
}

// Profile is a maintained view's plan, and what each of its operators holds and has done.
func (r *Runtime) Profile(ctx context.Context, id repr.ID) (*plan.Query, map[plan.Node]dataflow.Profile, error) {
	r.lock.RLock()
	v := r.views[id]
	r.lock.RUnlock()
	if v == nil {
		return nil, nil, collections.ErrDropped
	}
	for {
		// A time that no earlier run of the server has completed.
		if err := v.collection.Await(ctx, r.Set.Inputs.Latest()); err != nil {
			return nil, nil, err
		}
		select {
		case v.turn <- struct{}{}:
		case <-ctx.Done():
			return nil, nil, context.Cause(ctx)
		}
		run, profiles := v.running, map[plan.Node]dataflow.Profile{}
		if run != nil {
			for nodes := []plan.Node{run.query.Root}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Inputs()...) {
				profiles[nodes[0]] = run.flow.Profile(nodes[0])
			}
		}
		<-v.turn
		if run != nil {
			return run.query, profiles, nil
		}
		time.Sleep(10 * time.Millisecond)
	}
}
