package aggregates

import (
	"math/big"
	"unsafe"

	"github.com/mzlite/mzlite/internal/repr/numeric"
)

// A radix is the base of a sum's exponents: two for floats, ten for the rest.
type radix struct {
	// powers are those that fit a word.
	powers []int64
	// raise multiplies z by the nth power, in place.
	raise func(z *big.Int, n int32)
}

var (
	binaryRadix  = &radix{wordPowers(2, 62), func(z *big.Int, n int32) { z.Lsh(z, uint(n)) }}
	decimalRadix = &radix{wordPowers(10, 18), func(z *big.Int, n int32) {
		if n > 0 {
			z.Mul(z, numeric.Pow10(int(n)))
		}
	}}
)

func wordPowers(base int64, greatest int) []int64 {
	powers := []int64{1}
	for i := range greatest {
		powers = append(powers, base*powers[i])
	}
	return powers
}

// raiseWide multiplies w by the nth power, if the product fits.
func (r *radix) raiseWide(w wide, n int32) (wide, bool) {
	ok := true
	for ok && n > 0 {
		step := min(n, int32(len(r.powers)-1))
		w, ok = w.times(r.powers[step])
		n -= step
	}
	return w, ok
}

// exactSums holds a sum for each group, as coefficient × radix^exponent. The
// exponent depends on a group's history, but the value does not.
type exactSums struct {
	radix *radix
	cells []sumCell
	// large holds the coefficients that outgrew their cells, and free its gaps.
	large     []*big.Int
	free      []int32
	largeSize int
	// term and factor are scratch space.
	term, factor big.Int
}

type sumCell struct {
	coefficient wide
	exponent    int32
	// large is zero, or one more than the index of the real coefficient.
	large int32
}

func (s *exactSums) grow(n int) { s.cells = grown(s.cells, n) }

func (s *exactSums) footprint() int {
	return footprint(s.cells) + footprint(s.large) + footprint(s.free) + s.largeSize
}

// add adds coefficient × radix^exponent to a group, diff times.
func (s *exactSums) add(group int32, coefficient wide, exponent int32, diff int64) {
	cell := &s.cells[group]
	term, ok := coefficient, cell.large == 0
	if ok && diff != 1 {
		term, ok = term.times(diff)
	}
	sum, least := cell.coefficient, min(exponent, cell.exponent)
	switch {
	case !ok || exponent == cell.exponent:
	case term == wide{}:
		return
	case sum == wide{}:
		least = exponent
	case exponent > least:
		term, ok = s.radix.raiseWide(term, exponent-least)
	default:
		sum, ok = s.radix.raiseWide(sum, cell.exponent-least)
	}
	if sum, fits := sum.plus(term); ok && fits {
		cell.coefficient, cell.exponent = sum, least
		return
	}
	s.addLarge(group, coefficient.into(&s.term), exponent, diff)
}

// addLarge is add for a coefficient of any size.
func (s *exactSums) addLarge(group int32, coefficient *big.Int, exponent int32, diff int64) {
	cell := &s.cells[group]
	if cell.large == 0 {
		s.spill(cell)
	}
	sum, term, least := s.large[cell.large-1], s.term.Set(coefficient), min(exponent, cell.exponent)
	s.largeSize -= bigSize(sum)
	if diff != 1 {
		term.Mul(term, s.factor.SetInt64(diff))
	}
	s.radix.raise(term, exponent-least)
	s.radix.raise(sum, cell.exponent-least)
	cell.exponent = least
	if !sum.Add(sum, term).IsInt64() {
		s.largeSize += bigSize(sum)
		return
	}
	s.large[cell.large-1], s.free = nil, append(s.free, cell.large)
	cell.coefficient, cell.large = widen(sum.Int64()), 0
}

func (s *exactSums) spill(cell *sumCell) {
	if last := len(s.free) - 1; last >= 0 {
		cell.large, s.free = s.free[last], s.free[:last]
	} else {
		s.large = append(s.large, nil)
		cell.large = int32(len(s.large))
	}
	sum := cell.coefficient.into(new(big.Int))
	s.large[cell.large-1] = sum
	s.largeSize += bigSize(sum)
}

func bigSize(z *big.Int) int { return int(unsafe.Sizeof(*z)) + footprint(z.Bits()) }

// value is a group's sum. The caller may change the coefficient.
func (s *exactSums) value(group int32) (coefficient *big.Int, exponent int32) {
	cell := &s.cells[group]
	if cell.large != 0 {
		return new(big.Int).Set(s.large[cell.large-1]), cell.exponent
	}
	return cell.coefficient.into(new(big.Int)), cell.exponent
}

// word is a group's sum, if its coefficient fits 64 bits.
func (s *exactSums) word(group int32) (coefficient int64, exponent int32, ok bool) {
	cell := &s.cells[group]
	coefficient, ok = cell.coefficient.word()
	return coefficient, cell.exponent, ok && cell.large == 0
}
