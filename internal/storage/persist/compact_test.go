package persist

import (
	"fmt"
	"testing"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func TestSmallCommitsLeaveABoundedState(t *testing.T) {
	const commits = 100_000
	for _, c := range []struct {
		name         string
		overwrite    bool
		lag          repr.Time
		runs, perRow int
	}{
		{"insertions", false, 1000, 60, 8},
		{"insertions with all history", false, commits, 60, 12},
		{"one row overwritten", true, 1000, 60, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := &rig{T: t}
			shard := r.open(Options{}).Shard(NewShardID())
			rounds := 0
			for at := repr.Time(1); at <= commits; at++ {
				updates := []update{small(int64(at), 1)}
				if c.overwrite && at > 1 {
					updates = append(updates, small(int64(at-1), -1))
				}
				if r.write(shard, at, updates...); at%250 != 0 {
					continue
				}
				rounds += r.settle(shard, at-c.lag)
				if runs := len(shard.state.Load().runs); runs > c.runs {
					t.Fatalf("after %d commits there are %d runs", at, runs)
				}
				if at%10_000 != 0 {
					continue
				}
				entries, err := r.log.Scan(t.Context(), "group", 0)
				r.must(err)
				logged := 0
				for _, entry := range entries {
					logged += len(entry.Data)
				}
				if u := shard.Usage(); len(entries) > 2000 || logged > 400<<10 || u.Bytes > int64(c.perRow)*int64(at)+32<<10 {
					t.Fatalf("after %d commits the log has %d entries in %d bytes, and the shard %+v", at, len(entries), logged, u)
				}
				r.expectNoOrphans(shard.group)
			}
			v := r.open(Options{}).Shard(shard.id).Version()
			got, err := r.scan(v, commits)
			if want := map[bool]int{false: commits, true: 1}[c.overwrite]; err != nil || len(got) != want || got[small(commits, 1).row] != 1 {
				t.Errorf("the shard has %v, %v", got, err)
			}
			if rounds > 3*commits/250 {
				t.Errorf("compaction ran %d times", rounds)
			}
		})
	}
}

func TestCompactionSettlesOnARetractionOfNothing(t *testing.T) {
	r := &rig{T: t}
	shard := r.open(Options{}).Shard(NewShardID())
	r.write(shard, 1, small(1, 1))
	r.write(shard, 2, small(2, -1))
	r.settle(shard, 2)
	r.write(shard, 3, small(2, 1))
	r.expect(shard, small(1, 1))
}

func TestRetractionsAreCancelledByCountOrBySize(t *testing.T) {
	for _, c := range []struct {
		victims int
		victim  func(key, diff int64) update
		rounds  int
	}{{5, small, 0}, {20, small, 1}, {1, large, 1}} {
		r := &rig{T: t}
		shard := r.open(Options{}).Shard(NewShardID())
		var rows, retractions []update
		for key := range int64(100) {
			if rows = append(rows, small(key, 1)); key < int64(c.victims) {
				rows[key], retractions = c.victim(key, 1), append(retractions, c.victim(key, -1))
			}
		}
		r.write(shard, 1, rows...)
		r.write(shard, 2, retractions...)
		r.write(shard, 3, small(100, 1))
		if early, rounds := r.settle(shard, 1), r.settle(shard, 2); early != 0 || rounds != c.rounds {
			t.Errorf("%d victims take %d and %d rounds", c.victims, early, rounds)
		}
		r.expectBlobs(shard.group.store, 0)
		r.expect(shard, append(rows[c.victims:], small(100, 1))...)
	}
}

func TestAQuietShardsSinceBecomesDurableOnce(t *testing.T) {
	r := &rig{T: t}
	shard := r.open(Options{}).Shard(NewShardID())
	r.write(shard, 1, small(1, 1))
	r.must(shard.group.CompareAndAppend(t.Context(), Append{Expect: 2, Upper: 100}))
	if rounds := fmt.Sprint(r.settle(shard, 10), r.settle(shard, 20)); rounds != "1 0" {
		t.Errorf("the rounds are %s", rounds)
	}
	v, ignore := r.open(Options{}).Shard(shard.id).Version(), func(repr.Batch) error { return nil }
	r.expectAt(v, 10, small(1, 1))
	for _, err := range []error{
		v.Scan(t.Context(), 9, wholeRows, ignore), v.Changes(t.Context(), 9, 20, wholeRows, ignore),
		v.Consolidated(t.Context(), 9, 20, wholeRows, ignore), v.Consolidated(t.Context(), -1, 9, wholeRows, ignore),
	} {
		if !sqlerr.Is(err, sqlerr.SnapshotTooOld) {
			t.Errorf("a read before the since gives %v", err)
		}
	}
}
