package window

import (
	"github.com/mzlite/mzlite/internal/dataflow/arrange"
	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// shift is lag or lead.
type shift struct {
	part *partition
	// direction is -1 for lag.
	direction int64
	args      []int
	cursor    arrange.Cursor
	// behind and ahead are the least and the greatest distance of any row so far.
	behind, ahead int64
}

func newShift(part *partition, kind expr.WindowFunc, args []int) *shift {
	if kind == expr.Lag {
		return &shift{part: part, direction: -1, args: args}
	}
	return &shift{part: part, direction: +1, args: args}
}

func (s *shift) begin() { s.cursor = s.part.newCursor() }

func (s *shift) reach(position int64) span {
	return span{s.part.moved(position, s.behind), s.part.moved(position+1, s.ahead)}
}

func (s *shift) value(position int64, row int32, out *expr.Output) error {
	p, distance := s.part, s.direction
	if len(s.args) > 1 {
		offset := p.datum(s.args[1], row)
		if offset.Null {
			out.AppendNull()
			return nil
		}
		distance *= offset.Word
	}
	s.behind, s.ahead = min(s.behind, distance), max(s.ahead, distance)
	switch {
	case -position <= distance && distance < p.length-position:
		out.Append(p.datum(s.args[0], s.cursor.At(position+distance)))
	case len(s.args) > 2:
		out.Append(p.datum(s.args[2], row))
	default:
		out.AppendNull()
	}
	return nil
}

// pick is first_value, last_value or nth_value.
type pick struct {
	*frame
	kind   expr.WindowFunc
	args   []int
	cursor arrange.Cursor
}

func (k *pick) begin() { k.cursor = k.part.newCursor() }

var errNth = sqlerr.New(sqlerr.InvalidArgumentForNthValue, "argument of nth_value must be greater than zero")

func (k *pick) value(position int64, row int32, out *expr.Output) error {
	frame, skip := k.pieces(position), int64(0)
	switch k.kind {
	case expr.LastValue:
		skip = max(frame[0].length()+frame[1].length()+frame[2].length()-1, 0)
	case expr.NthValue:
		n := k.part.datum(k.args[1], row)
		if n.Null {
			out.AppendNull()
			return nil
		}
		if skip = n.Word - 1; skip < 0 {
			out.Fail(errNth)
			return nil
		}
	}
	for _, piece := range frame {
		if skip < piece.length() {
			out.Append(k.part.datum(k.args[0], k.cursor.At(piece.lo+skip)))
			return nil
		}
		skip -= piece.length()
	}
	out.AppendNull()
	return nil
}
