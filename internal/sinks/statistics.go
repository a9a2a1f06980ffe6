// Package sinks is what all sinks share: their statistics.
//
// A sink's totals change in the same atomic write as its output. This package
// copies them into the inputs as absolute values, so they are exact, though
// they may trail by a moment.
package sinks

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/commit"
	"github.com/mzlite/mzlite/internal/metrics"
	"github.com/mzlite/mzlite/internal/repr"
)

// Statistics is what each sink counts.
var Statistics metrics.Table

// The statistics, in the order of their columns.
var (
	MessagesStaged    = Statistics.Counter("messages_staged")
	MessagesCommitted = Statistics.Counter("messages_committed")
	BytesStaged       = Statistics.Counter("bytes_staged")
	BytesCommitted    = Statistics.Counter("bytes_committed")
)

// Register stores the statistics.
var Register = catalog.StatisticsRegister(catalog.SinkStatisticsRegister, "mz_sink_counters", &Statistics)

const retryDelay = time.Second

// Publisher commits the latest statistics of each sink, and never keeps a sink waiting.
type Publisher struct {
	committer *commit.Committer
	log       *slog.Logger
	lock      sync.Mutex
	latest    map[repr.ID]commit.Put
	dirty     chan struct{}
}

// NewPublisher makes a publisher, which commits nothing until it runs.
func NewPublisher(committer *commit.Committer, log *slog.Logger) *Publisher {
	return &Publisher{committer: committer, log: log, latest: map[repr.ID]commit.Put{}, dirty: make(chan struct{}, 1)}
}

// Publish replaces a sink's statistics.
func (p *Publisher) Publish(snapshot *catalog.Snapshot, sink *catalog.Item, row metrics.Row) {
	put := commit.PutRow(Register.ID, sink.ID, row...)
	if slices.ContainsFunc(snapshot.Origins(sink), func(origin *catalog.Item) bool { return origin.ID == Register.ID }) {
		// This sink would see its own counters change, and count that, for ever.
		p.committer.Ride(put)
		return
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	p.latest[sink.ID] = put
	select {
	case p.dirty <- struct{}{}:
	default:
	}
}

// Run commits what is published until ctx ends, and then once more.
func (p *Publisher) Run(ctx context.Context) {
	pending := map[repr.ID]commit.Put{}
	var retry <-chan time.Time
	for ctx.Err() == nil {
		select {
		case <-p.dirty:
		case <-retry:
		case <-ctx.Done():
		}
		p.commit(context.WithoutCancel(ctx), pending)
		if retry = nil; len(pending) > 0 {
			retry = time.After(retryDelay)
		}
	}
	p.commit(context.WithoutCancel(ctx), pending)
}

func (p *Publisher) commit(ctx context.Context, pending map[repr.ID]commit.Put) {
	p.lock.Lock()
	maps.Copy(pending, p.latest)
	clear(p.latest)
	p.lock.Unlock()
	if len(pending) == 0 {
		return
	}
	if _, err := p.committer.Commit(ctx, &commit.Txn{Puts: slices.Collect(maps.Values(pending))}); err != nil {
		p.log.Warn("could not commit the sinks' statistics", "error", err)
		return
	}
	clear(pending)
}
