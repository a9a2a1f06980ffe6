package dataflow

import (
	"slices"

	"github.com/mzlite/mzlite/internal/dataflow/arrange"
	"github.com/mzlite/mzlite/internal/repr"
)

// arrangedJoin is a maintained join. It stages both sides' changes, and then
// visits each pair with a changed row once, so it emits no pair that never was.
//
// A row is shown alone according to whether it has partners. With no conditions
// that is whether its key has rows on the other side; otherwise it counts them.
type arrangedJoin struct {
	joinCore
	groups  arrange.Groups
	touched arrange.Marks
	sides   [2]arrangement
}

// An arrangement is one side's rows by key.
type arrangement struct {
	rows   arrange.Rows
	chains arrange.Chains
	// changed lists the rows with a staged change, and wasEmpty is about the step's start.
	changed  []int32
	wasEmpty bool
	// totals is each group's copies of rows. It is all that is kept of a side
	// whose rows are never emitted or tested.
	totals []int64

	// partners is each row's matching copies, if conditions make that vary within a group.
	partners []int64
	// matched is whether each group had partners when it was last reviewed.
	matched []bool
	// shown is the copies of each row that have been emitted alone.
	shown  []int64
	review arrange.Marks
}

// counts reports whether the rows of a side count their own partners.
func (j *arrangedJoin) counts(s side) bool { return len(j.on) > 0 && j.watches(s) }

// borrowed reports whether a side holds only this step's changes, as an index has its rows.
func (j *arrangedJoin) borrowed(s side) bool { return s == right && j.index != nil }

func (j *arrangedJoin) step(emit Emit) error {
	for s := range side(len(j.sides)) {
		a := &j.sides[s]
		a.wasEmpty, a.rows.Signed = a.rows.Len() == 0, j.borrowed(s)
	}
	// The right goes first: an index's changes matter only to the keys held already.
	for _, s := range [...]side{right, left} {
		if j.borrowed(s) && j.sides[left].wasEmpty {
			continue
		}
		if err := j.inputs[s].step(func(b repr.Batch) error { return j.stage(s, b, emit) }); err != nil {
			return err
		}
	}
	if len(j.touched.IDs) == 0 {
		return nil
	}
	if err := j.link(); err != nil {
		return err
	}
	if err := j.pair(emit); err != nil {
		return err
	}
	if err := j.review(emit); err != nil {
		return err
	}
	return j.sweep()
}

func (j *arrangedJoin) stage(s side, b repr.Batch, emit Emit) error {
	b, err := j.matchable(s, b, emit)
	if err != nil {
		return err
	}
	var groups []int32
	if keys := b.Project(j.keys[s]).Cols; j.borrowed(s) {
		groups = j.groups.Find(keys, b.Len())
		b = b.Where(func(row int) bool { return groups[row] != arrange.None })
		groups = slices.DeleteFunc(groups, func(group int32) bool { return group == arrange.None })
	} else {
		groups = j.groups.Assign(keys, b.Len())
	}
	a := &j.sides[s]
	a.totals = arrange.Extend(a.totals, j.groups.Bound(), 0)
	for row, group := range groups {
		j.touched.Mark(group)
		if !arrange.Add(&a.totals[group], b.Diffs[row]) {
			return arrange.ErrOverflow
		}
	}
	if s == right && !j.enumerates() {
		return nil
	}
	return a.rows.Stage(groups, b)
}

