package optimizer

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
)

// asMembership matches x = ANY (array), where the elements have the keys of x.
func asMembership(e expr.Expr) (x, array expr.Expr, ok bool) {
	args := callOf(e, "= ANY")
	if args == nil {
		return nil, nil, false
	}
	t, element := args[0].Type(), args[1].Type().Elem
	// Integers of all widths have the same keys, and so do the plain strings.
	kin := t.Plain() && element.Plain() && t.Category() == element.Category() && (t.Category() == 'N' || t.Category() == 'S')
	return args[0], args[1], kin || t.Same(element) && t.Kind != repr.KindRecord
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
