package dataflow

import (
	"cmp"
	"slices"

	"github.com/mzlite/mzlite/internal/dataflow/arrange"
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
)

// thresholdJoin is a maintained semi or anti join whose one condition orders a
// column of each side. Of a key's right rows only the most lenient matters, and
// the left rows that match it come first in their order. When it moves, only
// the left rows that it passes are visited.
type thresholdJoin struct {
	joinCore
	// operands are the compared columns' positions, and t compares them.
	operands [2]int
	t        *repr.Type
	// sign is that of left compared with right where they match, and orEqual lets zero match too.
	sign    int
	orEqual bool

	groups  arrange.Groups
	touched arrange.Marks
	rows    [2]*arrange.Ordered
	changed [2][]int32
	out     selection
}

// newThresholdJoin returns nil for any other join.
func newThresholdJoin(core joinCore) *thresholdJoin {
	if core.emitsPairs() || core.index != nil || len(core.node.On) != 1 {
		return nil
	}
	call, ok := core.node.On[0].(*expr.Call)
	if !ok || !call.Func.Compares {
		return nil
	}
	op := call.Func.Name
	sign := map[string]int{"<": -1, "<=": -1, ">": +1, ">=": +1}[op]
	j := &thresholdJoin{joinCore: core, t: call.Args[0].Type(), sign: sign, orEqual: op == "<=" || op == ">=", groups: core.newGroups()}
	for s, input := range core.node.Inputs() {
		col, _ := call.Args[s].(*expr.Column)
		if j.operands[s] = slices.Index(input.Columns(), col); j.operands[s] < 0 || sign == 0 {
			return nil
		}
		// NULL, which matches nothing, sorts last.
		order := repr.Order{Descending: (sign > 0) == (side(s) == left)}
		j.rows[s] = arrange.NewOrdered(arrange.Ordering{{Position: j.operands[s], Type: col.T, Order: order}}, core.scope.pace())
	}
	return j
}

func (j *thresholdJoin) step(emit Emit) error {
	for s := range side(len(j.rows)) {
		if err := j.inputs[s].step(func(b repr.Batch) error { return j.stage(s, b, emit) }); err != nil {
			return err
		}
	}
	for _, group := range j.touched.IDs {
		if err := j.update(group, emit); err != nil {
			return err
		}
	}
	if err := j.out.flush(j.rows[left].Columns(), emit); err != nil {
		return err
	}
	for s, rows := range j.rows {
		if err := rows.Sweep(j.changed[s]); err != nil {
			return err
		}
		j.changed[s] = arrange.Recycle(j.changed[s])
	}
	if j.touched.Clear(); j.groups.Idle() {
		j.groups, j.touched = j.newGroups(), arrange.Marks{}
	}
	return nil
}

func (j *thresholdJoin) stage(s side, b repr.Batch, emit Emit) error {
	b, err := j.matchable(s, b, emit)
	if err != nil {
		return err
	}
	groups := j.groups.Assign(b.Project(j.keys[s]).Cols, b.Len())
	for _, group := range groups {
		j.touched.Mark(group)
	}
	return j.rows[s].Stage(groups, b)
}

func (j *thresholdJoin) update(group int32, emit Emit) (err error) {
	var changed [2][]int32
	for s, rows := range j.rows {
		first := len(j.changed[s])
		if j.changed[s], err = rows.Link(j.changed[s], group); err != nil {
			return err
		}
		changed[s] = j.changed[s][first:]
	}
	before := j.threshold(group)
	if err := j.rows[right].Apply(group, changed[right]); err != nil {
		return err
	}
	after, rows := j.threshold(group), j.rows[left]
	if !before.Identical(after) {
		if err := j.cross(group, before, after, emit); err != nil {
			return err
		}
	}
	for _, id := range changed[left] {
		if j.alone(left, j.matches(id, after)) {
			if err := j.out.push(rows.Columns(), id, rows.Entry(id).Delta, emit); err != nil {
				return err
			}
		}
	}
	if err = rows.Apply(group, changed[left]); rows.Total(group) == 0 && j.rows[right].Total(group) == 0 {
		j.groups.Release(group)
	}
	return err
}

// cross emits the change for the left rows, as they were, that lie between two thresholds.
func (j *thresholdJoin) cross(group int32, before, after repr.Datum, emit Emit) error {
	rows := j.rows[left]
	matching := func(threshold repr.Datum) int64 {
		return rows.Search(group, func(id int32) bool { return !j.matches(id, threshold) })
	}
	was, is := matching(before), matching(after)
	sign, cursor := int64(-1), rows.Cursor(group)
	if j.alone(left, is > was) {
		sign = +1
	}
	for position := min(was, is); position < max(was, is); position = cursor.End {
		id := cursor.At(position)
		if err := j.out.push(rows.Columns(), id, sign*rows.Entry(id).Count, emit); err != nil {
			return err
		}
	}
	return nil
}

// threshold is the most lenient value of a group's right rows, or NULL.
func (j *thresholdJoin) threshold(group int32) repr.Datum {
	rows := j.rows[right]
	if rows.Total(group) == 0 {
		return repr.Null
	}
	cursor := rows.Cursor(group)
	return rows.Columns()[j.operands[right]].Datum(int(cursor.At(0)))
}

func (j *thresholdJoin) matches(id int32, threshold repr.Datum) bool {
	value := j.rows[left].Columns()[j.operands[left]].Datum(int(id))
	if value.Null || threshold.Null {
		return false
	}
	order := cmp.Compare(j.t.Compare(value, threshold), 0)
	return order == j.sign || order == 0 && j.orEqual
}

func (j *thresholdJoin) held() (rows, bytes int) {
	return j.rows[left].Len() + j.rows[right].Len(), j.rows[left].Footprint() + j.rows[right].Footprint() + j.groups.Footprint()
}
