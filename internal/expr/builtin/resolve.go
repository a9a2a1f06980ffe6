package builtin

import (
	"slices"
	"strings"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// Invocation is a call as it was written.
type Invocation struct {
	Syntax expr.Syntax
	Name   string
	Args   []expr.Expr
	// Names is nil, or has each argument's name, empty for a positional one.
	Names []string
	// Variadic is set if the last argument is marked VARIADIC.
	Variadic bool
	// Style is how quoted literals are read. Nil is the default style.
	Style *repr.Style
	// More are users' functions of this name. A built-in one hides any that has
	// its argument types.
	More []*expr.Func
}

// Resolve is Invocation.Resolve for positional arguments, with quoted literals
// read in the default style. Callers that have a session's style use that.
func Resolve(syntax expr.Syntax, name string, args []expr.Expr, more ...*expr.Func) (*expr.Call, error) {
	return (&Invocation{Syntax: syntax, Name: name, Args: args, More: more}).Resolve()
}

// Resolve chooses the overload as PostgreSQL would. The call has its arguments
// coerced, in their declared order with defaults filled in, and a concrete type.
func (in *Invocation) Resolve() (*expr.Call, error) {
	if err := in.checkNames(); err != nil {
		return nil, err
	}
	types := expr.Types(in.Args)
	overloads := Named(in.Syntax, in.Name)
	if f := in.exact(overloads, types); f != nil {
		return in.call(candidate{f: f, params: f.Args}, types)
	}
	candidates := make([]candidate, 0, 8)
	for _, funcs := range [][]*expr.Func{overloads, in.More} {
		for _, f := range funcs {
			if c, ok := in.layOut(f); ok && c.accepts(types) {
				candidates = addCandidate(candidates, c)
			}
		}
	}
	if candidates = choose(candidates, types); len(candidates) != 1 {
		return nil, in.unresolved(types, len(candidates) > 1)
	}
	return in.call(candidates[0], types)
}

func (in *Invocation) named() bool {
	return slices.ContainsFunc(in.Names, func(name string) bool { return name != "" })
}

func (in *Invocation) checkNames() error {
	for i, name := range in.Names {
		switch {
		case name == "" && i > 0 && in.Names[i-1] != "":
			return sqlerr.New(sqlerr.SyntaxError, "positional argument cannot follow named argument")
		case name != "" && slices.Contains(in.Names[:i], name):
			return sqlerr.New(sqlerr.SyntaxError, `argument name "%s" used more than once`, name)
		}
	}
	return nil
}

// exact finds the overload that needs no coercion. One unknown operand of an
// infix operator counts as being of the other's type.
func (in *Invocation) exact(overloads []*expr.Func, types []*repr.Type) *expr.Func {
	if in.Variadic || in.named() {
		return nil
	}
	if in.Syntax == expr.Operator && len(types) == 2 {
		if unknown(types[0]) {
			types = []*repr.Type{types[1], types[1]}
		} else if unknown(types[1]) {
			types = []*repr.Type{types[0], types[0]}
		}
	}
	for _, f := range overloads {
		if !f.Variadic && slices.EqualFunc(f.Args, types, (*repr.Type).Same) {
			return f
		}
	}
	return nil
}

// layOut matches the written arguments to f's by number and name.
func (in *Invocation) layOut(f *expr.Func) (candidate, bool) {
	c := candidate{f: f, params: f.Args}
	written, last := len(in.Args), len(f.Args)-1
	switch {
	case f.Variadic && in.Variadic:
		c.params = append(slices.Clone(f.Args[:last]), arrayParam(f.Args[last]))
	case f.Variadic && in.named():
		return c, false
	case f.Variadic && written > len(f.Args):
		c.params = append(slices.Clone(f.Args), slices.Repeat(f.Args[last:], written-len(f.Args))...)
	}
	required := len(f.Args) - len(f.Defaults)
	if written > len(c.params) || written < required {
		return c, false
	}
	declared := c.params
	if c.params = declared[:written]; !in.named() {
		return c, true
	}
	c.params = nil
	for slot, name := range in.Names {
		if name != "" {
			slot = slices.Index(f.ArgNames, name)
		}
		if slot < 0 || slices.Contains(c.slots, slot) {
			return c, false
		}
		if slot < len(f.Args)-len(f.Defaults) {
			required--
		}
		c.slots, c.params = append(c.slots, slot), append(c.params, declared[slot])
	}
	return c, required == 0
}

// arrayParam is the type of the array that stands for a variadic parameter.
func arrayParam(t *repr.Type) *repr.Type {
	switch {
	case t.Kind == repr.KindAny:
		return t
	case t.Kind == repr.KindAnyCompatible:
		return repr.AnyCompatibleArray
	case t.Polymorphic():
		return repr.AnyArray
	}
	return repr.ArrayOf(t)
}

// addCandidate keeps one of the overloads that a call cannot tell apart: the
// first, unless it is variadic.
func addCandidate(candidates []candidate, c candidate) []candidate {
	for i, earlier := range candidates {
		if slices.EqualFunc(earlier.params, c.params, (*repr.Type).Same) {
			if earlier.f.Variadic && !c.f.Variadic {
				candidates[i] = c
			}
			return candidates
		}
	}
	return append(candidates, c)
}

func (in *Invocation) call(c candidate, types []*repr.Type) (*expr.Call, error) {
	f := c.f
	b, _ := bind(c.params, types)
	args := make([]expr.Expr, max(len(f.Args), len(in.Args)))
	for i, arg := range in.Args {
		slot := i
		if c.slots != nil {
			slot = c.slots[i]
		}
		to, err := target(c, i, b, types)
		if err != nil {
			return nil, err
		}
		if args[slot], err = convert(arg, to, expr.Implicit, in.Style); err != nil {
			return nil, err
		}
	}
	for i, value := range f.Defaults {
		if slot := len(f.Args) - len(f.Defaults) + i; args[slot] == nil {
			t, err := b.concrete(f.Args[slot])
			if err != nil {
				return nil, err
			}
			args[slot] = &expr.Const{Value: value, T: t}
		}
	}
	result, err := b.result(f)
	if err != nil {
		return nil, err
	}
	call := &expr.Call{Func: f, Args: args, T: result}
	if f.Variadic && in.Variadic {
		return spread(call)
	}
	return call, nil
}

// target is the type to which a written argument is coerced.
func target(c candidate, i int, b binding, types []*repr.Type) (*repr.Type, error) {
	param := c.params[i]
	switch {
	case param.Kind == repr.KindAny && unknown(types[i]):
		return repr.Text, nil
	case param.Kind == repr.KindAny:
		return types[i], nil
	case !c.f.Compares || param.Kind != repr.KindRecord && param.Kind != repr.KindAnyArray:
		return b.concrete(param)
	}
	// Both sides of a comparison must have the same keys.
	t, err := CommonType("comparison", types)
	if err == nil && !t.Comparable() {
		err = sqlerr.New(sqlerr.UndefinedFunction, "could not identify a comparison function for type %s", innermost(t))
	}
	return t, err
}

func (in *Invocation) unresolved(types []*repr.Type, ambiguous bool) error {
	args := make([]string, len(types))
	for i, t := range types {
		if args[i] = t.String(); in.Names != nil && in.Names[i] != "" {
			args[i] = in.Names[i] + " => " + args[i]
		}
	}
	if in.Syntax != expr.Operator {
		call := in.Name + "(" + strings.Join(args, ", ") + ")"
		if ambiguous {
			return sqlerr.New(sqlerr.AmbiguousFunction, "function %s is not unique", call).
				WithHint("Could not choose a best candidate function. You might need to add explicit type casts.")
		}
		return sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", call).
			WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
	}
	call := strings.Join(slices.Insert(args, len(args)-1, in.Name), " ")
	if ambiguous {
		return sqlerr.New(sqlerr.AmbiguousFunction, "operator is not unique: %s", call).
			WithHint("Could not choose a best candidate operator. You might need to add explicit type casts.")
	}
	err := sqlerr.New(sqlerr.UndefinedFunction, "operator does not exist: %s", call)
	if len(types) == 1 {
		return err.WithHint("No operator matches the given name and argument type. You might need to add an explicit type cast.")
	}
	return err.WithHint("No operator matches the given name and argument types. You might need to add explicit type casts.")
}
