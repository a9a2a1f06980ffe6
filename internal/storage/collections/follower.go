package collections

import (
	"context"
	"sync/atomic"

	"github.com/mzlite/mzlite/internal/repr"
)

// maxLag is how far a follower may fall behind before it slows its inputs' writers.
const maxLag = repr.Second

// Follower takes the changes of some collections in order, one time at a step,
// and holds them back to where it has come. One goroutine calls Begin, Next,
// Done and Fail; anyone may Await.
type Follower struct {
	set    *Set
	inputs []*Collection
	// first is the earliest time at which the follower's output may be read.
	first repr.Time
	wake  chan struct{}

	// Every change through processed has been dealt with, if running is set.
	// Otherwise processed is where the follower will begin.
	processed atomic.Int64
	running   atomic.Bool
	// complete is processed, carried forward over times at which nothing changed.
	complete risingTime
	pinned   atomic.Int64
	// busy is the time of the step under way, or zero.
	busy     atomic.Int64
	failure  atomic.Pointer[error]
	progress signal
}

// Follow holds the inputs at a time or, if they have passed it, at their sinces.
func (s *Set) Follow(inputs []*Collection, from repr.Time) *Follower {
	f := &Follower{set: s, inputs: inputs, first: from, wake: make(chan struct{}, 1)}
	f.processed.Store(int64(from))
	f.pinned.Store(int64(repr.EndOfTime))
	for _, input := range inputs {
		from = max(from, input.attach(f))
	}
	f.processed.Store(int64(from))
	return f
}

// Close gives up the follower's holds, and ends every wait for it.
func (f *Follower) Close() {
	for _, input := range f.inputs {
		input.detach(f)
	}
	f.Fail(ErrDropped)
}

// Pin keeps the inputs readable at t although later changes have been
// processed, until the next Pin. t is at or after the current hold.
func (f *Follower) Pin(t repr.Time) { f.pinned.Store(int64(t)) }

func (f *Follower) hold() repr.Time {
	// A step pins before it is done, so reading the pin last misses neither.
	position := f.position()
	return min(position, repr.Time(f.pinned.Load()))
}

// position is the earliest time at which the follower may still read its inputs.
func (f *Follower) position() repr.Time { return max(f.refresh(), repr.Time(f.processed.Load())) }

// refresh carries complete forward as far as the inputs are known to be idle.
func (f *Follower) refresh() repr.Time {
	if !f.running.Load() {
		return f.complete.get()
	}
	idle := f.set.Inputs.Latest()
	for _, input := range f.inputs {
		idle = min(idle, input.Latest())
	}
	processed := repr.Time(f.processed.Load())
	for _, input := range f.inputs {
		if input.ChangedAfter(processed) {
			idle = processed
			break
		}
	}
	f.complete.raise(max(idle, processed))
	return f.complete.get()
}

// Await waits until every change through t has been processed. It fails while
// the follower does.
func (f *Follower) Await(ctx context.Context, t repr.Time) error {
	if f.complete.get() >= t {
		return nil
	}
	if err := f.awaitInputs(ctx, t); err != nil {
		return err
	}
	return f.progress.until(ctx, func() (bool, error) {
		if f.refresh() >= t {
			return true, nil
		}
		if failure := f.failure.Load(); failure != nil {
			return false, *failure
		}
		return false, nil
	})
}

func (f *Follower) awaitInputs(ctx context.Context, t repr.Time) error {
	for _, input := range f.inputs {
		if input.Latest() >= t {
			continue
		}
		if err := input.Await(ctx, t); err != nil {
			return err
		}
	}
	return f.set.Inputs.Await(ctx, t)
}

func (f *Follower) start(ctx context.Context) (repr.Time, error) {
	at := f.first
	for _, input := range f.inputs {
		start, err := input.Start(ctx)
		if err != nil {
			return 0, err
		}
		at = max(at, start)
	}
	return at, nil
}

// Begin waits until the inputs can be read at the time where the follower
// stands, and returns it. The caller takes their contents then, and calls Done.
func (f *Follower) Begin(ctx context.Context) (repr.Time, error) {
	at, err := f.start(ctx)
	if err != nil {
		return 0, err
	}
	at = max(at, repr.Time(f.processed.Load()), f.complete.get())
	if err := f.awaitInputs(ctx, at); err != nil {
		return 0, err
	}
	f.failure.Store(nil)
	return at, nil
}

// Next waits for the next time at which an input changes, until all the inputs
// are complete through it. The caller takes the changes, and calls Done.
func (f *Follower) Next(ctx context.Context) (repr.Time, error) {
	for {
		next, err := f.nextChange(ctx)
		if err != nil {
			return 0, err
		}
		if next == repr.EndOfTime {
			f.rest()
			select {
			case <-f.wake:
				continue
			case <-ctx.Done():
				return 0, context.Cause(ctx)
			}
		}
		// A lone input cannot gain an earlier change. One of several can, until it is complete.
		if len(f.inputs) > 1 || f.inputs[0].Latest() < next {
			if !f.inputsReached(next) {
				f.rest()
			}
			if err = f.awaitInputs(ctx, next); err == nil {
				next, err = f.nextChange(ctx)
			}
			if err != nil {
				return 0, err
			}
		}
		f.busy.Store(int64(next))
		f.processed.Store(int64(next - 1))
		f.progress.raise()
		return next, nil
	}
}

func (f *Follower) inputsReached(t repr.Time) bool {
	for _, input := range f.inputs {
		if input.producer != nil && input.producer.refresh() < t {
			return false
		}
	}
	return true
}

func (f *Follower) rest() {
	if f.busy.Swap(0) != 0 {
		f.progress.raise()
	}
}

func (f *Follower) nextChange(ctx context.Context) (repr.Time, error) {
	next, processed := repr.EndOfTime, repr.Time(f.processed.Load())
	for _, input := range f.inputs {
		if !input.ChangedAfter(processed) {
			continue
		}
		version, err := input.Version()
		if err != nil {
			return 0, err
		}
		t, err := version.NextTime(ctx, processed)
		version.Release()
		if err != nil {
			return 0, err
		}
		next = min(next, t)
	}
	return next, nil
}

// Done declares the step at t finished.
func (f *Follower) Done(t repr.Time) {
	f.processed.Store(int64(t))
	f.running.Store(true)
	f.complete.raise(t)
	f.progress.raise()
}

// Fail stops the follower where it stands, until the next Begin. Meanwhile
// those who wait for it get err or, if that is nil, go on waiting.
func (f *Follower) Fail(err error) {
	f.running.Store(false)
	f.busy.Store(0)
	if err != nil {
		f.failure.Store(&err)
	}
	f.progress.raise()
}
