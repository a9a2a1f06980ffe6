package persist

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"testing"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func (r *rig) refused(err, want error) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Fatalf("got %v, want %v", err, want)
	}
}

func TestAClaimFencesEveryoneElse(t *testing.T) {
	r, id := &rig{T: t}, NewShardID()
	old := r.open(Options{})
	r.must(old.Claim(t.Context()))
	r.write(old.Shard(id), 1, large(1, 1), large(2, 1))
	r.write(old.Shard(id), 2, large(1, -1))
	old.Shard(id).AllowSince(2)
	compaction := old.Shard(id).PlanCompaction(2)

	next, bystander := r.open(Options{}), r.open(Options{})
	r.must(next.Claim(t.Context()))
	r.refused(r.try(old.Shard(id), 3, large(3, 1)), ErrFenced)
	r.refused(compaction.Run(t.Context(), fill), ErrFenced)
	r.refused(r.try(bystander.Shard(id), 3, small(3, 1)), ErrFenced)
	r.expectNoOrphans(old)

	r.around = func(method string, call func() error) error {
		if method == "Append" {
			return errInjected
		}
		return call()
	}
	if bystander.Claim(t.Context()) == nil {
		t.Fatal("a claim that was not written succeeded")
	}
	r.around = nil
	r.refused(r.try(bystander.Shard(id), 3, small(3, 1)), ErrFenced)
	r.write(next.Shard(id), 3, small(4, 1))
	r.expect(r.open(Options{}).Shard(id), large(2, 1), small(4, 1))
}

func TestAClaimThatFailsIsNotMistakenForItsRival(t *testing.T) {
	r := &rig{T: t}
	loser, winner := r.open(Options{}), r.open(Options{})
	r.around = func(method string, call func() error) error {
		if method != "Append" {
			return call()
		}
		r.around = nil
		r.must(winner.Claim(t.Context()))
		return errInjected
	}
	if loser.Claim(t.Context()) == nil {
		t.Fatal("both claims succeeded")
	}
}

func TestRacingWritersAppendEachTimeOnce(t *testing.T) {
	const times = 300
	r, id := &rig{T: t}, NewShardID()
	at := func(t repr.Time) update {
		if t%50 == 0 {
			return large(int64(t), 1)
		}
		return small(int64(t), 1)
	}
	groups := []*Group{r.open(Options{LogBytes: 1}), r.open(Options{}), r.open(Options{LogBytes: 1})}
	var writers sync.WaitGroup
	var wins [3]int
	for w, g := range groups {
		writers.Go(func() {
			for next := repr.Time(1); next <= times; next = g.Upper() {
				shard := g.Shard(id)
				err := r.try(shard, next, at(next))
				if err == nil {
					wins[w]++
					if c := shard.PlanCompaction(next); c != nil {
						err = c.Run(t.Context(), fill)
					}
				}
				if err != nil && !errors.Is(err, ErrUpperMoved) {
					t.Error(err)
					return
				}
			}
		})
	}
	writers.Wait()
	var want []update
	for i := range repr.Time(times) {
		want = append(want, at(i+1))
	}
	for _, g := range groups {
		r.must(g.Refresh(t.Context()))
		r.must(g.store.CollectGarbage(t.Context(), leases()))
	}
	g := r.open(Options{})
	r.expect(g.Shard(id), want...)
	if r.expectNoOrphans(g); wins[0]+wins[1]+wins[2] != times {
		t.Errorf("%d times have %v winners", times, wins)
	}
}

func TestALoserLearnsOfTheWinnerAndKeepsItsDraft(t *testing.T) {
	r, id := &rig{T: t}, NewShardID()
	winner, loser := r.open(Options{}), r.open(Options{})
	r.write(winner.Shard(id), 1, large(1, 1), large(2, 1))
	r.write(winner.Shard(id), 2, large(1, -1))
	draft := r.staged(loser.Shard(id), large(3, 1))
	r.refused(loser.CompareAndAppend(t.Context(), Append{Upper: 2, Writes: []Write{{1, draft}}}), ErrUpperMoved)

	// A rival's compaction is no reason to refuse an append, and is to drop the same compaction.
	loser.Shard(id).AllowSince(2)
	late := loser.Shard(id).PlanCompaction(2)
	r.settle(winner.Shard(id), 2)
	r.must(loser.CompareAndAppend(t.Context(), Append{Expect: 3, Upper: 4, Writes: []Write{{3, draft}}}))
	r.must(late.Run(t.Context(), fill))
	r.must(winner.store.CollectGarbage(t.Context(), leases()))
	r.expectNoOrphans(loser)
	r.expect(r.open(Options{}).Shard(id), large(2, 1), large(3, 1))

	r.must(winner.Delete(t.Context()))
	r.refused(r.try(loser.Shard(id), 9, small(9, 1)), ErrUpperMoved)
}

func TestAFollowerRefreshesAcrossTruncation(t *testing.T) {
	r, kept, dropped := &rig{T: t}, NewShardID(), NewShardID()
	writer, follower := r.open(Options{LogBytes: 1}), r.open(Options{})
	r.write(writer.Shard(dropped), 1, small(1, 1))
	r.must(follower.Refresh(t.Context()))
	gone := follower.Shard(dropped)
	r.expect(gone, small(1, 1))
	r.must(writer.CompareAndAppend(t.Context(), Append{Expect: 2, Upper: 3, Drop: []*Shard{writer.Shard(dropped)}}))

	var want []update
	truncations := 0
	for at := repr.Time(3); at < 200; at++ {
		want = append(want, small(int64(at), 1))
		r.write(writer.Shard(kept), at, want[len(want)-1])
		r.settle(writer.Shard(kept), at-2)
		if at%13 != 0 {
			continue
		}
		entries, err := r.log.Scan(t.Context(), "group", 0)
		if r.must(err); entries[0].Seq > follower.Seq()+1 {
			truncations++
		}
		r.must(follower.Refresh(t.Context()))
		r.expect(follower.Shard(kept), want...)
	}
	if truncations < 5 || !gone.Dropped() || follower.Shard(kept).Dropped() {
		t.Errorf("after %d truncations the shards are dropped: %v, %v", truncations, gone.Dropped(), follower.Shard(kept).Dropped())
	}
}

func TestAFullDiskHasItsOwnCode(t *testing.T) {
	r := &rig{T: t}
	shard := r.open(Options{}).Shard(NewShardID())
	r.around = func(method string, call func() error) error {
		if method == "Scan" {
			return call()
		}
		return fmt.Errorf("write: %w", syscall.ENOSPC)
	}
	draft := shard.Draft()
	r.must(draft.Add(t.Context(), batchOf(3, large(1, 1))))
	for _, err := range []error{draft.Stage(t.Context()), r.try(shard, 1, small(1, 1))} {
		if !sqlerr.Is(err, sqlerr.DiskFull) {
			t.Errorf("got %v", err)
		}
	}
}
