package builtin

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// spread turns a call whose last argument is a VARIADIC array into one that
// passes each row's elements as arguments. A NULL array makes the result NULL.
func spread(call *expr.Call) (*expr.Call, error) {
	base, last := call.Func, len(call.Args)-1
	switch {
	case call.Args[last].Type().Kind != repr.KindArray:
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "VARIADIC argument must be an array")
	case base.Eval == nil:
		return nil, sqlerr.Unsupported("VARIADIC in a call of " + base.Name)
	}
	f := *base
	f.Args = append(slices.Clone(base.Args[:last]), arrayParam(base.Args[last]))
	f.Variadic, f.Total = false, false
	f.Eval = func(site *expr.Site) expr.Kernel { return spreadKernel(base, site) }
	return &expr.Call{Func: derive(derivation{name: "spread", base: base}, &f), Args: call.Args, T: call.T}, nil
}

func spreadKernel(base *expr.Func, site *expr.Site) expr.Kernel {
	last := len(site.Args) - 1
	return expr.EachRow(func(args []repr.Vector, i int, out *repr.Vector) error {
		if args[last].IsNull(i) {
			out.AppendNull()
			return nil
		}
		call := &expr.Call{Func: base, T: site.Result}
		for c, t := range site.Args[:last] {
			call.Args = append(call.Args, &expr.Const{Value: args[c].Datum(i), T: t})
		}
		for _, element := range repr.ReadArray(args[last].Bytes(i)).Elements.All() {
			call.Args = append(call.Args, &expr.Const{Value: element, T: site.Args[last].Elem})
		}
		value, err := expr.Scalar(call, site.Env)
		if err == nil {
			out.Append(value)
		}
		return err
	})
}
