package numeric

import (
	"math"
	"strconv"
)

// Int64 rounds to the nearest integer. It reports false if that does not fit,
// or the number is not finite.
func (n Number) Int64() (int64, bool) {
	n = n.rescale(0, nearest)
	if n.big != nil {
		return n.big.Int64(), n.big.IsInt64()
	}
	return n.small, n.class == finite
}

// Float is the nearest float of 32 or 64 bits. A number beyond that range
// gives an infinity, and one too near zero gives zero.
func (n Number) Float(bitSize int) float64 {
	// Both operands are exact floats, so the quotient is rounded only once.
	if bitSize == 64 && n.isSmall() && magnitude(n.small) < 1<<53 && n.scale <= wordDigits {
		return float64(n.small) / float64(wordPowers[n.scale])
	}
	f, _ := strconv.ParseFloat(string(n.AppendText(make([]byte, 0, 32))), bitSize)
	return f
}

// FromFloat converts a float of 32 or 64 bits as PostgreSQL's cast does: to
// the 6 or 15 digits that such a float always holds.
func FromFloat(f float64, bitSize int) Number {
	switch {
	case math.IsNaN(f):
		return NaN()
	case math.IsInf(f, 0):
		return Inf(int(math.Copysign(1, f)))
	}
	digits := 15
	if bitSize == 32 {
		digits = 6
	}
	// Every float is within the limits.
	n, _ := Parse(strconv.AppendFloat(make([]byte, 0, 32), f, 'e', digits-1, 64))
	return n.Trim()
}
