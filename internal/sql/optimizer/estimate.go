package optimizer

import (
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/plan"
)

const (
	// unknownRows is the size of a relation about which nothing is known.
	unknownRows = 1000
	// leastRows is assumed even of an empty relation, since a plan outlives its statistics.
	leastRows = 10
	// fewRows can be looked up one by one in no time.
	fewRows = 1000
	// lookupCost is how many rows a scan reads in the time of one lookup.
	lookupCost = 8
	// mostRows keeps the size of a long cross product finite.
	mostRows = 1e30
)

// Shares of the rows that pass a condition or make a group, for want of statistics on columns.
const (
	equalShare = 0.05
	rangeShare = 0.3
	otherShare = 0.5
	groupShare = 0.2
)

// rowsPerCall is how many rows a table function is taken to yield.
const rowsPerCall = 20

func (o *optimizer) indexes(get *plan.Get) []*plan.Index {
	if o.Stats == nil {
		return nil
	}
	return o.Stats.Indexes(get.Relation.ID)
}

// remember notes a Let's value, for the estimates of its Refs.
func (o *optimizer) remember(let *plan.Let) {
	if o.values == nil {
		o.values = map[*plan.Binding]plan.Node{}
	}
	o.values[let.Binding] = let.Value
}

// rows estimates the size of n. It is at least one.
func (o *optimizer) rows(n plan.Node) float64 {
	if _, ok := o.estimates[n]; !ok {
		o.expect(n, o.estimate(n))
	}
	return o.estimates[n]
}

func (o *optimizer) expect(n plan.Node, rows float64) {
	if o.estimates == nil {
		o.estimates = map[plan.Node]float64{}
	}
	o.estimates[n] = min(max(rows, 1), mostRows)
}

func (o *optimizer) estimate(n plan.Node) float64 {
	switch n := n.(type) {
	case *plan.Get:
		if o.Stats == nil {
			return unknownRows
		}
		return float64(max(o.Stats.Rows(n.Relation.ID), leastRows))
	case *plan.Values:
		return float64(len(n.Rows))
	case *plan.Ref:
		if value := o.values[n.Binding]; value != nil {
			return o.rows(value)
		}
		return leastRows
	case *plan.Filter:
		return o.rowsPassing(n)
	case *plan.FlatMap:
		return o.rows(n.Input) * rowsPerCall
	case *plan.Join:
		return o.rowsJoined(n)
	case *plan.Reduce:
		return o.groups(n.Input, n.Keys)
	case *plan.TopK:
		if limit, ok := n.Limit.(*expr.Const); ok && !limit.Value.Null {
			return min(o.rows(n.Input), o.groups(n.Input, n.Keys)*float64(limit.Value.Word))
		}
	case *plan.Union:
		sum := 0.0
		for _, branch := range n.Branches {
			sum += o.rows(branch)
		}
		return sum
	case *plan.Let:
		o.remember(n)
		return o.rows(n.Body)
	case *plan.Recursive:
		return o.rows(n.Base) * rowsPerCall
	}
	return o.rows(n.Inputs()[0])
}

func (o *optimizer) groups(input plan.Node, keys []*expr.Column) float64 {
	if len(keys) == 0 {
		return 1
	}
	return max(o.rows(input)*groupShare, min(o.rows(input), leastRows))
}

func (o *optimizer) rowsPassing(f *plan.Filter) float64 {
	if atMostOne(f) {
		return 1
	}
	rows := o.rows(f.Input) * share(expr.And(f.Conditions...))
	for _, cond := range f.Conditions {
		if r, col := rangeOf(cond); r.Values != nil && unique(f.Input, fixings{col: asValue}) {
			rows = min(rows, float64(len(r.Values)))
		}
	}
	return rows
}

// share estimates the part of the rows for which a condition holds.
func share(cond expr.Expr) float64 {
	if logic, ok := cond.(*expr.Logic); ok {
		all, none := 1.0, 1.0
		for _, arg := range logic.Args {
			s := share(arg)
			all, none = all*s, none*(1-s)
		}
		if logic.Or {
			return 1 - none
		}
		return all
	}
	if args := callOf(cond, builtin.NameNot); args != nil {
		return 1 - share(args[0])
	}
	if args := callOf(cond, builtin.NameInList); args != nil {
		return min(equalShare*float64(len(args)-1), otherShare)
	}
	if _, ok := asEquality(cond); ok || callOf(cond, builtin.NameIsNull) != nil {
		return equalShare
	}
	if c, ok := asComparison(cond); ok && c.op != "<>" {
		return rangeShare
	}
	return otherShare
}

func (o *optimizer) rowsJoined(j *plan.Join) float64 {
	left, right := o.rows(j.Left), o.rows(j.Right)
	keyed := len(j.Keys) > 0 || len(equalitiesOf(j.Right, j.On)) > 0
	switch {
	case j.Kind == plan.Semi && keyed:
		return min(left*otherShare, right*lookupCost)
	case j.Kind == plan.Semi || j.Kind == plan.Anti:
		return left * otherShare
	case j.Kind == plan.Full:
		return left + right
	case !keyed:
		return max(left, left*right*share(expr.And(j.On...)))
	case j.Kind == plan.Left:
		return left
	}
	// The side that was filtered harder thins the other out.
	return left * right / min(o.rowsRead(j.Left), o.rowsRead(j.Right))
}

// rowsRead is the size of the largest leaf of a plan.
func (o *optimizer) rowsRead(root plan.Node) float64 {
	most := 1.0
	plan.Walk(root, func(n plan.Node) {
		if len(n.Inputs()) == 0 {
			most = max(most, o.rows(n))
		}
	})
	return most
}
