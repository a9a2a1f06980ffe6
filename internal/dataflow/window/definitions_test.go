package window

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
)

// define computes a Window node straight from SQL's definitions.
func define(n *plan.Window, held map[row]int64) map[string]int64 {
	partitions := map[int64][]row{}
	for _, r := range sorted(held) {
		partitions[r[0]] = append(partitions[r[0]], slices.Repeat([]row{r}, int(held[r]))...)
	}
	out := map[string]int64{}
	for _, rows := range partitions {
		d := definition{rows: rows, by: n.Order[0]}
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(d.sortValue(a), d.sortValue(b)) })
		for i, r := range rows {
			texts := []string{text(r[0]), text(r[1]), text(r[2]), string("ft"[r[3]])}
			for _, call := range n.Calls {
				texts = append(texts, d.value(call, i))
			}
			out[fmt.Sprint(texts)]++
		}
	}
	return out
}

func text(n int64) string {
	if n == null {
		return "NULL"
	}
	return strconv.FormatInt(n, 10)
}

type definition struct {
	rows []row
	by   plan.SortKey
}

// sortValue rises along the partition, and puts NULLs beyond the reach of any offset.
func (d definition) sortValue(r row) int64 {
	switch {
	case r[1] == null && d.by.NullsFirst:
		return -1 << 50
	case r[1] == null:
		return 1 << 50
	case d.by.Descending:
		return -r[1]
	}
	return r[1]
}

// coordinate is where a row stands, in a frame's unit.
func (d definition) coordinate(unit plan.FrameUnit, i int) int64 {
	switch unit {
	case plan.RowsFrame:
		return int64(i)
	case plan.RangeFrame:
		return d.sortValue(d.rows[i])
	}
	return int64(len(slices.CompactFunc(slices.Clone(d.rows[:i+1]), func(a, b row) bool { return a[1] == b[1] })))
}

func distance(b plan.Bound) int64 {
	offset := b.Offset.(*expr.Const).Value.Word
	return []int64{-1 << 60, -offset, 0, offset, 1 << 60}[b.Kind]
}

// frame is the arguments of the rows that a call sees from row i.
func (d definition) frame(call plan.WindowCall, i int) (args []int64) {
	f := call.Frame
	here := d.coordinate(f.Unit, i)
	for j, r := range d.rows {
		away, peer := d.coordinate(f.Unit, j)-here, r[1] == d.rows[i][1]
		excluded := []bool{false, j == i, peer, peer && j != i}[f.Exclude]
		// No offset leads from NULL to anything but NULL.
		within := distance(f.Start) <= away && away <= distance(f.End) || f.Unit == plan.RangeFrame && peer && r[1] == null
		if within && !excluded && (call.Filter == nil || r[3] == 1) {
			args = append(args, r[2])
		}
	}
	return args
}

func nth(values []int64, i int64) string {
	if i < 0 || i >= int64(len(values)) {
		return "NULL"
	}
	return text(values[i])
}

func (d definition) value(call plan.WindowCall, i int) string {
	r, n := d.rows[i], len(d.rows)
	before := slices.IndexFunc(d.rows, func(other row) bool { return other[1] == r[1] })
	through := before + len(slices.DeleteFunc(slices.Clone(d.rows), func(other row) bool { return other[1] != r[1] }))
	switch call.Func.Window {
	case expr.RowNumber:
		return fmt.Sprint(i + 1)
	case expr.Rank:
		return fmt.Sprint(before + 1)
	case expr.DenseRank:
		return fmt.Sprint(d.coordinate(plan.GroupsFrame, i))
	case expr.PercentRank:
		return fmt.Sprint(float64(before) / float64(max(n-1, 1)))
	case expr.CumeDist:
		return fmt.Sprint(float64(through) / float64(n))
	case expr.Ntile:
		var dealt []int64
		for j := range int64(n) {
			dealt = append(dealt, j%r[0]+1)
		}
		slices.Sort(dealt)
		return text(dealt[i])
	case expr.Lag:
		if i == 0 {
			return "NULL"
		}
		return text(d.rows[i-1][2])
	case expr.Lead:
		if r[2] == null {
			return "NULL"
		} else if j := i + int(r[2]); 0 <= j && j < n {
			return text(d.rows[j][1])
		}
		return text(r[0])
	}
	return overFrame(call.Func.Name, d.frame(call, i), r)
}

func overFrame(name string, args []int64, r row) string {
	present := slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(args), func(n int64) bool { return n == null })))
	switch name {
	case "count":
		return fmt.Sprint(len(args))
	case "first_value":
		return nth(args, 0)
	case "last_value":
		return nth(args, int64(len(args)-1))
	case "nth_value":
		return nth(args, r[0]-1)
	case "min":
		return nth(present, 0)
	case "sum":
		for i := 1; i < len(present); i++ {
			present[i] += present[i-1]
		}
	case "array_agg":
		if len(args) == 0 {
			return "NULL"
		}
		var texts []string
		for _, arg := range args {
			texts = append(texts, text(arg))
		}
		return "{" + strings.Join(texts, ",") + "}"
	}
	return nth(present, int64(len(present)-1))
}
