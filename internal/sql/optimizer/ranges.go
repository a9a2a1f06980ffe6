package optimizer

import (
	"cmp"
	"math"
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/builtin/datetime"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
)

// columnAt is the column in which a Get reads a position, or nil.
func columnAt(get *plan.Get, position int) *expr.Column {
	if i := slices.Index(get.Positions, position); i >= 0 {
		return get.Cols[i]
	}
	return nil
}

// unbounded copies a Get without its ranges and index.
func unbounded(get *plan.Get) *plan.Get {
	return &plan.Get{Relation: get.Relation, Cols: get.Cols, Positions: get.Positions}
}

// bounded copies a Get with the ranges that its conditions demand and, for a
// one-time plan, the index that serves them best.
func (o *optimizer) bounded(get *plan.Get, conds []expr.Expr) *plan.Get {
	bounded := unbounded(get)
	for _, cond := range conds {
		for _, part := range byColumn(cond) {
			if r, col := rangeOf(part); col != nil {
				for _, end := range []*expr.Expr{&r.Low, &r.High} {
					if *end != nil {
						*end = o.fold(*end)
					}
				}
				r.Position = get.Positions[slices.Index(get.Cols, col)]
				bounded.Ranges = withRange(bounded.Ranges, r)
			}
		}
	}
	if len(bounded.Ranges) > 0 && !o.Maintained {
		o.seek(bounded)
	}
	return bounded
}

// byColumn weakens an OR into one for each column that all its branches test.
// So (a = 1 AND b = 2) OR (a = 3 AND b = 4) bounds both a and b.
func byColumn(cond expr.Expr) []expr.Expr {
	if len(disjuncts(cond)) == 1 {
		return []expr.Expr{cond}
	}
	return mapEach(columnsRead(disjuncts(cond)[0]), func(col *expr.Column) expr.Expr {
		return projection(cond, func(test expr.Expr) bool {
			_, tested := rangeOf(test)
			return tested == col
		})
	})
}

// rangeOf is the range, without its position, to which a condition confines a column. The column is nil if there is none.
func rangeOf(cond expr.Expr) (plan.Range, *expr.Column) {
	if col, c, ok := asBound(cond); ok && !alwaysFails(c.right) {
		switch c.op {
		case "=":
			return plan.Range{Values: []expr.Expr{c.right}}, col
		case "<", "<=":
			return plan.Range{High: c.right, HighOpen: c.op == "<"}, col
		case ">", ">=":
			return plan.Range{Low: c.right, LowOpen: c.op == ">"}, col
		}
	}
	if c, ok := asComparison(cond); ok {
		return narrowedRange(c)
	}
	if args := callOf(cond, builtin.NameInList); args != nil && bareColumn(args[0]) != nil && !slices.ContainsFunc(args[1:], alwaysFails) {
		return plan.Range{Values: args[1:]}, bareColumn(args[0])
	}
	if branches := disjuncts(cond); len(branches) > 1 {
		return unionOf(branches)
	}
	return plan.Range{}, nil
}

// narrowedRange is the range of a time column that is compared with a wider type.
func narrowedRange(c comparison) (plan.Range, *expr.Column) {
	if isFixed(c.left) {
		c = c.mirrored()
	}
	narrow, earliest, latest := datetime.Narrowed(c.left, c.right)
	if narrow == nil || c.op == "<>" || !isFixed(c.right) || alwaysFails(c.right) {
		return plan.Range{}, nil
	}
	switch c.op[0] {
	case '<':
		earliest = nil
	case '>':
		latest = nil
	}
	return plan.Range{Low: earliest, High: latest}, bareColumn(narrow)
}

// unionOf is the values that the branches of an OR list for one column, or else
// the end that they share, as in a > 1 OR a = 1.
func unionOf(branches []expr.Expr) (union plan.Range, col *expr.Column) {
	listed := true
	for i, branch := range branches {
		r, tested := rangeOf(branch)
		if tested == nil || col != nil && tested != col {
			return plan.Range{}, nil
		}
		if len(r.Values) == 1 {
			r.Low, r.High = r.Values[0], r.Values[0]
		}
		if i == 0 {
			union.Low, union.High = r.Low, r.High
		}
		union.Low, union.High = sharedEnd(union.Low, r.Low), sharedEnd(union.High, r.High)
		union.Values, col, listed = append(union.Values, r.Values...), tested, listed && r.Values != nil
	}
	switch {
	case listed:
		return plan.Range{Values: union.Values}, col
	case union.Low == nil && union.High == nil:
		return plan.Range{}, nil
	}
	return plan.Range{Low: union.Low, High: union.High}, col
}

func sharedEnd(a, b expr.Expr) expr.Expr {
	if a == nil || b == nil || !expr.Equal(a, b) {
		return nil
	}
	return a
}

// alwaysFails reports whether e is a call on constants that fold had to leave.
func alwaysFails(e expr.Expr) bool {
	return expr.Contains(e, func(e expr.Expr) bool {
		call, ok := e.(*expr.Call)
		return ok && call.Func.Volatility == expr.Immutable && every(call.Args, isConst)
	})
}

