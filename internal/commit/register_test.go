package commit

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/repr"
)

func count(object *catalog.Item, numbers ...int64) Put {
	return Put{counters.ID, object.ID, func(repr.Time) (all rows) {
		for _, n := range numbers {
			all = append(all, []repr.Datum{repr.IntDatum(n)})
		}
		return all
	}}
}

func (r *rig) expectCounts(object *catalog.Item, want ...int64) {
	r.Helper()
	var got []int64
	for _, row := range r.Rows(counters.ID, object.ID) {
		got = append(got, row[len(row)-1].Word)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		r.Fatalf("%s counts %v, want %v", object.Name, got, want)
	}
}

func TestAPutReplacesOneObjectsRows(t *testing.T) {
	run(t, func(r *rig) {
		a, b := r.table("a"), r.table("b")
		r.commit(&Txn{Puts: []Put{count(b, 9)}})
		for i, numbers := range [][]int64{{1}, {1, 1}, {1, 2}, {2, 2, 2}, {2}, nil, {3}} {
			r.together(&Txn{Puts: []Put{count(a, 8)}}, &Txn{Puts: []Put{count(a, numbers...)}})
			if i%2 == 1 {
				r.open()
			}
			r.expectCounts(a, numbers...)
			r.expect(counters, append(numbers, 9)...)
		}

		before := r.latest()
		r.commit(&Txn{Puts: []Put{count(a, 3)}})
		if r.set.Get(counters.ID).ChangedAfter(before) {
			r.Error("putting the same rows writes updates")
		}
		at := r.commit(&Txn{Puts: []Put{{counters.ID, a.ID, func(at repr.Time) rows { return rows{{repr.IntDatum(int64(at))}} }}}})
		r.expectCounts(a, int64(at))

		r.together(&Txn{Puts: []Put{count(a, 4)}}, change(r.Catalog().Item(a.ID), nil))
		r.commit(&Txn{Puts: []Put{count(a, 5)}})
		r.expectCounts(a)
		r.expect(counters, 9)
	})
}

func TestRidersWaitForUserDataOrTheEnd(t *testing.T) {
	run(t, func(r *rig) {
		a := r.table("a")
		r.Ride(count(a, 1))
		r.Ride(count(a, 2))
		r.table("b")
		time.Sleep(heartbeat)
		synctest.Wait()
		r.expectCounts(a)

		resume := r.stall()
		carrier := r.submit(r.insert(a, 1))
		r.Ride(count(a, 3))
		resume()
		r.must((<-carrier).err)
		r.expectCounts(a, 2)
		r.commit(r.insert(a, 1))
		r.expectCounts(a, 3)

		r.Ride(count(a, 4))
		r.commit(&Txn{Puts: []Put{count(a, 5)}})
		r.commit(r.insert(a, 1))
		r.expectCounts(a, 5)

		r.Ride(count(a, 6))
		r.must(r.Close())
		r.open()
		r.expectCounts(a, 6)
	})
}

func TestABuildMayWidenOrRemoveARegister(t *testing.T) {
	run(t, func(r *rig) {
		a, before := r.table("a"), r.latest()
		if r.open(); r.set.Get(catalog.ObjectsRegister).ChangedAfter(before) {
			r.Error("a restart rewrites the catalog")
		}
		r.commit(&Txn{Puts: []Put{count(a, 1)}})

		wide := counters.Clone()
		wide.Columns = append(wide.Columns, catalog.Column{Name: "added", Type: repr.Int8, Fill: &repr.Datum{Word: 7}})
		r.system[len(r.system)-1] = wide
		r.open()
		r.expectCounts(a, 7)
		r.commit(&Txn{Puts: []Put{PutRow(wide.ID, a.ID, repr.IntDatum(1), repr.IntDatum(8))}})
		r.expect(wide, 8)

		r.system = r.system[:len(r.system)-1]
		r.open()
		if r.Catalog().Item(wide.ID) != nil || r.Shard(wide).Usage().Parts > 0 {
			r.Error("the register is still there")
		}
	})
}
