package sources

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/mzlite/mzlite/internal/commit"
	"github.com/mzlite/mzlite/internal/metrics"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/storage/collections"
)

// state is all that the registers hold of a source. Its members are the source,
// then its subsources.
type state struct {
	position Position
	// readableFrom is the time of the commit that completed the snapshot, or zero.
	readableFrom repr.Time
	snapshotDone bool
	status       string
	// problem is zero unless the source is stalled.
	problem sqlerr.Error
	// statistics has a row for each member.
	statistics []metrics.Row
}

// resume is the state from which a source goes on, with its gauges reset.
func resume(committer *commit.Committer, members []*collections.Collection) state {
	id := members[0].ID
	s := state{position: Position{Offsets: offsetsOf(committer.Rows(Bindings.ID, id))}}
	for _, row := range committer.Rows(Checkpoints.ID, id) {
		s.position.State, s.readableFrom, s.snapshotDone = row[0].Bytes, repr.Time(row[1].Word), !row[1].Null
	}
	for _, row := range committer.Rows(Statuses.ID, id) {
		s.status = string(row[0].Bytes)
	}
	for _, member := range members {
		stored := committer.Rows(Counters.ID, member.ID)
		row := Statistics.Resume(stored)
		if len(stored) > 0 && !s.snapshotDone {
			// The snapshot's pieces are durable, so its progress is not lost.
			row = row.Set(SnapshotRecordsKnown, stored[0][SnapshotRecordsKnown]).Set(SnapshotRecordsStaged, stored[0][SnapshotRecordsStaged])
		}
		s.statistics = append(s.statistics, row)
	}
	return s
}

func (s state) stalledBy(cause error) state {
	s.status, s.problem = stalled, *sqlerr.From(cause)
	s.problem.Position = 0
	// An error may quote upstream's bytes, which need not be text.
	for _, text := range []*string{&s.problem.Message, &s.problem.Detail, &s.problem.Hint} {
		*text = strings.ToValidUTF8(strings.ReplaceAll(*text, "\x00", ""), "\uFFFD")
	}
	return s
}

func identical[Row ~[]repr.Datum](a, b Row) bool { return slices.EqualFunc(a, b, repr.Datum.Identical) }

func (s state) equal(other state) bool {
	return s.position.Offsets.Equal(other.position.Offsets) && bytes.Equal(s.position.State, other.position.State) &&
		s.snapshotDone == other.snapshotDone && s.status == other.status && s.problem == other.problem &&
		slices.EqualFunc(s.statistics, other.statistics, identical)
}

// puts is what makes the state durable.
func (s state) puts(committer *commit.Committer, members []*collections.Collection) []commit.Put {
	id := members[0].ID
	puts := []commit.Put{
		{Register: Bindings.ID, Object: id, Rows: func(repr.Time) [][]repr.Datum { return s.position.Offsets.rows() }},
		{Register: Checkpoints.ID, Object: id, Rows: func(at repr.Time) [][]repr.Datum {
			if s.readableFrom != 0 {
				at = s.readableFrom
			}
			readable := repr.Null
			if s.snapshotDone {
				readable = repr.IntDatum(int64(at))
			}
			return [][]repr.Datum{{{Bytes: s.position.State}, readable}}
		}},
	}
	status := []repr.Datum{repr.TextDatum(s.status), repr.Null, repr.Null}
	if s.status == stalled {
		status[1], status[2] = repr.TextDatum(s.problem.Message), details(s.problem)
	}
	for i, member := range members {
		puts = append(puts, commit.PutRow(Counters.ID, member.ID, s.statistics[i]...))
		if stored := committer.Rows(Statuses.ID, member.ID); len(stored) == 0 || !identical(stored[0][:len(status)], status) {
			puts = append(puts, commit.PutRow(Statuses.ID, member.ID, append(status, repr.TimestampDatum(time.Now()))...))
		}
	}
	return puts
}

// details is the rest of an error, beside its message, as jsonb.
func details(problem sqlerr.Error) repr.Datum {
	text, err := json.Marshal(struct {
		Code   sqlerr.Code `json:"code"`
		Detail string      `json:"detail,omitempty"`
		Hint   string      `json:"hint,omitempty"`
	}{problem.Code, problem.Detail, problem.Hint})
	if err != nil {
		return repr.Null
	}
	value, err := repr.JSONB.Parse(string(text), repr.DefaultStyle)
	if err != nil {
		return repr.Null
	}
	return value
}
