package numbers

import (
	"math/big"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/numeric"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

type number = numeric.Number

func numericFuncs() []*expr.Func {
	n := Numeric
	return spelt(
		binary("+", n, n, n, number.Add),
		binary("-", n, n, n, number.Sub),
		binary("*", n, n, n, number.Mul),
		binary("/", n, n, n, number.Div),
		binary("mod", n, n, n, number.Mod),
		binary("div", n, n, n, number.DivTrunc),
		binary("power", n, n, n, number.Pow),
		binary("log", n, n, n, number.Log),
		total(binary("gcd", n, n, n, number.GCD)),
		binary("lcm", n, n, n, number.LCM),
		binary("round", n, expr.Int4, n, func(x number, scale int64) (number, error) { return x.Round(int(scale)) }),
		binary("trunc", n, expr.Int4, n, func(x number, scale int64) (number, error) { return x.Trunc(int(scale)) }),
		totalUnary("+", n, n, identity),
		totalUnary("-", n, n, number.Neg),
		totalUnary("abs", n, n, number.Abs),
		totalUnary("sign", n, n, numericSign),
		totalUnary("trim_scale", n, n, number.Trim),
		totalUnary("scale", n, expr.Value.As(repr.Int4), scaleOf),
		totalUnary("min_scale", n, expr.Value.As(repr.Int4), func(x number) repr.Datum { return scaleOf(x.Trim()) }),
		unary("round", n, n, func(x number) (number, error) { return x.Round(0) }),
		total(unary("trunc", n, n, func(x number) (number, error) { return x.Trunc(0) })),
		unary("ceil", n, n, number.Ceil),
		unary("floor", n, n, number.Floor),
		unary("sqrt", n, n, number.Sqrt),
		unary("exp", n, n, number.Exp),
		unary("ln", n, n, number.Ln),
		unary("log10", n, n, numeric.FromInt(10).Log),
		unary("factorial", expr.Int8, n, factorial),
	)
}

func numericSign(x number) number {
	if x.IsNaN() {
		return x
	}
	return numeric.FromInt(int64(x.Sign()))
}

func scaleOf(x number) repr.Datum {
	if !x.IsFinite() {
		return repr.Null
	}
	return repr.IntDatum(int64(x.Scale()))
}

// firstOverflowingFactorial is the least n whose factorial no numeric holds.
const firstOverflowingFactorial = 32178

func factorial(n int64) (number, error) {
	if n < 0 {
		return number{}, sqlerr.New(sqlerr.NumericValueOutOfRange, "factorial of a negative number is undefined")
	}
	return numeric.FromBig(new(big.Int).MulRange(1, min(n, firstOverflowingFactorial)), 0)
}
