package numeric

import "math/big"

// guardBits absorbs what a computation loses: at most 32 bits to repeated
// squaring or roots, and a few to rounding and to the estimate of its size.
const guardBits = 112

// precisionFor is the bits with which to compute some decimal digits.
func precisionFor(digits int) uint { return uint(max(digits, 0)*10/3 + guardBits) }

// approximate is a finite number as a binary float.
func (n Number) approximate(precision uint) *big.Float {
	f := new(big.Float).SetPrec(precision).SetInt(n.Coefficient())
	return f.Quo(f, new(big.Float).SetInt(Pow10(int(n.scale))))
}

func fromApproximation(f *big.Float, scale int) Number {
	shifted := new(big.Float).Mul(f, new(big.Float).SetInt(Pow10(scale+1)))
	coefficient, _ := shifted.Int(nil)
	return fromBig(coefficient, scale+1).rescale(scale, nearest)
}

// negligible reports whether a series may stop at this term.
func negligible(term, sum *big.Float) bool {
	return term.Sign() == 0 || term.MantExp(nil) < sum.MantExp(nil)-int(sum.Prec())
}

// exp halves x until Taylor's series converges quickly, and squares the sum as often.
func exp(x *big.Float) *big.Float {
	halvings := max(x.MantExp(nil)+8, 0)
	x = new(big.Float).SetMantExp(x, -halvings)
	sum, term, divisor := one.approximate(x.Prec()), one.approximate(x.Prec()), new(big.Float)
	for i := int64(1); !negligible(term, sum); i++ {
		sum.Add(sum, term.Quo(term.Mul(term, x), divisor.SetInt64(i)))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

func (n Number) nearOne() bool { return Compare(n, New(9, 1)) >= 0 && Compare(n, New(11, 1)) <= 0 }

// ln is the logarithm of a positive finite number, as 2·atanh((x-1)/(x+1)) for
// a root x of it that lies near 1.
func (n Number) ln(precision uint) *big.Float {
	// Subtracting in decimal keeps the digits of a number that is very near 1.
	excess, roots := n.add(one.Neg()).approximate(precision), 0
	for x := n.approximate(precision); excess.Sign() != 0 && excess.MantExp(nil) > -4; roots++ {
		excess.Sub(x.Sqrt(x), big.NewFloat(1))
	}
	power := new(big.Float).Quo(excess, new(big.Float).Add(excess, big.NewFloat(2)))
	square, sum, term := new(big.Float).Mul(power, power), new(big.Float).Set(power), new(big.Float).Set(power)
	divisor := new(big.Float)
	for i := int64(3); !negligible(term, sum); i += 2 {
		sum.Add(sum, term.Quo(power.Mul(power, square), divisor.SetInt64(i)))
	}
	return sum.SetMantExp(sum, roots+1)
}
