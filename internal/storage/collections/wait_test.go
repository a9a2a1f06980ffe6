package collections

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/storage/persist"
)

func (r *rig) await(c *Collection, at repr.Time) waiter {
	return r.call(func(ctx context.Context) error { return c.Await(ctx, at) })
}

func (r *rig) start(c *Collection, want repr.Time) waiter {
	return r.call(func(ctx context.Context) error {
		at, err := c.Start(ctx)
		if err == nil && at != want {
			return fmt.Errorf("it starts at %d, want %d", at, want)
		}
		return err
	})
}

func TestStartWaitsForEverySnapshotBelow(t *testing.T) {
	run(t, func(r *rig) {
		early, late := r.source(), r.source()
		lower, _ := r.derived(early, late)
		view, _ := r.derived(r.table(), lower)
		waiting := r.start(view, 0).waits()
		early.Open(2 * second)
		waiting.waits()
		late.Stall(errStalled)
		waiting.returns(errStalled)
		r.start(late, 0).returns(errStalled)

		late.Stall(nil)
		waiting = r.start(view, 3*second).waits()
		late.Open(3 * second)
		waiting.returns(nil)
		late.Stall(errStalled)
		r.start(late, 3*second).returns(nil)
	})
}

func TestADropEndsEveryWait(t *testing.T) {
	run(t, func(r *rig) {
		source, table := r.source(), r.table()
		waiting := r.start(source, 0).waits()
		r.Remove(source.ID)
		source.Stall(nil)
		waiting.returns(ErrDropped)

		view, producer := r.derived(table)
		waiting = r.await(view, second).waits()
		producer.Close()
		waiting.returns(ErrDropped)

		r.must(r.inputs.CompareAndAppend(r.Context(), persist.Append{Upper: second, Drop: []*persist.Shard{table.Shard}}))
		if _, err := table.Version(); !errors.Is(err, ErrDropped) || r.Get(source.ID) != nil {
			r.Errorf("a dropped table gives %v", err)
		}
	})
}

func TestAwaitFollowsTheProducer(t *testing.T) {
	run(t, func(r *rig) {
		table := r.table()
		view, f := r.derived(table)
		r.begun(f)
		before, after := r.await(view, 3*second-1).waits(), r.await(view, 3*second)
		r.commit(3*second, table, 1)
		r.next(f, 3*second)
		before.returns(nil)

		f.Fail(nil)
		after.waits()
		f.Fail(errStalled)
		after.returns(errStalled)
		r.await(view, 2*second).returns(nil)

		r.begun(f)
		after = r.await(view, 3*second).waits()
		r.next(f, 3*second)
		f.Done(3 * second)
		after.returns(nil)
	})
}

func TestOnlyABusyFollowerThrottles(t *testing.T) {
	run(t, func(r *rig) {
		table, other := r.table(), r.table()
		r.Follow(Holder{}, []*Collection{table}, second)
		building, _ := r.derived(other)
		blocked := r.Follow(Holder{}, []*Collection{table, building}, second)
		blocked.Done(second)
		f := r.follow(table)

		r.commit(2*second, table, 1)
		r.call(func(ctx context.Context) error { _, err := blocked.Next(ctx); return err }).waits()
		r.next(f, 2*second)
		r.commit(2*second+maxLag, table, 2)
		r.call(table.Throttle).returns(nil)

		r.commit(2*second+maxLag+1, table, 3)
		writer := r.call(table.Throttle).waits()
		r.call(other.Throttle).returns(nil)
		f.Done(2 * second)
		r.next(f, 2*second+maxLag)
		writer.returns(nil)

		r.commit(20*second, table, 4)
		writer = r.call(table.Throttle).waits()
		f.Fail(errStalled)
		writer.returns(nil)
	})
}
