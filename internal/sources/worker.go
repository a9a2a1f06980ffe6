package sources

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/commit"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/datetime"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sources/format"
	"github.com/mzlite/mzlite/internal/storage/collections"
	"github.com/mzlite/mzlite/internal/storage/persist"
)

const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = 2 * time.Second
	// decodeAhead is how many chunks may wait for the draft.
	decodeAhead = 32
)

// A worker takes one source from its reader to the committer.
type worker struct {
	committer    *commit.Committer
	item         *catalog.Item
	connector    Connector
	acknowledger *acknowledger
	log          *slog.Logger
	began        time.Time
	// members is the source, then its subsources. Rows go to those from firstOutput on.
	members     []*collections.Collection
	firstOutput int
	// state is what is durable. Only the worker's goroutine uses it.
	state state
}

func (r *Runtime) newWorker(snapshot *catalog.Snapshot, item *catalog.Item) *worker {
	w := &worker{
		committer: r.Committer, item: item, connector: r.Connect(item.Source), began: time.Now(),
		log: r.Log.With("source", snapshot.FullName(item)), firstOutput: min(1, len(item.Source.Outputs)),
	}
	w.acknowledger = &acknowledger{
		committer: w.connector.Committer, hold: r.Set.Get(Bindings.ID).Hold(collections.Holder{Object: item.ID}, repr.EndOfTime), log: w.log, news: make(chan struct{}, 1),
	}
	if w.connector.Committer == nil {
		w.acknowledger.committer = logCommitter{w.log}
	}
	for _, id := range append([]repr.ID{item.ID}, item.Source.Outputs...) {
		w.members = append(w.members, r.Set.Get(id))
	}
	w.state = resume(r.Committer, w.members)
	w.announce(r.Set.Inputs.Latest())
	return w
}

// announce tells readers and upstream of the durable state, which holds from a time on.
func (w *worker) announce(at repr.Time) {
	if w.state.snapshotDone {
		for _, member := range w.members {
			member.Open(w.state.readableFrom)
		}
	}
	w.acknowledger.offer(binding{w.state.position.Offsets, at})
}

