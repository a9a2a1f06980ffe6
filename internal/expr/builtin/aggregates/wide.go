package aggregates

import (
	"encoding/binary"
	"math/big"
	"math/bits"

	"github.com/mzlite/mzlite/internal/expr/builtin/numbers"
)

// A wide is a signed integer of 128 bits.
type wide struct {
	lo uint64
	hi int64
}

func widen(x int64) wide { return wide{uint64(x), x >> 63} }

func product(x, y int64) wide {
	hi, lo := numbers.MultiplyWide(x, y)
	return wide{lo, hi}
}

// word is the value, if it fits 64 bits.
func (w wide) word() (int64, bool) { return int64(w.lo), w.hi == int64(w.lo)>>63 }

// plus wraps around when it reports false.
func (w wide) plus(o wide) (wide, bool) {
	lo, carry := bits.Add64(w.lo, o.lo, 0)
	hi := w.hi + o.hi + int64(carry)
	return wide{lo, hi}, (hi^w.hi)&(hi^o.hi) >= 0
}

func (w wide) times(x int64) (wide, bool) {
	// w is signed(lo) + carried×2^64, and the two parts multiply separately.
	low := product(int64(w.lo), x)
	carried := w.hi - int64(w.lo)>>63
	high, ok := product(carried, x).plus(widen(low.hi))
	hi, fits := high.word()
	return wide{low.lo, hi}, ok && fits && carried >= w.hi
}

// into sets z to the value, and returns it.
func (w wide) into(z *big.Int) *big.Int {
	hi, lo, negative := uint64(w.hi), w.lo, w.hi < 0
	if negative {
		var borrow uint64
		lo, borrow = bits.Sub64(0, lo, 0)
		hi = -hi - borrow
	}
	var magnitude [16]byte
	binary.BigEndian.PutUint64(magnitude[:], hi)
	binary.BigEndian.PutUint64(magnitude[8:], lo)
	if z.SetBytes(magnitude[:]); negative {
		z.Neg(z)
	}
	return z
}
