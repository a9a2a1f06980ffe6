package ddl

import (
	"slices"
	"strings"

	"github.com/mzlite/mzlite/internal/catalog"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
	"github.com/mzlite/mzlite/internal/sql/ast"
	"github.com/mzlite/mzlite/internal/sql/binder"
)

// createFunction does not store the declared volatility: callers inline the
// body, and so see what it really calls.
func (e *editor) createFunction(s *ast.CreateFunction) error {
	item, err := e.newItem(catalog.KindFunction, s.Name, false)
	if err != nil {
		return err
	}
	function := &catalog.Function{Strict: s.Strict}
	if function.Args, err = e.functionArgs(s.Params); err != nil {
		return err
	}
	if function.Result, err = e.plainType(s.Returns); err != nil {
		return err
	}
	defined, err := binder.DefineFunction(&e.Bind, s, function.Args, function.Result)
	if err != nil {
		return err
	}
	if e.usesTemporary(defined) && !item.Temporary {
		return sqlerr.New(sqlerr.FeatureNotSupported, "a function must not use temporary objects")
	}
	function.Body = defined.Definition
	item.Function, item.Uses = function, withEnums(defined.Named, append(repr.TypesOf(function.Args), function.Result)...)
	switch old := e.namesakes(item); {
	case len(old) == 0:
		e.put(item)
		return nil
	case !s.OrReplace:
		return duplicateFunction(item)
	case !old[0].Function.Result.Same(function.Result):
		return sqlerr.New(sqlerr.InvalidFunctionDefinition, "cannot change return type of existing function").WithHint("Drop the function first.")
	case !slices.EqualFunc(old[0].Function.Args, function.Args, func(was, now repr.Field) bool { return was.Name == "" || was.Name == now.Name }):
		return sqlerr.New(sqlerr.InvalidFunctionDefinition, "cannot change name of input parameter").WithHint("Drop the function first.")
	default:
		return e.replace(old[0], item)
	}
}

func (e *editor) functionArgs(params []ast.FunctionParam) ([]repr.Field, error) {
	var args []repr.Field
	for _, param := range params {
		if param.Default != nil {
			return nil, sqlerr.Unsupported("a default for a function's argument").At(param.Default.Position())
		}
		if param.Name != "" && slices.ContainsFunc(args, func(arg repr.Field) bool { return arg.Name == param.Name }) {
			return nil, sqlerr.New(sqlerr.InvalidFunctionDefinition, `parameter name "%s" used more than once`, param.Name)
		}
		t, err := e.plainType(param.Type)
		if err != nil {
			return nil, err
		}
		args = append(args, repr.Field{Name: strings.Clone(param.Name), Type: t})
	}
	return args, nil
}

// plainType leaves out the modifier, which a function's signature never has.
func (e *editor) plainType(name *ast.TypeName) (*repr.Type, error) {
	t, err := binder.Type(&e.Bind, name)
	if err != nil {
		return nil, err
	}
	return t.WithTypmod(-1), nil
}

// namesakes is the function, if any, that has an item's schema, name and arguments.
func (e *editor) namesakes(item *catalog.Item) []*catalog.Item {
	return taking(e.catalog().Named(catalog.Functions, item.Schema, item.Name), repr.TypesOf(item.Function.Args))
}

func duplicateFunction(item *catalog.Item) error {
	return sqlerr.New(sqlerr.DuplicateFunction, `function "%s" already exists with same argument types`, item.Name)
}
