package precise

import "math"

// Go's constants are exact, so each second part is what the first leaves out.
var (
	ln2  = pair{0x1.62e42fefa39efp-1, math.Ln2 - 0x1.62e42fefa39efp-1}
	ln10 = pair{0x1.26bb1bbb55516p+1, math.Ln10 - 0x1.26bb1bbb55516p+1}
)

var (
	expSeries = inverseFactorials(1, 1, 12)
	logSeries = func() (coefficients polynomial) {
		for n := 1.0; n < 36; n += 2 {
			coefficients = append(coefficients, pair{hi: 2}.div(pair{hi: n}))
		}
		return coefficients
	}()
)

// maxExponent is past where e^x overflows, and e^-x becomes zero.
const maxExponent = 800

// exp gives e^x as mantissa × 2^n.
func exp(x pair) (mantissa pair, n int) {
	const halvings = 4
	if math.Abs(x.hi) > maxExponent {
		x = pair{hi: math.Copysign(maxExponent, x.hi)}
	}
	doublings := math.RoundToEven(x.hi / math.Ln2)
	rest := x.sub(ln2.mul(pair{hi: doublings})).mul(pair{hi: 1.0 / (1 << halvings)})
	excess := expSeries.at(rest).mul(rest)
	for range halvings {
		excess = excess.mul(excess.add(pair{hi: 2}))
	}
	return excess.add(one), int(doublings)
}

func roundedExp(x pair) float64 {
	mantissa, n := exp(x)
	return math.Ldexp(mantissa.hi, n)
}

// log takes x to within √2 of 1, where it is 2·atanh((x-1)/(x+1)).
func log(x pair) pair {
	fraction, n := math.Frexp(x.hi)
	if fraction < math.Sqrt2/2 {
		n--
	}
	x = x.scale(-n)
	ratio := x.sub(one).div(x.add(one))
	return logSeries.at(ratio.mul(ratio)).mul(ratio).add(ln2.mul(pair{hi: float64(n)}))
}

// Exp is e^x.
func Exp(x float64) float64 {
	if !ordinary(x) {
		return math.Exp(x)
	}
	return roundedExp(pair{hi: x})
}

// Log is the natural logarithm.
func Log(x float64) float64 {
	if !ordinary(x) || x < 0 {
		return math.Log(x)
	}
	return log(pair{hi: x}).hi
}

// Log10 is the logarithm to base 10.
func Log10(x float64) float64 {
	if !ordinary(x) || x < 0 {
		return math.Log(x)
	}
	return log(pair{hi: x}).div(ln10).hi
}

// Pow is x^y.
func Pow(x, y float64) float64 {
	switch {
	case y == 2:
		return x * x
	case !ordinary(x) || !ordinary(y) || math.Abs(y) > huge*huge || x < 0 && y != math.Trunc(y):
		return math.Pow(x, y)
	}
	power := roundedExp(log(pair{hi: math.Abs(x)}).mul(pair{hi: y}))
	if x < 0 && math.Mod(y, 2) != 0 {
		return -power
	}
	return power
}

// Cbrt is the cube root.
func Cbrt(x float64) float64 {
	if !ordinary(x) {
		return x
	}
	return math.Copysign(roundedExp(log(pair{hi: math.Abs(x)}).div(pair{hi: 3})), x)
}

// hyperbolic gives the sine and cosine of |x|, each to be multiplied by 2^n.
func hyperbolic(x float64) (sine, cosine pair, n int) {
	mantissa, n := exp(pair{hi: math.Abs(x)})
	inverse := one.div(mantissa).scale(-2 * n)
	return mantissa.sub(inverse), mantissa.add(inverse), n - 1
}

// nearZero is where an odd function's cubic term is less than half a bit.
func nearZero(x float64) bool { return math.Abs(x) < 0x1p-27 }

// Sinh is the hyperbolic sine.
func Sinh(x float64) float64 {
	if !ordinary(x) || nearZero(x) {
		return x
	}
	sine, _, n := hyperbolic(x)
	return math.Copysign(math.Ldexp(sine.hi, n), x)
}

// Cosh is the hyperbolic cosine.
func Cosh(x float64) float64 {
	if !ordinary(x) {
		return math.Cosh(x)
	}
	_, cosine, n := hyperbolic(x)
	return math.Ldexp(cosine.hi, n)
}

// Tanh is the hyperbolic tangent.
func Tanh(x float64) float64 {
	if !ordinary(x) || nearZero(x) {
		return math.Tanh(x)
	}
	sine, cosine, _ := hyperbolic(x)
	return math.Copysign(sine.div(cosine).hi, x)
}

// inverseHyperbolic is log(x + √(x² + offset)).
func inverseHyperbolic(x, offset float64) float64 {
	if x > huge {
		return log(pair{hi: x}).add(ln2).hi
	}
	return log(exactProduct(x, x).add(pair{hi: offset}).sqrt().add(pair{hi: x})).hi
}

// Asinh is the inverse hyperbolic sine.
func Asinh(x float64) float64 {
	if !ordinary(x) || nearZero(x) {
		return x
	}
	return math.Copysign(inverseHyperbolic(math.Abs(x), 1), x)
}

// Acosh is the inverse hyperbolic cosine.
func Acosh(x float64) float64 {
	if !ordinary(x) || x < 1 {
		return math.Acosh(x)
	}
	return inverseHyperbolic(x, -1)
}

// Atanh is the inverse hyperbolic tangent.
func Atanh(x float64) float64 {
	switch {
	case nearZero(x):
		return x
	case !ordinary(x) || math.Abs(x) >= 1:
		return math.Atanh(x)
	}
	return log(exactSum(1, x).div(exactSum(1, -x))).hi / 2
}
