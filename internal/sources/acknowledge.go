package sources

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/storage/collections"
)

const acknowledgeRetry = time.Second

// A binding says that a source's records before some offsets are in at a time.
type binding struct {
	offsets Offsets
	at      repr.Time
}

// An acknowledger passes durable offsets to the offset committer. It keeps only
// the latest, so a slow upstream delays nothing but the compaction of the bindings.
type acknowledger struct {
	committer OffsetCommitter
	hold      *collections.Hold
	log       *slog.Logger
	news      chan struct{}

	lock sync.Mutex
	// latest is nil once upstream has been told of it.
	latest *binding
	sent   Offsets
}

func (a *acknowledger) offer(b binding) {
	a.lock.Lock()
	defer a.lock.Unlock()
	if a.latest == nil {
		if b.offsets.Equal(a.sent) {
			return
		}
		a.hold.Move(b.at)
	}
	a.latest = &b
	select {
	case a.news <- struct{}{}:
	default:
	}
}

func (a *acknowledger) run(ctx context.Context) {
	for {
		select {
		case <-a.news:
		case <-ctx.Done():
			return
		}
		for err := a.send(ctx); err != nil && ctx.Err() == nil; err = a.send(ctx) {
			a.log.Warn("could not commit offsets upstream", "error", err)
			if !pause(ctx, acknowledgeRetry) {
				return
			}
		}
	}
}

func (a *acknowledger) send(ctx context.Context) error {
	a.lock.Lock()
	b, sent := a.latest, a.sent
	a.lock.Unlock()
	if b == nil {
		return nil
	}
	if !b.offsets.Equal(sent) {
		if err := a.committer.Commit(ctx, b.offsets); err != nil {
			return err
		}
	}
	a.lock.Lock()
	defer a.lock.Unlock()
	a.sent = b.offsets
	if a.latest == b {
		a.latest = nil
		a.hold.Move(repr.EndOfTime)
	} else {
		a.hold.Move(b.at)
	}
	return nil
}

// logCommitter serves an upstream that has no use for offsets.
type logCommitter struct{ log *slog.Logger }

func (c logCommitter) Commit(_ context.Context, offsets Offsets) error {
	c.log.Debug("offsets are durable", "offsets", offsets)
	return nil
}