func (w *worker) run(ctx context.Context) {
	for delay := firstRetry; w.state.status != finished; delay = min(2*delay, lastRetry) {
		before := w.state.position.Offsets
		err := w.ingest(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		if !w.state.position.Offsets.Equal(before) {
			delay = firstRetry
		}
		w.stall(ctx, err)
		if !pause(ctx, delay) {
			return
		}
	}
}

// pause reports whether it lasted its whole length.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// current is the source as DDL has left it: it may have a new name, or its types new labels.
func (w *worker) current() *catalog.Item {
	return cmp.Or(w.committer.Catalog().Item(w.item.ID), w.item)
}

// stall records why the source cannot go on, and fails the reads that wait for its snapshot.
func (w *worker) stall(ctx context.Context, cause error) {
	next := w.state.stalledBy(cause)
	if err := w.commit(ctx, next, nil); err != nil && ctx.Err() == nil {
		w.log.Warn("could not store the source's status", "status", next.problem.Message, "error", err)
	}
	failure := next.problem
	failure.Message = "source \"" + w.current().Name + "\" is stalled: " + failure.Message
	for _, member := range w.members {
		member.Stall(&failure)
	}
}

// ingest reads from the durable position until the source is finished or fails.
func (w *worker) ingest(ctx context.Context) (err error) {
	defer sqlerr.Recover(&err, w.log)
	var decoder format.Decoder
	if w.item.Source.Format != nil {
		if decoder, err = format.NewDecoder(w.item.Source.Format, w.current().Types()); err != nil {
			return err
		}
	}
	reader, err := w.connector.Open(ctx, w.state.position)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	for w.state.status != finished {
		piece, err := reader.Next(ctx)
		if err == nil {
			err = w.take(ctx, piece, decoder)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// decode puts a piece's records in a draft, up to the first that is bad, and
// counts them. It decodes on a goroutine of its own while the draft writes its parts.
func (w *worker) decode(ctx context.Context, piece *Piece, decoder format.Decoder, draft *persist.Draft) (records int, bad, err error) {
	decoded := make(chan repr.Batch, decodeAhead)
	go func() {
		defer close(decoded)
		defer sqlerr.Recover(&bad, w.log)
		for n := piece.Records.Len(); bad == nil && records < n; {
			var rows repr.Batch
			rows, bad = decoder.Decode(piece.Header, piece.Records.Slice(records, min(records+repr.ChunkRows, n)))
			records += rows.Len()
			decoded <- rows
		}
	}()
	for rows := range decoded {
		if err == nil {
			err = draft.Add(ctx, rows)
		}
	}
	return records, bad, err
}

// take commits a piece, or as much of it as comes before a record that does not decode.
func (w *worker) take(ctx context.Context, piece *Piece, decoder format.Decoder) error {
	var writes []commit.Write
	for _, output := range w.members[w.firstOutput:] {
		draft := output.Shard.Draft()
		defer draft.Discard()
		writes = append(writes, commit.Write{ID: output.ID, Draft: draft})
	}
	var messages int
	for i, rows := range piece.Rows {
		messages += rows.Len()
		if err := writes[i].Draft.Add(ctx, rows); err != nil {
			return err
		}
	}
	records, bad, err := w.decode(ctx, piece, decoder, writes[0].Draft)
	if err != nil {
		return err
	}

	next := w.advanced(piece, records, messages+records, bad == nil, writes)
	if bad != nil {
		bad = Located(piece.Where(records), bad)
		next = next.stalledBy(bad)
	} else {
		// Whoever sees that the source runs again must not get its old error.
		for _, member := range w.members {
			member.Stall(nil)
		}
	}
	return cmp.Or(w.commit(ctx, next, writes), bad)
}

// advanced is the state once the first records of a piece, or the whole of it, are in.
func (w *worker) advanced(piece *Piece, records, messages int, whole bool, writes []commit.Write) state {
	next := w.state
	var bytes int64
	next.position, bytes = piece.After(records)
	total := next.position.Offsets.Total()
	// A bad record that came after the snapshot does not keep it from being whole.
	next.snapshotDone = w.state.snapshotDone || piece.SnapshotDone && (whole || total >= piece.Snapshot)
	next.status, next.problem = running, sqlerr.Error{}
	if whole && piece.Finished {
		next.status = finished
	}

	next.statistics = slices.Clone(w.state.statistics)
	for i, row := range next.statistics {
		if i == 0 {
			row = row.Add(MessagesReceived, int64(messages)).Add(BytesReceived, bytes)
		}
		if i >= w.firstOutput {
			updates := int64(writes[i-w.firstOutput].Draft.Len())
			row = row.Add(UpdatesStaged, updates).Add(UpdatesCommitted, updates)
		}
		if row[RehydrationLatency].Null {
			row = row.Set(RehydrationLatency, repr.IntervalDatum(datetime.Interval{Micros: time.Since(w.began).Microseconds()}))
		}
		if !w.state.snapshotDone {
			known := max(piece.Snapshot, total)
			if next.snapshotDone {
				known = total
			}
			row = row.Set(SnapshotRecordsKnown, repr.IntDatum(known)).Set(SnapshotRecordsStaged, repr.IntDatum(total))
		}
		next.statistics[i] = row.Raise(SnapshotCommitted, repr.BoolDatum(next.snapshotDone).Word).
			Raise(OffsetKnown, max(piece.Known, total)).Raise(OffsetCommitted, total)
	}
	return next
}

func (w *worker) commit(ctx context.Context, next state, writes []commit.Write) error {
	writes = slices.DeleteFunc(slices.Clone(writes), func(w commit.Write) bool { return w.Draft.Len() == 0 })
	if len(writes) == 0 && next.equal(w.state) {
		return nil
	}
	at, err := w.committer.Commit(ctx, &commit.Txn{Writes: writes, Puts: next.puts(w.committer, w.members)})
	if err != nil {
		return err
	}
	if next.snapshotDone && next.readableFrom == 0 {
		next.readableFrom = at
	}
	if next.status == stalled && next.problem != w.state.problem {
		w.log.Warn("the source is stalled", "error", next.problem.Message)
	}
	w.state = next
	w.announce(at)
	return nil
}
