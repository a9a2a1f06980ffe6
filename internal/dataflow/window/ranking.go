package window

import (
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// ranking is a function of where a row and its peers stand in the partition.
type ranking struct {
	part *partition
	kind expr.WindowFunc
	args []int
}

func (*ranking) begin() {}

func (r *ranking) reach(position int64) span {
	if r.kind == expr.RowNumber || r.kind == expr.Rank || r.kind == expr.DenseRank {
		return span{0, position + 1}
	}
	return r.part.all()
}

func (r *ranking) value(position int64, _ int32, out *expr.Output) error {
	switch p := r.part; r.kind {
	case expr.RowNumber:
		out.AppendWord(position + 1)
	case expr.Rank:
		out.AppendWord(p.peers(position).lo + 1)
	case expr.DenseRank:
		out.AppendWord(p.peerOrdinal(position) + 1)
	case expr.PercentRank:
		out.AppendFloat(float64(p.peers(position).lo) / float64(max(p.length-1, 1)))
	case expr.CumeDist:
		out.AppendFloat(float64(p.peers(position).hi) / float64(p.length))
	default:
		r.tile(position, out)
	}
	return nil
}

var errTiles = sqlerr.New(sqlerr.InvalidArgumentForNtile, "argument of ntile must be greater than zero")

// tile is ntile. The partition's first row says how many tiles there are.
func (r *ranking) tile(position int64, out *expr.Output) {
	p := r.part
	tiles := p.datum(r.args[0], p.opening.At(0))
	switch {
	case tiles.Null:
		out.AppendNull()
	case tiles.Word <= 0:
		out.Fail(errTiles)
	default:
		// The first tiles take one of the spare rows each.
		size, spare := p.length/tiles.Word, p.length%tiles.Word
		if position < spare*(size+1) {
			out.AppendWord(position/(size+1) + 1)
		} else {
			out.AppendWord((position-spare)/size + 1)
		}
	}
}
