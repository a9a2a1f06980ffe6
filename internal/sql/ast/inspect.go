package ast

// Inspect calls visit on e and, wherever visit returns true, on the
// expressions directly inside, in written order. It does not enter queries: it
// visits a [Subquery] and a [QuantifiedQuery] with its left side, and no more.
// A nil e is not visited.
func Inspect(e Expr, visit func(Expr) bool) {
	walker{visit: visit}.exprs(e)
}

// InspectDeep is [Inspect] that enters queries too. n is an [Expr], a
// [TableExpr], a [QueryBody], or a [*Query], [*Insert], [*Update] or [*Delete].
// visit sees every node of those kinds.
func InspectDeep(n Node, visit func(Node) bool) {
	walker{visit: func(e Expr) bool { return visit(e) }, deep: visit}.node(n)
}

type walker struct {
	visit func(Expr) bool
	// deep visits what is no expression. If nil, queries are not entered.
	deep func(Node) bool
}

func (w walker) exprs(list ...Expr) {
	for _, e := range list {
		if e != nil && w.visit(e) {
			w.children(e)
		}
	}
}

func (w walker) children(e Expr) {
	switch e := e.(type) {
	case *Op:
		w.exprs(e.Left, e.Right)
	case *And:
		w.exprs(e.Args...)
	case *Or:
		w.exprs(e.Args...)
	case *Not:
		w.exprs(e.Expr)
	case *Is:
		w.exprs(e.Expr)
	case *IsDistinct:
		w.exprs(e.Left, e.Right)
	case *Between:
		w.exprs(e.Expr, e.Low, e.High)
	case *InList:
		w.exprs(e.Expr)
		w.exprs(e.List...)
	case *QuantifiedArray:
		w.exprs(e.Left, e.Array)
	case *QuantifiedQuery:
		w.exprs(e.Left)
		w.node(e.Query)
	case *Subquery:
		w.node(e.Query)
	case *Cast:
		w.exprs(e.Expr)
	case *Collate:
		w.exprs(e.Expr)
	case *Case:
		w.exprs(e.Operand)
		for _, when := range e.Whens {
			w.exprs(when.Cond, when.Result)
		}
		w.exprs(e.Else)
	case *FuncCall:
		w.exprs(e.Args...)
		w.orderBy(e.OrderBy)
		w.exprs(e.Filter)
		w.window(e.Over)
	case *KeywordCall:
		w.exprs(e.Args...)
	case *Row:
		w.exprs(e.Fields...)
	case *Array:
		w.exprs(e.Elements...)
	case *Subscript:
		w.exprs(e.Expr)
		for _, index := range e.Indexes {
			w.exprs(index.Lower, index.Upper)
		}
	case *FieldSelect:
		w.exprs(e.Expr)
	case *GroupingSet:
		w.exprs(e.Items...)
	}
}

func (w walker) node(n Node) {
	if e, ok := n.(Expr); ok {
		w.exprs(e)
		return
	}
	if n == nil || w.deep == nil || !w.deep(n) {
		return
	}
	switch n := n.(type) {
	case *Query:
		w.with(n.With)
		w.node(n.Body)
		w.orderBy(n.OrderBy)
		w.exprs(n.Limit, n.Offset)
		if n.AsOf != nil {
			w.exprs(n.AsOf.Time)
		}
	case *Select:
		w.exprs(n.DistinctOn...)
		w.targets(n.Targets)
		w.tables(n.From...)
		w.exprs(n.Where)
		w.exprs(n.GroupBy...)
		w.exprs(n.Having)
		for _, window := range n.Windows {
			w.window(window)
		}
	case *Values:
		for _, row := range n.Rows {
			w.exprs(row...)
		}
	case *SetOp:
		w.node(n.Left)
		w.node(n.Right)
	case *DerivedTable:
		w.node(n.Query)
	case *FunctionTable:
		for _, f := range n.Functions {
			w.exprs(f.Call)
		}
	case *Join:
		w.tables(n.Left, n.Right)
		w.exprs(n.On)
	case *Insert:
		w.insert(n)
	case *Update:
		w.with(n.With)
		w.node(&n.Table)
		w.assignments(n.Set)
		w.tables(n.From...)
		w.exprs(n.Where)
		w.targets(n.Returning)
	case *Delete:
		w.with(n.With)
		w.node(&n.Table)
		w.tables(n.Using...)
		w.exprs(n.Where)
		w.targets(n.Returning)
	}
}

func (w walker) insert(n *Insert) {
	w.with(n.With)
	w.node(&n.Table)
	if n.Query != nil {
		w.node(n.Query)
	}
	if c := n.OnConflict; c != nil {
		for _, key := range c.Keys {
			w.exprs(key.Expr)
		}
		w.exprs(c.KeysWhere)
		w.assignments(c.Set)
		w.exprs(c.Where)
	}
	w.targets(n.Returning)
}

func (w walker) with(with *With) {
	if with == nil {
		return
	}
	for _, cte := range with.CTEs {
		w.node(cte.Body)
	}
}

func (w walker) window(window *Window) {
	if window == nil {
		return
	}
	w.exprs(window.PartitionBy...)
	w.orderBy(window.OrderBy)
	if f := window.Frame; f != nil {
		w.exprs(f.Start.Offset, f.End.Offset)
	}
}

func (w walker) tables(list ...TableExpr) {
	for _, table := range list {
		w.node(table)
	}
}

func (w walker) orderBy(list []OrderItem) {
	for _, item := range list {
		w.exprs(item.Expr)
	}
}

func (w walker) targets(list []Target) {
	for _, target := range list {
		w.exprs(target.Expr)
	}
}

func (w walker) assignments(list []Assignment) {
	for _, a := range list {
		for _, column := range a.Columns {
			for _, index := range column.Indexes {
				w.exprs(index.Lower, index.Upper)
			}
		}
		w.exprs(a.Value)
	}
}
