package dataflow

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/plan"
	"github.com/mzlite/mzlite/internal/repr"
)

// A form is a word, or in parentheses a word and more forms. Tests write plans
// in forms, so that they choose the operators and not the optimizer.
type form struct {
	word string
	args []form
	list bool
}

func parseForm(text string) form {
	words := strings.Fields(strings.NewReplacer("(", " ( ", ")", " ) ").Replace(text))
	var next func() form
	next = func() form {
		f := form{word: words[0]}
		if words = words[1:]; f.word == "(" {
			f, words = form{word: words[0], list: true}, words[1:]
			for words[0] != ")" {
				f.args = append(f.args, next())
			}
			words = words[1:]
		}
		return f
	}
	return next()
}

// take removes the argument (word ...), and gives its arguments, which are not nil if it was there.
func (f *form) take(word string) []form {
	i := slices.IndexFunc(f.args, func(arg form) bool { return arg.list && arg.word == word })
	if i < 0 {
		return nil
	}
	taken := append([]form{}, f.args[i].args...)
	f.args = slices.Delete(slices.Clone(f.args), i, i+1)
	return taken
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// planner turns forms into plans. A column's name means its latest definition.
type planner struct {
	tables   tables
	columns  map[string]*expr.Column
	bindings map[string]*plan.Binding
	bound    map[string][]*expr.Column
}

func planOf(text string, in tables) plan.Node {
	p := planner{in, map[string]*expr.Column{}, map[string]*plan.Binding{}, map[string][]*expr.Column{}}
	return p.node(parseForm(text))
}

func (p planner) define(name string, t *repr.Type) *expr.Column {
	p.columns[name] = &expr.Column{Name: name, T: t}
	return p.columns[name]
}

// alike defines columns like some others, under the given names or their own.
func (p planner) alike(cols []*expr.Column, names ...form) []*expr.Column {
	defined := make([]*expr.Column, len(cols))
	for i, col := range cols {
		name := col.Name
		if names != nil && i < len(names) {
			name = names[i].word
		}
		defined[i] = p.define(name, col.T)
	}
	return defined
}

func each[T any](forms []form, convert func(form) T) []T {
	var converted []T
	for _, f := range forms {
		converted = append(converted, convert(f))
	}
	return converted
}

func (p planner) column(f form) *expr.Column { return p.columns[f.word] }

func (p planner) sortKey(f form) plan.SortKey {
	if f.list {
		return plan.SortKey{Column: p.column(f.args[0]), Order: repr.Order{Descending: true, NullsFirst: true}}
	}
	return plan.SortKey{Column: p.column(f)}
}

func (p planner) expr(f form) expr.Expr {
	n, err := strconv.ParseInt(f.word, 10, 64)
	switch {
	case err == nil && n == int64(int32(n)):
		return &expr.Const{Value: repr.IntDatum(n), T: repr.Int4}
	case err == nil:
		return &expr.Const{Value: repr.IntDatum(n), T: repr.Int8}
	case f.word == "clock":
		return plan.ClockMillis
	case !f.list:
		return p.column(f)
	case f.word == "bigint":
		return must(builtin.Coerce(p.expr(f.args[0]), repr.Int8, expr.Explicit, repr.DefaultStyle))
	case strings.ContainsAny(f.word, "+-*/%<=>|"):
		return must(builtin.Resolve(expr.Operator, f.word, each(f.args, p.expr)))
	}
	return must(builtin.Resolve(expr.Function, f.word, each(f.args, p.expr)))
}

func (p planner) rowCount(args []form) expr.Expr {
	if args == nil {
		return nil
	}
	return p.expr(form{word: "bigint", args: args, list: true})
}

func (p planner) node(f form) plan.Node {
	switch f.word {
	case "unit":
		return plan.Unit()
	case "get":
		t := p.tables[f.args[0].word]
		get := &plan.Get{Relation: &plan.Relation{Name: f.args[0].word}, Cols: p.alike(t.cols, f.args[1:]...)}
		for i := range t.cols {
			get.Positions = append(get.Positions, i)
		}
		return get
	case "temporal":
		return p.temporal(f)
	case "ref":
		return &plan.Ref{Binding: p.bindings[f.args[0].word], Cols: p.alike(p.bound[f.args[0].word], f.args[1:]...)}
	case "let", "recursive", "recursive-all":
		name, binding, value := f.args[0].word, &plan.Binding{}, p.node(f.args[1])
		p.bindings[name], p.bound[name] = binding, value.Columns()
		body := p.node(f.args[2])
		if f.word == "let" {
			return &plan.Let{Binding: binding, Value: value, Body: body}
		}
		return &plan.Recursive{Binding: binding, Base: value, Step: body, Cols: p.alike(value.Columns()), All: f.word != "recursive"}
	case "union":
		branches := each(f.args, p.node)
		return &plan.Union{Branches: branches, Cols: p.alike(branches[0].Columns())}
	case "intersect", "intersect-all", "except", "except-all":
		n := &plan.SetOp{Left: p.node(f.args[0]), Right: p.node(f.args[1]), All: strings.HasSuffix(f.word, "all")}
		if n.Cols = p.alike(n.Left.Columns()); strings.HasPrefix(f.word, "except") {
			n.Kind = plan.Except
		}
		return n
	case "inner", "left", "full", "semi", "anti":
		return p.join(f)
	}
	input := p.node(f.args[0])
	f.args = f.args[1:]
	return p.unary(f, input)
}

func (p planner) unary(f form, input plan.Node) plan.Node {
	keys, order := each(f.take("by"), p.column), each(f.take("order"), p.sortKey)
	switch f.word {
	case "filter":
		return &plan.Filter{Input: input, Conditions: each(f.args, p.expr)}
	case "project":
		n := &plan.Project{Input: input}
		for _, arg := range f.args {
			if arg.list {
				e := p.expr(arg.args[0])
				n.Cols, n.Exprs = append(n.Cols, p.define(arg.word, e.Type())), append(n.Exprs, e)
			} else {
				n.Cols, n.Exprs = append(n.Cols, p.column(arg)), append(n.Exprs, p.column(arg))
			}
		}
		return n
	case "flatmap":
		n := &plan.FlatMap{Input: input}
		if f.take("ordinality") != nil {
			n.Ordinality = p.define("ordinality", repr.Int8)
		}
		for _, arg := range f.args {
			call := p.expr(arg.args[0]).(*expr.Call)
			n.Calls = append(n.Calls, plan.TableCall{Func: call.Func, Args: call.Args, Cols: []*expr.Column{p.define(arg.word, call.T)}})
		}
		return n
	case "reduce":
		return &plan.Reduce{Input: input, Keys: keys, Identical: f.take("identical") != nil, Aggregates: each(f.args, p.aggregate)}
	case "topk":
		return &plan.TopK{Input: input, Keys: keys, Order: order, Limit: p.rowCount(f.take("limit")), Offset: p.rowCount(f.take("offset")), WithTies: f.take("ties") != nil}
	case "window":
		return &plan.Window{Input: input, Partition: keys, Order: order, Calls: each(f.args, p.windowCall)}
	}
	panic(fmt.Sprintf("unknown operator %q", f.word))
}

func (p planner) aggregate(f form) plan.Aggregate {
	a := plan.Aggregate{Distinct: f.take("distinct") != nil, Order: each(f.take("order"), p.sortKey)}
	if filter := f.take("filter"); filter != nil {
		a.Filter = p.column(filter[0])
	}
	call := p.expr(f).(*expr.Call)
	a.Func, a.Args, a.Out = call.Func, each(f.args, p.column), p.define(f.word, call.T)
	return a
}

// windowCall has the default frame, or with (rows n m), n preceding and m following.
func (p planner) windowCall(f form) plan.WindowCall {
	frame := plan.Frame{End: plan.Bound{Kind: plan.CurrentRow}}
	if rows := f.take("rows"); rows != nil {
		frame = plan.Frame{
			Unit:  plan.RowsFrame,
			Start: plan.Bound{Kind: plan.Preceding, Offset: p.rowCount(rows[:1])},
			End:   plan.Bound{Kind: plan.Following, Offset: p.rowCount(rows[1:])},
		}
	}
	a := p.aggregate(f)
	return plan.WindowCall{Func: a.Func, Args: a.Args, Filter: a.Filter, Frame: frame, Out: a.Out}
}

func (p planner) join(f form) plan.Node {
	n := &plan.Join{Kind: plan.JoinKind(slices.Index([]string{"inner", "left", "full", "semi", "anti"}, f.word))}
	n.Left, n.Right, n.On = p.node(f.args[0]), p.node(f.args[1]), each(f.take("on"), p.expr)
	indexed := f.take("index") != nil
	for _, key := range f.args[2:] {
		n.Keys = append(n.Keys, plan.JoinKey{
			Left: p.column(key.args[0]), Right: p.column(key.args[1]),
			NullsMatch: key.word != "=", Identical: key.word == "identical",
		})
	}
	if indexed {
		n.Index = &plan.Index{}
		for _, key := range n.Keys {
			n.Index.Positions = append(n.Index.Positions, positionOf(key.Right, n.Right.Columns()))
		}
	}
	return n
}
