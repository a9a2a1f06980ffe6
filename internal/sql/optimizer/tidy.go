package optimizer

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/plan"
)

// tidier drops the nodes that are empty or do nothing, from the leaves up. A
// column that only renames another is replaced by it, so a projection that
// computes nothing goes, and what is above it sees what is below.
type tidier struct {
	o       *optimizer
	aliases renaming
}

// tidyRoot tidies a plan, and keeps its columns by position.
func (o *optimizer) tidyRoot(root plan.Node) plan.Node {
	return (&tidier{o: o, aliases: renaming{}}).byPosition(root)
}

func (t *tidier) byPosition(n plan.Node) plan.Node {
	tidied := t.tidy(n)
	return selection(tidied, t.aliases.columns(n.Columns()))
}

func (t *tidier) tidy(n plan.Node) plan.Node {
	t.o.step()
	switch n := n.(type) {
	case *plan.Get, *plan.Values, *plan.Ref:
		return n
	case *plan.Let:
		return &plan.Let{Binding: n.Binding, Value: t.byPosition(n.Value), Body: t.tidy(n.Body)}
	}
	if byPosition(n) {
		return t.simplify(plan.Mapper{Input: t.byPosition}.Map(n))
	}
	return t.simplify(plan.Mapper{Input: t.tidy, Expr: t.aliases.expr, Column: t.aliases.column}.Map(n))
}

// simplify improves a new node whose inputs are tidy.
func (t *tidier) simplify(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Join:
		return t.join(n)
	case *plan.Union:
		return t.union(n)
	case *plan.Reduce:
		if n.Keys = distinct(n.Keys); len(n.Keys) == 0 {
			return n
		}
		if len(n.Aggregates) == 0 && unique(n.Input, groupsOf(n.Keys)) {
			return n.Input
		}
	case *plan.TopK:
		if n.Limit != nil && expr.Equal(n.Limit, bigint(0)) {
			return empty(n)
		}
	}
	if isEmpty(n.Inputs()[0]) {
		return empty(n)
	}
	switch n := n.(type) {
	case *plan.Filter:
		return filter(n.Input, n.Conditions...)
	case *plan.Project:
		return t.project(n)
	}
	return n
}

func groupsOf(keys []*expr.Column) fixings {
	fixed := fixings{}
	for _, key := range keys {
		fixed[key] = asGroup
	}
	return fixed
}

func (t *tidier) project(p *plan.Project) plan.Node {
	kept, seen, computes := &plan.Project{Input: p.Input}, columnSet{}, false
	for i, col := range p.Cols {
		source, ok := p.Exprs[i].(*expr.Column)
		if ok && source != col && sameType(source.T, col.T) {
			t.aliases[col] = source
			t.o.inherit(source, col)
			col = source
		}
		if !seen[col] {
			seen.add(col)
			kept.Cols, kept.Exprs = append(kept.Cols, col), append(kept.Exprs, p.Exprs[i])
			computes = computes || col != source
		}
	}
	if !computes {
		return p.Input
	}
	if below, ok := p.Input.(*plan.Project); ok && canMerge(kept, below) {
		definitions := substituting(below.Cols, below.Exprs)
		kept.Input, kept.Exprs = below.Input, mapEach(kept.Exprs, func(e expr.Expr) expr.Expr { return t.o.fold(definitions.apply(e)) })
	}
	return kept
}

// canMerge reports whether two projections can be one without computing anything twice.
func canMerge(above, below *plan.Project) bool {
	uses := map[*expr.Column]int{}
	for _, e := range above.Exprs {
		readsAny(e, func(col *expr.Column) bool {
			uses[col]++
			return false
		})
	}
	for i, e := range below.Exprs {
		if n := uses[below.Cols[i]]; isVolatile(e) || n > 1 && !isLeaf(bare(e)) || n > 0 && !isSmall(e, maxExprSize) {
			return false
		}
	}
	return true
}

func (t *tidier) union(u *plan.Union) plan.Node {
	var branches []plan.Node
	for _, branch := range u.Branches {
		if nested, ok := branch.(*plan.Union); ok {
			branches = append(branches, nested.Branches...)
		} else if !isEmpty(branch) {
			branches = append(branches, branch)
		}
	}
	switch len(branches) {
	case 0:
		return empty(u)
	case 1:
		return t.project(&plan.Project{Input: branches[0], Cols: u.Cols, Exprs: asExprs(branches[0].Columns())})
	}
	return &plan.Union{Cols: u.Cols, Branches: branches}
}

func (t *tidier) join(j *plan.Join) plan.Node {
	switch {
	case isEmpty(j.Left) && j.Kind == plan.Full:
		return padded(j.Right, j.Left.Columns())
	case isEmpty(j.Left), isEmpty(j.Right) && (j.Kind == plan.Inner || j.Kind == plan.Semi):
		return empty(j)
	case isEmpty(j.Right) && j.Kind == plan.Anti:
		return j.Left
	case isEmpty(j.Right):
		return padded(j.Left, j.Right.Columns())
	case j.Kind != plan.Inner:
		return j
	case isUnit(j.Right):
		return filter(j.Left, j.On...)
	case isUnit(j.Left):
		return filter(j.Right, j.On...)
	}
	var cols []*expr.Column
	var exprs []expr.Expr
	for _, side := range []*plan.Node{&j.Left, &j.Right} {
		if p, ok := (*side).(*plan.Project); ok && t.hidesChoices(p) && !slices.ContainsFunc(j.On, setOf(plan.Defined(p)).touches) {
			defined := plan.Defined(p)
			*side, cols = p.Input, append(cols, defined...)
			exprs = append(exprs, mapEach(asExprs(defined), substituting(p.Cols, p.Exprs).apply)...)
		}
	}
	return extend(j, cols, exprs)
}

// hidesChoices reports whether a projection under an inner join is better above
// it, because it keeps the join from reordering its input or using an index.
func (t *tidier) hidesChoices(p *plan.Project) bool {
	below, _ := unfiltered(p.Input)
	get, ok := below.(*plan.Get)
	return (isInnerJoin(below) || ok && len(t.o.indexes(get)) > 0) && !nodeIsVolatile(p)
}
