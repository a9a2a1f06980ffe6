package sources

import (
	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/metrics"
	"github.com/mzlite/mzlite/internal/repr"
)

// Statistics is what each source and subsource counts.
var Statistics metrics.Table

// The statistics, in the order of their columns.
var (
	MessagesReceived      = Statistics.Counter("messages_received")
	BytesReceived         = Statistics.Counter("bytes_received")
	UpdatesStaged         = Statistics.Counter("updates_staged")
	UpdatesCommitted      = Statistics.Counter("updates_committed")
	RecordsIndexed        = Statistics.Gauge("records_indexed", repr.Int8, repr.IntDatum(0))
	BytesIndexed          = Statistics.Gauge("bytes_indexed", repr.Int8, repr.IntDatum(0))
	RehydrationLatency    = Statistics.Gauge("rehydration_latency", repr.Interval, repr.Null)
	SnapshotRecordsKnown  = Statistics.Gauge("snapshot_records_known", repr.Int8, repr.Null)
	SnapshotRecordsStaged = Statistics.Gauge("snapshot_records_staged", repr.Int8, repr.Null)
	SnapshotCommitted     = Statistics.Watermark("snapshot_committed", repr.Bool, repr.BoolDatum(false))
	OffsetKnown           = Statistics.Watermark("offset_known", repr.Int8, repr.Null)
	OffsetCommitted       = Statistics.Watermark("offset_committed", repr.Int8, repr.Null)
)

// The registers of sources.
var (
	// Bindings holds the next offset to read. Its history binds offsets to times.
	Bindings = catalog.Register(catalog.SourceOffsetsRegister, "mz_source_offsets",
		catalog.Column{Name: "partition", Type: repr.Int4}, catalog.Column{Name: "offset", Type: repr.Int8})
	// Checkpoints holds the connector's state, and the time of the commit that
	// completed the snapshot, in microseconds.
	Checkpoints = catalog.Register(catalog.SourceCheckpointsRegister, "mz_source_checkpoints",
		catalog.Column{Name: "state", Type: repr.Bytea}, catalog.Column{Name: "readable_from", Type: repr.Int8})
	Counters = catalog.StatisticsRegister(catalog.SourceStatisticsRegister, "mz_source_counters", &Statistics)
	Statuses = catalog.Register(catalog.SourceStatusesRegister, "mz_source_statuses_raw",
		catalog.Column{Name: "status", Type: repr.Text}, catalog.Column{Name: "error", Type: repr.Text},
		catalog.Column{Name: "details", Type: repr.JSONB}, catalog.Column{Name: "last_status_change_at", Type: repr.TimestampTz})
)

// The statuses that a source takes. One that has none stored is "created".
const (
	starting = "starting"
	running  = "running"
	stalled  = "stalled"
	finished = "finished"
)
