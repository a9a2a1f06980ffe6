package builtin_test

import (
	"testing"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
)

func TestNoFunctionIsListedAsUnbuilt(t *testing.T) {
	if !builtin.Unbuilt("to_tsvector") || builtin.Unbuilt("to_ts") {
		t.Error("the list is not matched by whole names")
	}
	for _, f := range builtin.All() {
		if f.Syntax == expr.Function && builtin.Unbuilt(f.Name) {
			t.Errorf("%s is in the table: remove it from unbuilt.txt", signature(f))
		}
	}
}
