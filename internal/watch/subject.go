package watch

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/sql/ast"
	"github.com/mzlite/mzlite/internal/sql/parser"
)

// subject is what is watched. A subscription has no order, so ORDER BY is the client's to apply.
type subject struct {
	subscribe string
	orderBy   []ast.OrderItem
	targets   []ast.Target
}

func parseSubject(text string) (subject, error) {
	const options = " WITH (PROGRESS)"
	if name, err := parser.ParseName(text); err == nil {
		return subject{subscribe: "SUBSCRIBE " + pgx.Identifier(name.Parts()).Sanitize() + options}, nil
	}
	query, err := parser.ParseQuery(text)
	if err != nil {
		return subject{}, err
	}
	s := subject{subscribe: "SUBSCRIBE (" + query.SQL() + ")" + options, orderBy: query.OrderBy}
	if body, ok := query.Body.(*ast.Select); ok {
		s.targets = body.Targets
	}
	return s, nil
}

type sortKey struct {
	column int
	order  repr.Order
}

// sortKeys is ORDER BY up to its first key that is no output column, and then every column.
func (s subject) sortKeys(names []string) (keys []sortKey) {
	for _, item := range s.orderBy {
		column := s.columnOf(item.Expr, names)
		if column < 0 || column >= len(names) {
			break
		}
		nullsFirst := item.Nulls == ast.NullsFirst || item.Nulls == ast.NullsDefault && item.Desc
		keys = append(keys, sortKey{column, repr.Order{Descending: item.Desc, NullsFirst: nullsFirst}})
	}
	for column := range names {
		keys = append(keys, sortKey{column: column})
	}
	return keys
}

// columnOf finds an output column by its number, name or expression, or returns -1.
func (s subject) columnOf(key ast.Expr, names []string) int {
	switch key := key.(type) {
	case *ast.Literal:
		if number, err := strconv.Atoi(key.Value); err == nil {
			return number - 1
		}
	case *ast.ColumnRef:
		if len(key.Parts) == 1 && slices.Contains(names, key.Parts[0]) {
			return slices.Index(names, key.Parts[0])
		}
	}
	isStar := func(target ast.Target) bool {
		column, ok := target.Expr.(*ast.ColumnRef)
		return ok && column.Star
	}
	// Only the server knows how wide a star is, so count from an end that has none.
	for i, target := range s.targets {
		switch {
		case !sameSyntax(reflect.ValueOf(target.Expr), reflect.ValueOf(key)):
		case !slices.ContainsFunc(s.targets[:i+1], isStar):
			return i
		case !slices.ContainsFunc(s.targets[i:], isStar):
			return len(names) - len(s.targets) + i
		}
	}
	return -1
}

// sameSyntax reports whether two trees differ only in where they were written.
func sameSyntax(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	switch a.Kind() {
	case reflect.Pointer, reflect.Interface:
		return sameSyntax(a.Elem(), b.Elem())
	case reflect.Struct:
		return sameParts(a, b, a.NumField(), reflect.Value.Field)
	case reflect.Slice:
		return a.Len() == b.Len() && sameParts(a, b, a.Len(), reflect.Value.Index)
	default:
		return a.Type() == reflect.TypeFor[ast.Pos]() || a.Equal(b)
	}
}

func sameParts(a, b reflect.Value, parts int, part func(reflect.Value, int) reflect.Value) bool {
	for i := range parts {
		if !sameSyntax(part(a, i), part(b, i)) {
			return false
		}
	}
	return true
}