// withRange adds a range to a list, as the missing end of one that is there if it can.
func withRange(ranges []plan.Range, r plan.Range) []plan.Range {
	for i := range ranges {
		switch old := &ranges[i]; {
		case old.Position != r.Position || old.Values != nil || r.Values != nil:
		case old.Low == nil && r.Low != nil:
			old.Low, old.LowOpen = r.Low, r.LowOpen
			return ranges
		case old.High == nil && r.High != nil:
			old.High, old.HighOpen = r.High, r.HighOpen
			return ranges
		}
	}
	return append(ranges, r)
}

// maxSeeks is the most combinations of listed values that an index is asked for, beyond those of one list.
const maxSeeks = 10_000

// seek chooses the index of a new Get, and moves the ranges that it serves to the front.
func (o *optimizer) seek(get *plan.Get) {
	var best []int
	bestScore := 0
	for _, index := range o.indexes(get) {
		served, points := servedBy(index, get.Ranges)
		score := pointScore(get, index, points)
		if len(served) > points {
			last := get.Ranges[served[points]]
			if score++; last.Low != nil && last.High != nil {
				score++
			}
		}
		if score > bestScore {
			get.Index, best, bestScore = index, served, score
		}
	}
	rest := indexesWhere(len(get.Ranges), func(i int) bool { return !slices.Contains(best, i) })
	get.Ranges, get.Seek = pick(get.Ranges, append(best, rest...)), len(best)
}

// servedBy lists the ranges on an index's leading columns, and counts those that list values.
func servedBy(index *plan.Index, ranges []plan.Range) (served []int, points int) {
	seeks := 1
	for _, position := range index.Positions {
		on := indexesWhere(len(ranges), func(i int) bool { return ranges[i].Position == position })
		if len(on) == 0 {
			break
		}
		at := slices.MinFunc(on, func(a, b int) int { return cmp.Compare(breadth(ranges[a]), breadth(ranges[b])) })
		if ranges[at].Values == nil {
			return append(served, at), points
		}
		if seeks *= len(ranges[at].Values); points > 0 && len(ranges[at].Values) > 1 && seeks > maxSeeks {
			break
		}
		served, points = append(served, at), points+1
	}
	return served, points
}

// breadth orders the ranges on one column, the narrowest first.
func breadth(r plan.Range) int {
	switch {
	case r.Values != nil:
		return len(r.Values)
	case r.Low != nil && r.High != nil:
		return math.MaxInt - 1
	}
	return math.MaxInt
}

// pointScore rates an index whose leading columns are given. Each counts for
// more than any range, and a whole unique key for more than any columns.
func pointScore(get *plan.Get, index *plan.Index, columns int) int {
	const perColumn, perKey = 4, 1 << 20
	given := index.Positions[:columns]
	if columns > 0 && slices.ContainsFunc(get.Relation.Keys, func(key []int) bool {
		return every(key, func(position int) bool { return slices.Contains(given, position) })
	}) {
		return perKey
	}
	return perColumn * columns
}

// asMembership matches x = ANY (array), where the elements have the keys of x.
func asMembership(e expr.Expr) (x, array expr.Expr, ok bool) {
	args := callOf(e, "= ANY")
	if args == nil {
		return nil, nil, false
	}
	t := args[0].Type()
	return args[0], args[1], areKin(t, args[1].Type().Elem) && t.Kind != repr.KindRecord
}

// foldMembership turns a test against a constant array into a list, which gives ranges.
func foldMembership(e expr.Expr) expr.Expr {
	x, operand, ok := asMembership(e)
	if !ok || !isConst(operand) {
		return e
	}
	if isNull(operand) {
		return expr.Null(repr.Bool)
	}
	array := repr.ReadArray(operand.(*expr.Const).Value.Bytes)
	var values []expr.Expr
	for cells := array.Elements; len(cells) > 0; {
		values = append(values, &expr.Const{Value: cells.Next(), T: operand.Type().Elem})
	}
	return builtin.InList(x, values)
}

// lookUpMembers reads a filtered Get through an index, for the elements of an
// array that is not known until the plan runs. It returns nil if it cannot.
func (o *optimizer) lookUpMembers(get *plan.Get, conds []expr.Expr) plan.Node {
	for i, cond := range conds {
		x, array, ok := asMembership(cond)
		if !ok || o.Maintained || !isFixed(array) || alwaysFails(array) {
			continue
		}
		unnest, err := builtin.Resolve(expr.Function, "unnest", []expr.Expr{array})
		if err != nil {
			panic(abandon{err})
		}
		element := &expr.Column{Name: "element", T: unnest.T}
		elements := &plan.FlatMap{Input: plan.Unit(), Calls: []plan.TableCall{{Func: unnest.Func, Args: unnest.Args, Cols: []*expr.Column{element}}}}
		j := join(plan.Semi, filter(get, slices.Delete(slices.Clone(conds), i, i+1)...), elements, builtin.Compare("=", x, element))
		if o.canLookUp(j.Right, j.Left, j.On) {
			return o.choose(j)
		}
	}
	return nil
}
