package sources

import (
	"context"
	"log/slog"
	"sync"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/commit"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/storage/collections"
)

// Config is what a Runtime works with.
type Config struct {
	Committer *commit.Committer
	Set       *collections.Set
	// Connect gives a source's connector. It does no I/O.
	Connect func(*catalog.Source) Connector
	Log     *slog.Logger
}

// Runtime runs every source.
type Runtime struct {
	Config
	tasks sync.WaitGroup

	lock   sync.Mutex
	stops  map[repr.ID]context.CancelFunc
	closed bool
}

// Start resumes the sources of the catalog. When it returns, their gauges have
// been reset, and those that have their snapshot can be read.
func Start(ctx context.Context, config Config) (*Runtime, error) {
	r := &Runtime{Config: config, stops: map[repr.ID]context.CancelFunc{}}
	snapshot := config.Committer.Catalog()
	var workers []*worker
	var reset commit.Txn
	for _, item := range snapshot.Items() {
		if connects(item) {
			w := r.newWorker(snapshot, item)
			if w.state.status != finished {
				w.state.status = starting
			}
			workers, reset.Puts = append(workers, w), append(reset.Puts, w.state.puts(w.committer, w.members)...)
		}
	}
	if len(workers) > 0 {
		if _, err := config.Committer.Commit(ctx, &reset); err != nil {
			return nil, err
		}
	}
	for _, w := range workers {
		r.launch(w)
	}
	return r, nil
}

// connects reports whether an item is a source with a connector of its own.
func connects(item *catalog.Item) bool { return item.Source != nil && item.Owner == 0 }

// Apply follows a change of the catalog. It does not wait.
func (r *Runtime) Apply(next *catalog.Snapshot, changes []catalog.Change) {
	for _, change := range changes {
		switch {
		case change.Old == nil && connects(change.New):
			r.launch(r.newWorker(next, change.New))
		case change.New == nil && connects(change.Old):
			r.lock.Lock()
			if stop := r.stops[change.Old.ID]; stop != nil {
				stop()
			}
			delete(r.stops, change.Old.ID)
			r.lock.Unlock()
		}
	}
}

func (r *Runtime) launch(w *worker) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.closed {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	r.stops[w.item.ID] = stop
	r.tasks.Go(func() {
		defer w.acknowledger.hold.Release()
		var acknowledging sync.WaitGroup
		defer acknowledging.Wait()
		acknowledging.Go(func() { w.acknowledger.run(ctx) })
		w.run(ctx)
	})
}

// Close stops every source, between two pieces.
func (r *Runtime) Close() {
	r.lock.Lock()
	r.closed = true
	for _, stop := range r.stops {
		stop()
	}
	r.lock.Unlock()
	r.tasks.Wait()
}
