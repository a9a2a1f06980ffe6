package binder

import (
	"slices"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin/datetime"
	"github.com/mzlite/mzlite/internal/repr"
)

func isReadTime(e expr.Expr) bool {
	call, ok := e.(*expr.Call)
	return ok && call.Func.Name == "mz_now" && len(call.Args) == 0
}

// withInstants makes a bare mz_now() a timestamptz where it is compared with a date or a timestamp.
func withInstants(operator string, args []expr.Expr) []expr.Expr {
	at := slices.IndexFunc(args, isReadTime)
	if at < 0 || len(args) != 2 || !slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, operator) {
		return args
	}
	switch args[1-at].Type().Kind {
	case repr.KindDate, repr.KindTimestamp, repr.KindTimestampTz:
		args = slices.Clone(args)
		args[at] = datetime.FromMillis(args[at])
	}
	return args
}

// Function is the function that a mention calls, which for a keyword such as CURRENT_DATE has another name.
func (m Mention) Function() string {
	if meaning, ok := valueFunctions[m.Name]; ok {
		return meaning.function
	}
	return m.Name
}