// link lists each side's changed rows, and chains the new ones to their keys.
func (j *arrangedJoin) link() (err error) {
	for s := range side(len(j.sides)) {
		a := &j.sides[s]
		a.totals = arrange.Extend(a.totals, j.groups.Bound(), 0)
		if j.counts(s) {
			a.partners = arrange.Extend(a.partners, len(a.rows.Entries), 0)
		}
		for _, group := range j.touched.IDs {
			if a.changed, err = a.rows.Take(a.changed, group, j.scope.pace()); err != nil {
				return err
			}
		}
		for _, id := range a.changed {
			if entry := a.rows.Entries[id]; entry.Count == 0 {
				a.chains.Link(entry.Group, id)
			}
			if err := j.scope.pace().Tick(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *arrangedJoin) pair(emit Emit) error {
	if j.enumerates() {
		for s := range side(len(j.sides)) {
			if err := j.pairChanged(s, emit); err != nil {
				return err
			}
		}
	}
	if j.index == nil {
		return nil
	}
	return j.pairIndexed(emit)
}

// pairChanged pairs a side's changed rows with those held on the other side.
// A pair in which both changed is the left's to visit.
func (j *arrangedJoin) pairChanged(s side, emit Emit) error {
	own, other := &j.sides[s], &j.sides[s.other()]
	if j.borrowed(s.other()) || s == right && other.wasEmpty {
		return nil
	}
	cols := [2][]repr.Vector{j.sides[left].rows.Columns(), j.sides[right].rows.Columns()}
	var note func([2]int32)
	if j.counts(left) {
		note = j.countPartners
	}
	for _, id := range own.changed {
		row := own.rows.Entries[id]
		for p := other.chains.First(row.Group); p != arrange.None; p = other.chains.Next(p) {
			partner := other.rows.Entries[p]
			if err := j.scope.pace().Tick(); err != nil {
				return err
			}
			if j.borrowed(s) {
				partner.Delta = 0 // pairIndexed accounts for it.
			} else if s == right && partner.Delta != 0 {
				continue
			}
			if row.Count == 0 && partner.Count+partner.Delta == 0 || partner.Count == 0 && row.Count+row.Delta == 0 {
				continue // One comes as the other goes.
			}
			after, fits := arrange.Multiply(row.Count+row.Delta, partner.Count+partner.Delta)
			if !fits && j.emitsPairs() {
				return arrange.ErrOverflow
			}
			if j.addPair(s, id, p, after-row.Count*partner.Count) {
				if err := j.flushPairs(cols, note, emit); err != nil {
					return err
				}
			}
		}
	}
	return j.flushPairs(cols, note, emit)
}

// countPartners notes what a matching pair's changes do to each row's partners.
// A new row starts from none.
func (j *arrangedJoin) countPartners(rows [2]int32) {
	for s := range side(len(j.sides)) {
		if !j.counts(s) {
			continue
		}
		a := &j.sides[s]
		row, partner := a.rows.Entries[rows[s]], j.sides[s.other()].rows.Entries[rows[s.other()]]
		if row.Count == 0 {
			a.partners[rows[s]] += partner.Count + partner.Delta
		} else {
			a.partners[rows[s]] += partner.Delta
		}
		a.review.Mark(rows[s])
	}
}

// pairIndexed pairs the left's changes with the index as it now stands, and
// learns the totals of the keys that are new.
func (j *arrangedJoin) pairIndexed(emit Emit) error {
	a, totals := &j.sides[left], j.sides[right].totals
	// A new row heads its chain only if its key is new too.
	beginsKey := func(id int32) bool {
		row := a.rows.Entries[id]
		return row.Count == 0 && a.chains.First(row.Group) == id
	}
	probes := a.changed
	if !j.enumerates() {
		probes = slices.DeleteFunc(slices.Clone(probes), func(id int32) bool { return !beginsKey(id) })
	}
	for ids := range slices.Chunk(probes, repr.ChunkRows) {
		err := j.lookup(gatherAt(a.rows.Columns(), j.keys[left], ids), len(ids), func(probes []int32, found repr.Batch) error {
			for partner, probe := range probes {
				id := ids[probe]
				row := a.rows.Entries[id]
				if beginsKey(id) && !arrange.Add(&totals[row.Group], found.Diffs[partner]) {
					return arrange.ErrOverflow
				}
				if !j.enumerates() {
					continue
				}
				if _, fits := arrange.Multiply(row.Count+row.Delta, found.Diffs[partner]); !fits && j.emitsPairs() {
					return arrange.ErrOverflow
				}
				j.addPair(left, id, int32(partner), row.Delta*found.Diffs[partner])
			}
			return j.flushPairs([2][]repr.Vector{a.rows.Columns(), found.Cols}, func(rows [2]int32) {
				if j.counts(left) && a.rows.Entries[rows[left]].Count == 0 {
					a.partners[rows[left]] += found.Diffs[rows[right]]
				}
			}, emit)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// review emits the change in the rows that are shown alone.
func (j *arrangedJoin) review(emit Emit) error {
	for s := range side(len(j.sides)) {
		if !j.watches(s) {
			continue
		}
		a, emit := &j.sides[s], j.padded(s, emit)
		j.markForReview(s)
		a.shown = arrange.Extend(a.shown, len(a.rows.Entries), 0)
		var out selection
		for _, id := range a.review.IDs {
			row, copies := a.rows.Entries[id], int64(0)
			if j.counts(s) && j.alone(s, a.partners[id] > 0) || !j.counts(s) && j.alone(s, a.matched[row.Group]) {
				copies = row.Count + row.Delta
			}
			if err := out.push(a.rows.Columns(), id, copies-a.shown[id], emit); err != nil {
				return err
			}
			a.shown[id] = copies
		}
		a.review.Clear()
		if err := out.flush(a.rows.Columns(), emit); err != nil {
			return err
		}
	}
	return nil
}

func (j *arrangedJoin) markForReview(s side) {
	a := &j.sides[s]
	for _, id := range a.changed {
		a.review.Mark(id)
	}
	if j.counts(s) {
		return
	}
	a.matched = arrange.Extend(a.matched, j.groups.Bound(), false)
	for _, group := range j.touched.IDs {
		if matched := j.sides[s.other()].totals[group] > 0; matched != a.matched[group] {
			a.matched[group] = matched
			for id := a.chains.First(group); id != arrange.None; id = a.chains.Next(id) {
				a.review.Mark(id)
			}
		}
	}
}

// sweep commits the changes, and frees the rows and keys that have gone.
func (j *arrangedJoin) sweep() error {
	for s := range side(len(j.sides)) {
		a := &j.sides[s]
		for _, id := range a.changed {
			if err := j.scope.pace().Tick(); err != nil {
				return err
			}
			if a.rows.Commit(id) != 0 && !j.borrowed(s) {
				continue
			}
			if j.counts(s) {
				a.partners[id] = 0
			}
			a.chains.Unlink(a.rows.Entries[id].Group, id)
			a.rows.Release(id)
		}
		if a.changed = arrange.Recycle(a.changed); arrange.Idle(a.rows.Len(), len(a.rows.Entries)) {
			*a = arrangement{totals: a.totals, matched: a.matched}
		}
	}
	for _, group := range j.touched.IDs {
		if onRight := &j.sides[right].totals[group]; j.sides[left].totals[group] == 0 && (*onRight == 0 || j.index != nil) {
			*onRight = 0
			j.groups.Release(group)
		}
	}
	if j.touched.Clear(); j.groups.Idle() {
		*j = arrangedJoin{joinCore: j.joinCore, groups: j.newGroups()}
	}
	return nil
}

func (j *arrangedJoin) held() (rows, bytes int) {
	bytes = j.groups.Footprint() + j.touched.Footprint()
	for s := range j.sides {
		a := &j.sides[s]
		rows += a.rows.Len()
		bytes += a.rows.Footprint() + a.chains.Footprint() + a.review.Footprint() +
			arrange.Bytes(a.totals) + arrange.Bytes(a.partners) + arrange.Bytes(a.matched) + arrange.Bytes(a.shown)
	}
	return rows, bytes
}
