package text

import (
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// enumFuncs read only their argument's type. They are Stable because a type can gain labels.
func enumFuncs() []*expr.Func {
	enum := repr.AnyEnum
	funcs := []*expr.Func{
		declare("enum_first", enum, enumEnd(0), enum).Described("The first value of the argument's enum type."),
		declare("enum_last", enum, enumEnd(1), enum).Described("The last value of the argument's enum type."),
		declare("enum_range", repr.AnyArray, enumRange, enum).Described("The values of the argument's enum type, in order."),
		declare("enum_range", repr.AnyArray, enumRange, enum, enum).Described("The values from one to another. NULL is no bound."),
	}
	for _, f := range funcs {
		expr.TakingNulls(f).Is(expr.Stable)
	}
	return funcs
}

// enumEnd is the first label for 0, and the last for 1.
func enumEnd(end int) func(*expr.Site) body {
	return func(site *expr.Site) body {
		labels := site.Result.Enum.Labels
		return func(_ row, out *repr.Vector) error {
			if len(labels) == 0 {
				return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "enum %s contains no values", site.Result)
			}
			out.AppendWord(labels[end*(len(labels)-1)].Rank)
			return nil
		}
	}
}

func enumRange(site *expr.Site) body {
	var ranks repr.Vector
	return func(r row, out *repr.Vector) error {
		ranks.Words = ranks.Words[:0]
		for _, label := range site.Args[0].Enum.Labels {
			rank := int(label.Rank)
			if len(r.cols) == 1 || (r.null(0) || rank >= r.int(0)) && (r.null(1) || rank <= r.int(1)) {
				ranks.AppendWord(label.Rank)
			}
		}
		return out.AppendArray(&ranks)
	}
}
