package collections

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/mzlite/mzlite/internal/repr"
)

// signal wakes whoever waits for something to change. Take the channel first,
// then look, then wait.
type signal struct {
	lock    sync.Mutex
	waiting chan struct{}
}

func (s *signal) next() <-chan struct{} {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

func (s *signal) raise() {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}

// until waits for done to hold or to fail.
func (s *signal) until(ctx context.Context, done func() (bool, error)) error {
	if ok, err := done(); ok || err != nil {
		return err
	}
	for {
		changed := s.next()
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// risingTime is a time that never falls.
type risingTime struct{ value atomic.Int64 }

func (r *risingTime) get() repr.Time { return repr.Time(r.value.Load()) }

func (r *risingTime) raise(t repr.Time) {
	for old := r.value.Load(); int64(t) > old && !r.value.CompareAndSwap(old, int64(t)); {
		old = r.value.Load()
	}
}

// Frontier is an upper that can be waited for.
type Frontier struct {
	latest risingTime
	moved  signal
}

// Latest is the last time that is complete: the upper less one.
func (f *Frontier) Latest() repr.Time { return f.latest.get() }

// Advance declares every time through t complete.
func (f *Frontier) Advance(t repr.Time) {
	f.latest.raise(t)
	f.moved.raise()
}

// Await waits until t is complete.
func (f *Frontier) Await(ctx context.Context, t repr.Time) error {
	return f.moved.until(ctx, func() (bool, error) { return f.Latest() >= t, nil })
}
