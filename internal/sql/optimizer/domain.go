package optimizer

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
)

// domain is the distinct values of a subquery's outer columns. Pushing it down
// the subquery gives a plan that computes the result for all of them at once,
// each row labelled with the values that it belongs to.
type domain struct {
	o       *optimizer
	binding *plan.Binding
	outer   []*expr.Column
	// gate is set if the only outer column is a constant. The domain then says
	// no more than whether anything wants the subquery.
	gate  bool
	total *plan.Reduce
	// labelled are the bindings whose rows have come to start with labels.
	labelled map[*plan.Binding]bool
	// These are asked of a subquery and then of each part of it.
	readsOuter, canFail, isVolatile func(plan.Node) bool
}

// containing is plan.Contains, but visits each node once however often it is asked.
func containing(match func(plan.Node) bool) (contains func(plan.Node) bool) {
	known := map[plan.Node]bool{}
	return func(n plan.Node) bool {
		found, ok := known[n]
		if !ok {
			found = match(n) || slices.ContainsFunc(n.Inputs(), contains)
			known[n] = found
		}
		return found
	}
}

// joinByDomain is the general way to unnest a dependent join.
func (o *optimizer) joinByDomain(d dependent, outer []*expr.Column) plan.Node {
	left, gate := d.left, len(outer) == 0
	switch {
	case gate:
		left, outer = withColumns(left, "wanted", expr.Bool(true))
	case planIsVolatile(d.right):
		// Rows with equal values must not share a result.
		number := plan.WindowCall{Func: function("row_number", 0), Out: &expr.Column{Name: "row_number", T: repr.Int8}}
		number.Frame.End.Kind = plan.CurrentRow
		left, outer = &plan.Window{Input: left, Calls: []plan.WindowCall{number}}, append(outer, number.Out)
	}
	return o.once(left, func(original *plan.Ref) plan.Node {
		var source plan.Node = o.again(original)
		names := renamingOf(left.Columns(), source.Columns())
		if d.guard != nil {
			source = filter(source, names.expr(d.guard))
		}
		dom := &domain{o: o, outer: outer, gate: gate, total: d.total}
		return dom.over(source, names.columns(outer), func() plan.Node {
			right, labels := dom.push(d.right)
			return join(d.kind, original, right, allIdentical(outer, labels)...)
		})
	})
}

// over defines the domain as the distinct values of some columns of source, for body to push.
func (d *domain) over(source plan.Node, cols []*expr.Column, body func() plan.Node) plan.Node {
	d.binding, d.labelled = &plan.Binding{Name: "bindings"}, map[*plan.Binding]bool{}
	d.readsOuter, d.canFail, d.isVolatile = containing(setOf(d.outer).readByNode), containing(nodeCanFail), containing(nodeIsVolatile)
	let := &plan.Let{Binding: d.binding, Value: &plan.Reduce{Input: source, Keys: cols, Identical: !every(cols, isPlain)}}
	d.o.remember(let)
	let.Body = body()
	return let
}

func (d *domain) read() *plan.Ref { return d.o.again(&plan.Ref{Binding: d.binding, Cols: d.outer}) }

// reaches reports whether n's rows depend on the outer columns.
func (d *domain) reaches(n plan.Node) bool {
	return d.readsOuter(n) || len(d.labelled) > 0 && plan.Contains(n, func(n plan.Node) bool {
		ref, ok := n.(*plan.Ref)
		return ok && d.labelled[ref.Binding]
	})
}

// gated is a plan that the domain does not reach, made to do nothing that can fail unless the domain has a row.
func (d *domain) gated(n plan.Node) plan.Node {
	d.o.speculate(n.Columns())
	if !d.canFail(n) && !d.isVolatile(n) {
		return n
	}
	through := func(gate *domain) plan.Node {
		pushed, _ := gate.pushInto(n)
		return arrange(pushed, n.Columns())
	}
	if d.gate {
		return through(d)
	}
	source, wanted := withColumns(d.read(), "wanted", expr.Bool(true))
	gate := &domain{o: d.o, outer: mapEach(wanted, twin), gate: true}
	return gate.over(source, wanted, func() plan.Node { return through(gate) })
}

// push returns n computed for each row of the domain, and the columns that label its rows.
func (d *domain) push(n plan.Node) (plan.Node, []*expr.Column) {
	d.o.step()
	_, filters := n.(*plan.Filter)
	_, projects := n.(*plan.Project)
	// What can fail row by row is best done to the rows that are asked for.
	if d.reaches(n) || n == plan.Node(d.total) || d.canFail(n) && (d.gate || (filters || projects) && !nodeIsVolatile(n)) {
		return d.pushInto(n)
	}
	ref := d.read()
	return join(plan.Inner, d.gated(n), ref), ref.Cols
}

// pushIfReached is push for the side of a join, which may do without labels.
func (d *domain) pushIfReached(n plan.Node) (plan.Node, []*expr.Column) {
	if d.reaches(n) {
		return d.push(n)
	}
	return d.gated(n), nil
}

// byPosition is push for a consumer that takes the labels first, and then n's columns.
func (d *domain) byPosition(n plan.Node) plan.Node {
	pushed, labels := d.push(n)
	return selection(pushed, slices.Concat(labels, renamingOf(d.outer, labels).columns(n.Columns())))
}

