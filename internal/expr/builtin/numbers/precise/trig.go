package precise

import (
	"math"
	"math/big"
	"sync"
)

var (
	sineSeries   = inverseFactorials(1, 2, 12)
	cosineSeries = inverseFactorials(0, 2, 12)
)

// reductionBits is enough of π to reduce the greatest float.
const reductionBits = 1280

// halfPi is 8·atan(1/5) − 2·atan(1/239), after Machin.
var halfPi = sync.OnceValue(func() *big.Float {
	sum := new(big.Float).SetPrec(reductionBits)
	for _, part := range []struct{ factor, inverse float64 }{{8, 5}, {-2, 239}} {
		power := new(big.Float).SetPrec(reductionBits).Quo(big.NewFloat(part.factor), big.NewFloat(part.inverse))
		for n := 1.0; power.MantExp(nil) > -reductionBits; n += 2 {
			sum.Add(sum, new(big.Float).Quo(power, big.NewFloat(n)))
			power.Quo(power, big.NewFloat(-part.inverse*part.inverse))
		}
	}
	return sum
})

var halfPiParts = sync.OnceValue(func() [3]float64 { return split(halfPi()) })

func split(f *big.Float) (parts [3]float64) {
	for i := range parts {
		parts[i], _ = f.Float64()
		f = new(big.Float).Sub(f, big.NewFloat(parts[i]))
	}
	return parts
}

// reduce gives x as a number of right angles, modulo 4, and the rest.
func reduce(x float64) (quadrant int64, rest pair) {
	if math.Abs(x) > 0x1p30 {
		exact := big.NewFloat(x)
		quotient := new(big.Float).Quo(exact, halfPi())
		turns, _ := quotient.Add(quotient, big.NewFloat(math.Copysign(0.5, x))).Int(nil)
		parts := split(quotient.Sub(exact, quotient.Mul(quotient.SetInt(turns), halfPi())))
		return turns.And(turns, big.NewInt(3)).Int64(), pair{parts[0], parts[1]}
	}
	turns, rest := math.RoundToEven(x*(2/math.Pi)), pair{hi: x}
	for _, part := range halfPiParts() {
		rest = rest.sub(exactProduct(turns, part))
	}
	return int64(turns) & 3, rest
}

// sine is that of some right angles and a rest.
func sine(quadrant int64, rest pair) (value pair) {
	if square := rest.mul(rest).neg(); quadrant&1 == 0 {
		value = sineSeries.at(square).mul(rest)
	} else {
		value = cosineSeries.at(square)
	}
	if quadrant&2 != 0 {
		return value.neg()
	}
	return value
}

// Sin is the sine.
func Sin(x float64) float64 {
	if !ordinary(x) {
		return math.Sin(x)
	}
	return sine(reduce(x)).hi
}

// Cos is the cosine.
func Cos(x float64) float64 {
	if !ordinary(x) {
		return math.Cos(x)
	}
	quadrant, rest := reduce(x)
	return sine(quadrant+1, rest).hi
}

// Tan is the tangent.
func Tan(x float64) float64 {
	if !ordinary(x) {
		return math.Tan(x)
	}
	quadrant, rest := reduce(x)
	return sine(quadrant, rest).div(sine(quadrant+1, rest)).hi
}

// angle improves package math's by the tangent of what it misses.
func angle(y, x pair) float64 {
	guess := math.Atan2(y.hi, x.hi)
	quadrant, rest := reduce(guess)
	sin, cos := sine(quadrant, rest), sine(quadrant+1, rest)
	return guess + y.mul(cos).sub(x.mul(sin)).hi/x.mul(cos).add(y.mul(sin)).hi
}

// Atan2 is the angle of the point (x, y).
func Atan2(y, x float64) float64 {
	if !ordinary(x) || !ordinary(y) || math.Abs(y/x) < tiny {
		return math.Copysign(math.Atan2(y, x), y)
	}
	_, n := math.Frexp(max(math.Abs(x), math.Abs(y)))
	return angle(pair{hi: y}.scale(-n), pair{hi: x}.scale(-n))
}

// Atan is the inverse tangent.
func Atan(x float64) float64 { return Atan2(x, 1) }

// otherSide is √(1 − x²).
func otherSide(x float64) pair { return exactSum(1, x).mul(exactSum(1, -x)).sqrt() }

// Asin is the inverse sine.
func Asin(x float64) float64 {
	if !ordinary(x) || math.Abs(x) >= 1 {
		return math.Asin(x)
	}
	return angle(pair{hi: x}, otherSide(x))
}

// Acos is the inverse cosine.
func Acos(x float64) float64 {
	if !ordinary(x) || math.Abs(x) >= 1 {
		return math.Acos(x)
	}
	return angle(otherSide(x), pair{hi: x})
}
