package aggregates

import (
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
)

func windows() []*expr.Func {
	window := func(name string, kind expr.WindowFunc, doc string, result *repr.Type, args ...*repr.Type) *expr.Func {
		return &expr.Func{Name: name, Doc: doc, Args: args, Result: result, Window: kind, TakesNulls: true}
	}
	neighbor := func(name string, kind expr.WindowFunc, doc string) []*expr.Func {
		return []*expr.Func{
			window(name, kind, doc, repr.AnyElement, repr.AnyElement),
			window(name, kind, doc, repr.AnyElement, repr.AnyElement, repr.Int4),
			window(name, kind, doc, repr.AnyCompatible, repr.AnyCompatible, repr.Int4, repr.AnyCompatible),
		}
	}
	value := repr.AnyElement
	funcs := []*expr.Func{
		window("row_number", expr.RowNumber, "The row's number in its partition, from 1.", repr.Int8),
		window("rank", expr.Rank, "The number of the first row that ties with this one.", repr.Int8),
		window("dense_rank", expr.DenseRank, "The row's rank, without gaps after ties.", repr.Int8),
		window("percent_rank", expr.PercentRank, "The share of the partition's other rows that sort before this one.", repr.Float8),
		window("cume_dist", expr.CumeDist, "The share of the partition's rows that do not sort after this one.", repr.Float8),
		window("ntile", expr.Ntile, "Which of n nearly equal parts of the partition the row falls in.", repr.Int4, repr.Int4),
		window("first_value", expr.FirstValue, "The value at the frame's first row.", value, value),
		window("last_value", expr.LastValue, "The value at the frame's last row.", value, value),
		window("nth_value", expr.NthValue, "The value at the frame's nth row.", value, value, repr.Int4),
	}
	funcs = append(funcs, neighbor("lag", expr.Lag, "The value some rows earlier in the partition, or else a default.")...)
	return append(funcs, neighbor("lead", expr.Lead, "The value some rows later in the partition, or else a default.")...)
}