func (d *domain) pushInto(n plan.Node) (plan.Node, []*expr.Column) {
	switch n := n.(type) {
	case *plan.Values:
		return d.pushValues(n)
	case *plan.Join:
		return d.pushJoin(n)
	case *plan.Let:
		let := &plan.Let{Binding: n.Binding}
		if d.reaches(n.Value) {
			let.Value, d.labelled[n.Binding] = d.byPosition(n.Value), true
		} else {
			let.Value = d.gated(n.Value)
		}
		body, labels := d.push(n.Body)
		let.Body = body
		return let, labels
	case *plan.Ref, *plan.Union, *plan.SetOp, *plan.Recursive:
		return d.pushByPosition(n)
	}
	input, labels := d.push(n.Inputs()[0])
	switch pushed := withInput(renamingOf(d.outer, labels).node(n), input).(type) {
	case *plan.Project:
		_, hidden := partition(labels, setOf(pushed.Cols).has)
		pushed.Cols, pushed.Exprs = slices.Concat(pushed.Cols, hidden), slices.Concat(pushed.Exprs, expr.OfColumns(hidden))
		return pushed, labels
	case *plan.TopK:
		pushed.Keys, pushed.Identical = slices.Concat(labels, pushed.Keys), pushed.Identical+len(labels)
		return pushed, labels
	case *plan.Window:
		pushed.Partition, pushed.Identical = slices.Concat(labels, pushed.Partition), pushed.Identical+len(labels)
		return pushed, labels
	case *plan.Reduce:
		if len(pushed.Keys) > 0 || n == plan.Node(d.total) {
			return groupByLabels(pushed, labels), labels
		}
		var outs []*expr.Column
		pushed.Aggregates, outs = withNewOutputs(pushed.Aggregates)
		ref := d.read()
		joined := join(plan.Left, ref, groupByLabels(pushed, labels), allIdentical(ref.Cols, labels)...)
		return d.o.asOverNoRows(joined, pushed.Aggregates, outs), ref.Cols
	default:
		return pushed, labels
	}
}

// groupByLabels adds labels, which go by bits, to the keys of a new Reduce.
func groupByLabels(r *plan.Reduce, labels []*expr.Column) plan.Node {
	_, spelt := partition(labels, isPlain)
	if len(spelt) > 0 && (r.Identical || every(r.Keys, isPlain)) {
		r.Identical, spelt = true, nil
	}
	input, spellings := withColumns(r.Input, "spelling", mapEach(spelt, func(label *expr.Column) expr.Expr {
		return &expr.Call{Func: spelling, Args: []expr.Expr{label}, T: repr.Bytea}
	})...)
	r.Input, r.Keys = input, distinct(slices.Concat(labels, spellings, r.Keys))
	return r
}

func (d *domain) pushValues(v *plan.Values) (plan.Node, []*expr.Column) {
	labels := mapEach(d.outer, twin)
	union := &plan.Union{Cols: slices.Concat(labels, v.Cols)}
	for _, row := range v.Rows {
		ref := d.read()
		union.Branches = append(union.Branches, extend(ref, mapEach(v.Cols, twin), mapEach(row, renamingOf(d.outer, ref.Cols).expr)))
	}
	return union, labels
}

func (d *domain) pushByPosition(n plan.Node) (plan.Node, []*expr.Column) {
	if r, ok := n.(*plan.Recursive); ok {
		d.labelled[r.Binding] = true
	}
	labels := mapEach(d.outer, twin)
	cols := slices.Concat(labels, n.Columns())
	pushed := plan.Mapper{Input: d.byPosition}.Map(n)
	switch n := pushed.(type) {
	case *plan.Ref:
		n.Cols = cols
	case *plan.Union:
		n.Cols = cols
	case *plan.SetOp:
		n.Cols, n.Identical = cols, n.Identical+len(labels)
	case *plan.Recursive:
		n.Cols, n.Identical = cols, n.Identical+len(labels)
	}
	return pushed, labels
}

func (d *domain) pushJoin(j *plan.Join) (plan.Node, []*expr.Column) {
	pushLeft, pushRight := d.push, d.pushIfReached
	if j.Kind == plan.Full {
		pushRight = d.push
	} else if j.Kind == plan.Inner && d.reaches(j.Right) {
		pushLeft = d.pushIfReached
	}
	left, leftLabels := pushLeft(j.Left)
	right, rightLabels := pushRight(j.Right)
	labels := leftLabels
	if labels == nil {
		labels = rightLabels
	}
	joined := join(j.Kind, left, right, mapEach(j.On, renamingOf(d.outer, labels).expr)...)
	if leftLabels != nil && rightLabels != nil {
		joined.On = append(allIdentical(leftLabels, rightLabels), joined.On...)
	}
	if j.Kind != plan.Full {
		return joined, labels
	}
	labels = mapEach(d.outer, twin)
	either := make([]expr.Expr, len(labels))
	for i, label := range labels {
		either[i] = &expr.Coalesce{Args: []expr.Expr{leftLabels[i], rightLabels[i]}, T: label.T}
	}
	return extend(joined, labels, either), labels
}
