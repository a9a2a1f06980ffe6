// Package persist is the sink that writes a shard. It is maintained exactly as
// a materialized view is; what it adds is statistics.
package persist

import (
	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/compute"
	"github.com/mzlite/mzlite/internal/sinks"
)

// Reporter publishes the totals of each sink's shard. A message is one
// consolidated update. It is staged and committed in one write, so those two counts agree.
func Reporter(publisher *sinks.Publisher) func(*catalog.Snapshot, *catalog.Item, compute.Totals) {
	return func(snapshot *catalog.Snapshot, item *catalog.Item, totals compute.Totals) {
		if item.Kind != catalog.KindSink {
			return
		}
		publisher.Publish(snapshot, item, sinks.Statistics.Resume(nil).
			Add(sinks.MessagesStaged, totals.Updates).Add(sinks.MessagesCommitted, totals.Updates).
			Add(sinks.BytesStaged, totals.Bytes).Add(sinks.BytesCommitted, totals.Bytes))
	}
}
