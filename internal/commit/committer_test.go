package commit

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/storage/collections"
	"github.com/mzlite/mzlite/internal/storage/persist"
)

func TestWaitingTransactionsShareOneWriteAndOneTime(t *testing.T) {
	run(t, func(r *rig) {
		a, b := r.table("a"), r.table("b")
		before := r.appends.Load()
		outcomes := r.together(r.insert(a, 1), r.insert(b, 2), &Txn{Writes: append(r.writes(a, 3), r.writes(b, 4)...)})
		for _, o := range outcomes {
			if o != (outcome{at: r.latest()}) {
				r.Errorf("a member gets %v at %d", o, r.latest())
			}
		}
		if writes := r.appends.Load() - before; writes != 2 {
			r.Errorf("the group and the commit that it waited for take %d writes", writes)
		}
		r.open()
		r.expect(a, 1, 3)
		r.expect(b, 2, 4)
	})
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	for _, takesEffect := range []bool{false, true} {
		run(t, func(r *rig) {
			old, fresh := r.table("old"), r.newTable("fresh")
			r.commit(&Txn{Puts: []Put{count(old, 1)}})
			txn := change(nil, fresh)
			txn.Writes, txn.Puts = append(r.writes(old, 1), r.writes(fresh, 2)...), []Put{count(old, 2)}
			r.Ride(count(fresh, 3))
			before, latest := r.Catalog(), r.latest()

			r.failNext(takesEffect)
			if err := r.try(txn); !takesEffect {
				r.failsWith(sqlerr.IOError, err)
				if r.Catalog() != before || r.latest() != latest || r.set.Get(fresh.ID) != nil {
					r.Error("the failure shows")
				}
				r.expect(old)
				r.expectCounts(old, 1)
				r.must(r.Pass(r.Context(), latest+5))
				r.commit(txn)
			} else {
				r.must(err)
			}
			for range 2 {
				r.expect(old, 1)
				r.expect(fresh, 2)
				r.expect(counters, 2, 3)
				r.open()
			}
		})
	}
}

func TestAWriteInDoubtKeepsItsTimeIncomplete(t *testing.T) {
	run(t, func(r *rig) {
		table := r.table("t")
		latest := r.latest()
		r.intercept(func(method string, call func() error) error {
			if method == "Append" {
				return errors.Join(call(), errInjected)
			}
			return errInjected
		})
		doubtful := r.submit(r.insert(table, 1))
		later := r.submit(r.insert(table, 2))
		r.now.Add(int64(repr.Millisecond))
		r.failsWith(sqlerr.IOError, r.Close())
		r.failsWith(sqlerr.StatementCompletionUnknown, (<-doubtful).err)
		r.failsWith(sqlerr.IOError, (<-later).err)
		if r.Pass(r.Context(), latest+1) == nil || r.latest() != latest {
			r.Error("the write's time has been declared complete without it")
		}
		r.around.Store(nil)
		r.open()
		r.expect(table, 1)
	})
}

func TestCloseCommitsWhatWaitsAndNothingLater(t *testing.T) {
	run(t, func(r *rig) {
		table := r.table("t")
		resume := r.stall()
		first, second := r.submit(r.insert(table, 1)), r.submit(r.insert(table, 2))
		var closing sync.WaitGroup
		closing.Go(func() { r.must(r.Close()) })
		synctest.Wait()
		resume()
		closing.Wait()
		r.must(errors.Join((<-first).err, (<-second).err))
		r.failsWith(sqlerr.AdminShutdown, r.try(r.insert(table, 3)))
		if upper := r.group.Upper(); (upper-1)%repr.Millisecond != 0 {
			r.Errorf("the last upper, %d, leaves a millisecond open", upper)
		}
		r.open()
		r.expect(table, 1, 2)
	})
}

func TestACommitterThatHasBeenReplacedWritesNoMore(t *testing.T) {
	run(t, func(r *rig) {
		table := r.table("t")
		old, txn := r.Committer, r.insert(table, 1)
		r.open()
		for range 2 {
			if _, err := old.Commit(r.Context(), txn); !errors.Is(err, persist.ErrFenced) {
				r.Errorf("got %v", err)
			}
		}
		r.expect(table)
	})
}

func TestALockKeepsOutOnlyItsTablesWriters(t *testing.T) {
	run(t, func(r *rig) {
		a, b := r.table("a"), r.table("b")
		locks, err := r.Lock(r.Context(), []repr.ID{b.ID, b.ID})
		r.must(err)
		blocked := r.submit(r.insert(b, 2))

		// This takes a before it waits for b, and must give it back.
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		if _, err := r.Lock(ctx, []repr.ID{b.ID, a.ID}); !errors.Is(err, context.DeadlineExceeded) {
			r.Errorf("a second lock gives %v", err)
		}
		r.commit(r.insert(a, 3))
		r.commit(&Txn{Writes: r.writes(b, 1), Locked: locks})
		r.expect(b, 1)
		locks.Release()
		r.must((<-blocked).err)
		r.expect(b, 1, 2)
	})
}

func TestBeginPairsATimeWithItsCatalog(t *testing.T) {
	run(t, func(r *rig) {
		handle, public := r.set.Handle(collections.Holder{}), len(r.Catalog().Items())
		var ddl sync.WaitGroup
		ddl.Go(func() {
			for i := range 200 {
				r.table(repr.ID(i).String())
			}
		})
		for items := 0; items < public+200; {
			at, snapshot := r.Begin(handle)
			version, err := r.set.Get(catalog.ObjectsRegister).Version()
			r.must(err)
			items = 0
			r.must(version.Scan(r.Context(), at, persist.Read{}, func(b repr.Batch) error { items += int(b.Count()); return nil }))
			if version.Release(); items != len(snapshot.Items()) {
				r.Fatalf("at %d the register has %d objects, and the snapshot %d", at, items, len(snapshot.Items()))
			}
		}
		ddl.Wait()
	})
}
