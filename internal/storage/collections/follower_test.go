package collections

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/mzlite/mzlite/internal/repr"
)

// bubbleClock starts at the inputs' latest time, and runs with the test's clock.
type bubbleClock struct {
	set   *Set
	start repr.Time
	began time.Time
}

func (r *rig) startClock() { r.Clock = bubbleClock{r.Set, r.Inputs.Latest(), time.Now()} }

func (c bubbleClock) Now() repr.Time {
	return max(c.start+repr.Time(time.Since(c.began).Microseconds()), c.set.Inputs.Latest())
}

func (c bubbleClock) Pass(_ context.Context, t repr.Time) error {
	c.set.Inputs.Advance(t)
	return nil
}

func TestAnAlarmBringsAStepWithNoChange(t *testing.T) {
	run(t, func(r *rig) {
		r.startClock()
		table := r.table()
		view, f := r.derived(table)
		f.SetAlarm(60 * second)
		r.begun(f)
		r.commit(2*second, table, 1)
		r.next(f, 2*second)
		f.Done(2 * second)
		r.next(f, 60*second)
		if now := r.Clock.Now(); now < 60*second-repr.Millisecond {
			t.Fatalf("the alarm came at %d", now)
		}
		f.SetAlarm(70 * second)
		f.Done(60 * second)

		// An idle view is complete up to its alarm and no further, and holds its input there.
		r.expectSince(90*second, table, (70*second - 1).Floor())
		r.await(view, 70*second-1).returns(nil)
		waiting := r.await(view, 70*second).waits()
		r.next(f, 70*second)
		f.SetAlarm(repr.EndOfTime)
		if view.Refresh() >= 70*second {
			t.Fatal("the view is complete past a step that is under way")
		}
		f.Done(70 * second)
		waiting.returns(nil)
		r.await(view, 90*second).returns(nil)
	})
}

func TestABarStopsAFollowerAtAWholeMillisecond(t *testing.T) {
	run(t, func(r *rig) {
		r.startClock()
		table := r.table()
		view, f := r.derived(table)
		last := r.begun(f).Bar()
		if last != last.Floor() || last <= r.Inputs.Latest() {
			t.Fatalf("the last time is %d", last)
		}
		r.commit(last, table, 1)
		r.commit(2*second, table, 2)
		r.next(f, last)
		f.Done(last)
		waiting := r.await(view, last+1)
		for range 2 {
			r.next(f, last+1)
			f.Done(last)
			waiting.waits()
		}
		f.Unbar()
		r.next(f, 2*second)
		waiting.returns(nil)
	})
}

func TestRetargetMovesHoldsAndWaits(t *testing.T) {
	run(t, func(r *rig) {
		kept, added := r.table(), r.table()
		left, never := r.derived(kept)
		r.begun(never)
		view, f := r.derived(kept, left)
		r.begun(f)
		r.commit(2*second, kept, 1)
		r.commit(3*second, added, 1)
		waiting := r.await(view, 3*second).waits()

		f.Retarget([]*Collection{kept, added})
		never.Close()
		waiting.waits()
		if len(left.following()) != 0 || len(kept.following()) != 1 {
			t.Fatalf("the inputs have %d and %d followers", len(left.following()), len(kept.following()))
		}
		r.expectSince(10*second, added, second)
		for _, at := range []repr.Time{2 * second, 3 * second} {
			r.next(f, at)
			f.Done(at)
		}
		waiting.returns(nil)
		r.expectSince(10*second, added, 9*second)
	})
}

func TestAHoldKeepsTheSinceAndIsListed(t *testing.T) {
	run(t, func(r *rig) {
		table := r.table()
		r.expectSince(3*second, table, 2*second)
		hold := table.Hold(Holder{Object: 7}, 0)
		r.expectSince(10*second, table, 2*second)
		hold.Move(4*second + 1)
		r.expectSince(10*second, table, 4*second)

		follower, handle := r.Follow(Holder{Session: Shared}, []*Collection{table}, 5*second), r.Handle(Holder{Session: 3})
		handle.Acquire()
		want := []Held{{0, Holder{Session: 3}, 10 * second}, {table.ID, Holder{Session: Shared}, 5 * second}, {table.ID, Holder{Object: 7}, 4*second + 1}}
		if got := r.Holds(); !slices.Equal(got, want) {
			t.Fatalf("the holds are %v, want %v", got, want)
		}
		hold.Release()
		hold.Release()
		follower.Close()
		handle.Release()
		if got := r.Holds(); len(got) != 0 {
			t.Fatalf("%v are left", got)
		}

		table.Retain(5 * time.Second)
		r.expectSince(12*second, table, 7*second)
		table.Retain(time.Minute)
		r.expectSince(13*second, table, 7*second)
	})
}
