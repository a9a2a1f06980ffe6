package dataflow

import (
	"errors"

	"github.com/mzlite/mzlite/internal/dataflow/arrange"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
)

// hashJoin is a join that runs once. One side streams past a table of the
// other, which is not evaluated until a row needs it.
type hashJoin struct {
	joinCore
	// streamed is the left, unless only the right changes between the rounds
	// of a recursion.
	streamed side
	// owner is the scope with whose steps the table's rows change.
	owner *scope

	// filled is the step of the owner that the table is from.
	filled int
	err    error
	groups arrange.Groups
	table  repr.Batch
	chains arrange.Chains
	// matched tells for each side's rows, in the chunk or the table, whether they have partners.
	matched [2][]bool
}

func newHashJoin(core joinCore) *hashJoin {
	j, s, n := &hashJoin{joinCore: core, owner: core.scope}, core.scope, core.node
	switch {
	case s.parent == nil:
	case !s.varies(n.Right):
		j.owner = s.parent
	case !s.varies(n.Left) && n.Kind == plan.Inner:
		j.owner, j.streamed = s.parent, right
	}
	return j
}

func (j *hashJoin) step(emit Emit) error {
	tabled := j.streamed.other()
	j.matched[tabled] = nil
	needsPartner := !j.alone(j.streamed, false)
	err := j.inputs[j.streamed].step(func(b repr.Batch) error {
		switch err := j.fill(); {
		case err != nil:
			return err
		case needsPartner && j.groups.Len() == 0:
			return stopped{j}
		}
		return j.probe(b, emit)
	})
	// Whichever side is empty, a failure on the other concerns no row of the result.
	if _, failed := errors.AsType[failure](err); failed && needsPartner && j.fill() == nil && j.groups.Len() == 0 {
		return nil
	}
	if err = unlessStopped(err, j); err != nil || !j.watches(tabled) {
		return err
	}
	if err := j.fill(); err != nil {
		return err
	}
	return j.emitAlone(tabled, j.table, j.matched[tabled], emit)
}

func (j *hashJoin) fill() error {
	if j.filled == j.owner.steps {
		return j.err
	}
	j.filled, j.groups, j.table, j.chains = j.owner.steps, j.newGroups(), repr.Batch{}, arrange.Chains{}
	tabled := j.streamed.other()
	j.err = j.inputs[tabled].step(func(b repr.Batch) error {
		b, err := j.matchable(tabled, b, func(padded repr.Batch) error {
			// A Full join keeps these rows, in no chain, to emit them at its end.
			padded.Cols = padded.Cols[len(j.types[left]):]
			j.table.Accumulate(padded)
			j.chains.Append(arrange.Extend(nil, padded.Len(), arrange.None))
			return nil
		})
		groups := j.groups.Assign(b.Project(j.keys[tabled]).Cols, b.Len())
		if j.enumerates() {
			j.table.Accumulate(b)
			j.chains.Append(groups)
		}
		return err
	})
	return j.err
}

func (j *hashJoin) probe(b repr.Batch, emit Emit) error {
	s := j.streamed
	j.scope.work += int64(b.Len())
	// The table has no key with a NULL that matches nothing, so such keys are not found.
	groups := j.groups.Find(b.Project(j.keys[s]).Cols, b.Len())
	matched := arrange.Extend(j.matched[s][:0], b.Len(), false)
	j.matched[s] = matched
	if !j.enumerates() {
		for row, group := range groups {
			matched[row] = group != arrange.None
		}
	} else if err := j.pair(b, groups, emit); err != nil {
		return err
	}
	return j.emitAlone(s, b, matched, emit)
}

func (j *hashJoin) pair(b repr.Batch, groups []int32, emit Emit) error {
	s, tabled := j.streamed, j.streamed.other()
	var cols [2][]repr.Vector
	cols[s], cols[tabled] = b.Cols, j.table.Cols
	if j.watches(tabled) {
		j.matched[tabled] = arrange.Extend(j.matched[tabled], j.table.Len(), false)
	}
	note := j.noteMatches(j.matched)
	// A Semi or Anti join is done with a row once it has one partner.
	settled := func(row int) bool { return !j.emitsPairs() && j.matched[s][row] }
	for row, group := range groups {
		for partner := j.chains.First(group); partner != arrange.None && !settled(row); partner = j.chains.Next(partner) {
			diff, fits := arrange.Multiply(b.Diffs[row], j.table.Diffs[partner])
			if !fits && j.emitsPairs() {
				return arrange.ErrOverflow
			}
			if j.addPair(s, int32(row), partner, diff) {
				if err := j.flushPairs(cols, note, emit); err != nil {
					return err
				}
			}
		}
	}
	return j.flushPairs(cols, note, emit)
}

func (j *hashJoin) held() (rows, bytes int) {
	return max(j.table.Len(), j.groups.Len()), j.table.Size() + j.groups.Footprint() + j.chains.Footprint()
}

// noteMatches makes the function that flags the rows of a matching pair.
func (j *joinCore) noteMatches(matched [2][]bool) func(rows [2]int32) {
	if !j.watches(left) {
		return nil
	}
	return func(rows [2]int32) {
		if matched[left][rows[left]] = true; j.node.Kind == plan.Full {
			matched[right][rows[right]] = true
		}
	}
}

// emitAlone emits those of a side's rows that are shown without a partner.
// Rows beyond the end of matched have none.
func (j *joinCore) emitAlone(s side, b repr.Batch, matched []bool, emit Emit) error {
	if !j.watches(s) {
		return nil
	}
	return b.Where(func(row int) bool { return j.alone(s, row < len(matched) && matched[row]) }).Emit(j.padded(s, emit))
}

// lookupJoin is a join that runs once against an index, and keeps nothing.
type lookupJoin struct{ joinCore }

func (j *lookupJoin) step(emit Emit) error {
	return j.inputs[left].step(func(b repr.Batch) error {
		b, err := j.matchable(left, b, emit)
		if err != nil {
			return err
		}
		matched, keys := make([]bool, b.Len()), b.Project(j.keys[left]).Cols
		if j.enumerates() {
			err = j.pair(b, keys, matched, emit)
		} else {
			err = j.findKeys(keys, matched)
		}
		if err != nil {
			return err
		}
		return j.emitAlone(left, b, matched, emit)
	})
}

func (j *lookupJoin) pair(b repr.Batch, keys []repr.Vector, matched []bool, emit Emit) error {
	note := j.noteMatches([2][]bool{matched})
	return j.lookup(keys, b.Len(), func(probes []int32, found repr.Batch) error {
		for partner, row := range probes {
			diff, fits := arrange.Multiply(b.Diffs[row], found.Diffs[partner])
			if !fits && j.emitsPairs() {
				return arrange.ErrOverflow
			}
			j.addPair(left, row, int32(partner), diff)
		}
		return j.flushPairs([2][]repr.Vector{b.Cols, found.Cols}, note, emit)
	})
}

// findKeys looks up each distinct key of a chunk once.
func (j *lookupJoin) findKeys(keys []repr.Vector, matched []bool) error {
	distinct := j.newGroups()
	groups := distinct.Assign(keys, len(matched))
	present := make([]bool, distinct.Len())
	err := j.lookup(repr.Gather(keys, distinct.Fresh), len(present), func(probes []int32, _ repr.Batch) error {
		for _, group := range probes {
			present[group] = true
		}
		return nil
	})
	for row, group := range groups {
		matched[row] = present[group]
	}
	return err
}
