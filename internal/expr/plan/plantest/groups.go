package plantest

import (
	"bytes"
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// groups splits rows by keys, of which some leading ones go by bits, and sorts each group.
func groups(rows []*scope, keys []*expr.Column, identical int, order []plan.SortKey) (all [][]*scope) {
	var seen []Row
	for _, r := range sorted(rows, order) {
		key := values(r, keys)
		at := slices.IndexFunc(seen, func(other Row) bool { return sameRow(keys, key, other, identical) })
		if at < 0 {
			at, seen, all = len(seen), append(seen, key), append(all, nil)
		}
		all[at] = append(all[at], r)
	}
	return all
}

func sorted(rows []*scope, order []plan.SortKey) []*scope {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b *scope) int { return compare(a, b, order) })
}

func compare(a, b *scope, order []plan.SortKey) int {
	var x, y []byte
	for _, k := range order {
		x = k.Column.T.AppendKey(x, a.value(k.Column), k.Order)
		y = k.Column.T.AppendKey(y, b.value(k.Column), k.Order)
	}
	return bytes.Compare(x, y)
}

func (s *scope) reduce(n *plan.Reduce) (out []Row) {
	identical := 0
	if n.Identical {
		identical = len(n.Keys)
	}
	all := groups(s.each(n.Input), n.Keys, identical, nil)
	if len(n.Keys) == 0 && len(all) == 0 {
		all = [][]*scope{nil}
	}
	for _, group := range all {
		var row Row
		if len(n.Keys) > 0 {
			row = values(group[0], n.Keys)
		}
		for _, a := range n.Aggregates {
			row = append(row, s.aggregate(a, group))
		}
		out = append(out, row)
	}
	return out
}

func (s *scope) aggregate(a plan.Aggregate, group []*scope) repr.Datum {
	var rows []Row
	for _, r := range sorted(group, a.Order) {
		args := values(r, a.Args)
		switch {
		case a.Filter != nil && !r.holds(a.Filter):
		case !a.Func.TakesNulls && slices.ContainsFunc(args, isNull):
		case a.Distinct && slices.ContainsFunc(rows, func(other Row) bool { return sameRow(a.Args, args, other, 0) }):
		default:
			rows = append(rows, args)
		}
	}
	site := &expr.Site{Env: s.run.env, Args: expr.Types(a.Args), Result: a.Out.T}
	batch, out := repr.NewBatch(site.Args, len(rows)), &expr.Output{Vector: repr.NewVector(a.Out.T, 1), Rows: 1}
	for _, row := range rows {
		batch.AppendRow(1, row...)
	}
	switch how := a.Func.Aggregate; {
	case how.Accumulate != nil:
		accumulator := how.Accumulate(site)
		accumulator.Grow(1)
		accumulator.Add(make([]int32, len(rows)), batch.Cols, batch.Diffs)
		accumulator.Result([]int32{0}, out)
	case how.Fold != nil:
		how.Fold(site)(batch.Cols, out)
	case len(rows) == 0:
		return repr.Null
	default:
		return slices.MaxFunc(rows, func(x, y Row) int { return how.Extreme * site.Args[0].Compare(x[0], y[0]) })[0]
	}
	if len(out.Failures) > 0 {
		must(out.Failures[0].Err)
	}
	return out.Datum(0)
}

// count evaluates a limit or an offset.
func (s *scope) count(e expr.Expr, none int, negative sqlerr.Code) int {
	if e == nil || s.value(e).Null {
		return none
	}
	n := s.value(e).Word
	if n < 0 {
		must(sqlerr.New(negative, "a count must not be negative"))
	}
	return int(n)
}

func (s *scope) topK(n *plan.TopK) (out []Row) {
	for _, group := range groups(s.each(n.Input), n.Keys, n.Identical, n.Order) {
		offset := group[0].count(n.Offset, 0, sqlerr.InvalidRowCountInOffset)
		limit := group[0].count(n.Limit, len(group), sqlerr.InvalidRowCountInLimit)
		group = group[min(offset, len(group)):]
		for i, r := range group {
			if i < limit || n.WithTies && limit > 0 && compare(r, group[limit-1], n.Order) == 0 {
				out = append(out, r.row)
			}
		}
	}
	return out
}

func (s *scope) window(n *plan.Window) (out []Row) {
	for _, rows := range groups(s.each(n.Input), n.Partition, n.Identical, n.Order) {
		p := partition{rows: rows, peers: make([]int, len(rows))}
		for i := 1; i < len(rows); i++ {
			p.peers[i] = p.peers[i-1] + compare(rows[i], rows[i-1], n.Order)
		}
		for i, r := range rows {
			row := slices.Clone(r.row)
			for _, call := range n.Calls {
				row = append(row, p.call(call, i))
			}
			out = append(out, row)
		}
	}
	return out
}

// partition is sorted rows, each with the number of its group of peers.
type partition struct {
	rows  []*scope
	peers []int
}

func (p partition) call(c plan.WindowCall, i int) repr.Datum {
	current := p.rows[i]
	argumentAt := func(rows []*scope, at int, otherwise repr.Datum) repr.Datum {
		if at < 0 || at >= len(rows) {
			return otherwise
		}
		return rows[at].value(c.Args[0])
	}
	switch c.Func.Window {
	case 0:
		return current.aggregate(plan.Aggregate{Func: c.Func, Args: c.Args, Filter: c.Filter, Out: c.Out}, p.frame(c.Frame, i))
	case expr.RowNumber:
		return repr.IntDatum(int64(i + 1))
	case expr.Rank:
		return repr.IntDatum(int64(slices.Index(p.peers, p.peers[i]) + 1))
	case expr.DenseRank:
		return repr.IntDatum(int64(p.peers[i] + 1))
	case expr.FirstValue:
		return argumentAt(p.frame(c.Frame, i), 0, repr.Null)
	case expr.LastValue:
		frame := p.frame(c.Frame, i)
		return argumentAt(frame, len(frame)-1, repr.Null)
	case expr.Lag, expr.Lead:
		args := Row{repr.Null, repr.IntDatum(1), repr.Null}
		if copy(args, values(current, c.Args)); args[1].Null {
			return repr.Null
		}
		if c.Func.Window == expr.Lag {
			return argumentAt(p.rows, i-int(args[1].Word), args[2])
		}
		return argumentAt(p.rows, i+int(args[1].Word), args[2])
	}
	panic(failure{sqlerr.Unsupported("interpreting " + c.Func.Name)})
}

func (p partition) frame(f plan.Frame, i int) (rows []*scope) {
	if f.Exclude != plan.ExcludeNothing || f.Start.Edge != nil || f.End.Edge != nil {
		must(sqlerr.Unsupported("interpreting EXCLUDE, or RANGE with an offset"))
	}
	reach := func(b plan.Bound) int {
		offset := p.rows[i].count(b.Offset, 0, sqlerr.InvalidRowCountInOffset)
		return [...]int{plan.UnboundedPreceding: -len(p.rows), plan.Preceding: -offset, plan.Following: offset, plan.UnboundedFollowing: len(p.rows)}[b.Kind]
	}
	for j, r := range p.rows {
		distance := p.peers[j] - p.peers[i]
		if f.Unit == plan.RowsFrame {
			distance = j - i
		}
		if reach(f.Start) <= distance && distance <= reach(f.End) {
			rows = append(rows, r)
		}
	}
	return rows
}
