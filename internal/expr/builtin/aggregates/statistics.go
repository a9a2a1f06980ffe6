package aggregates

import (
	"cmp"
	"math"
	"math/big"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin/numbers"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/numeric"
)

// A dispersion is a variance, or its root.
type dispersion struct {
	name, doc string
	// lost is the degrees of freedom lost: 1 for a sample, 0 for a population.
	lost int64
	root bool
}

var dispersions = []dispersion{
	{"var_pop", "The variance of a population.", 0, false},
	{"var_samp", "The variance of a sample.", 1, false},
	{"variance", "The same as var_samp.", 1, false},
	{"stddev_pop", "The standard deviation of a population.", 0, true},
	{"stddev_samp", "The standard deviation of a sample.", 1, true},
	{"stddev", "The same as stddev_samp.", 1, true},
}

// A fit is the sums from which a line is fitted to n pairs: those of x and y,
// and those of the products of their deviations from the means.
type fit struct{ n, x, y, xx, yy, xy float64 }

// Each regression reports false where it is not defined.
var regressions = []struct {
	name, doc string
	compute   func(f fit) (float64, bool)
}{
	{"covar_pop", "The covariance of a population.", func(f fit) (float64, bool) { return f.xy / f.n, true }},
	{"covar_samp", "The covariance of a sample.", func(f fit) (float64, bool) { return f.xy / (f.n - 1), f.n > 1 }},
	{"corr", "The correlation coefficient.", func(f fit) (float64, bool) { return f.xy / math.Sqrt(f.xx*f.yy), f.xx != 0 && f.yy != 0 }},
	{"regr_avgx", "The mean of x, the second argument.", func(f fit) (float64, bool) { return f.x / f.n, true }},
	{"regr_avgy", "The mean of y, the first argument.", func(f fit) (float64, bool) { return f.y / f.n, true }},
	{"regr_sxx", "The sum of the squared deviations of x.", func(f fit) (float64, bool) { return f.xx, true }},
	{"regr_syy", "The sum of the squared deviations of y.", func(f fit) (float64, bool) { return f.yy, true }},
	{"regr_sxy", "The sum of the products of the deviations of x and y.", func(f fit) (float64, bool) { return f.xy, true }},
	{"regr_slope", "The slope of the least-squares line.", func(f fit) (float64, bool) { return f.xy / f.xx, f.xx != 0 }},
	{"regr_intercept", "The least-squares line's y where x is zero.", func(f fit) (float64, bool) {
		return (f.y - f.x*f.xy/f.xx) / f.n, f.xx != 0
	}},
	{"regr_r2", "The square of the correlation coefficient.", func(f fit) (float64, bool) {
		if f.yy == 0 {
			return 1, f.xx != 0
		}
		return f.xy * f.xy / (f.xx * f.yy), f.xx != 0
	}},
}

func statistics() []*expr.Func {
	var funcs []*expr.Func
	for _, d := range dispersions {
		for _, t := range []*repr.Type{repr.Int2, repr.Int4, repr.Int8, repr.Numeric} {
			funcs = append(funcs, declare(d.name, d.doc, accumulated(newSquares, d.ofNumerics), repr.Numeric, t))
		}
		for _, t := range []*repr.Type{repr.Float4, repr.Float8} {
			funcs = append(funcs, declare(d.name, d.doc, accumulated(newSquares, d.ofFloats), repr.Float8, t))
		}
	}
	for _, r := range regressions {
		how := accumulated(newPairs, func(p *pairs, group int32, out *repr.Vector) error {
			f, err := p.fit(group)
			value, defined := r.compute(f)
			if err == nil && (f.n <= 0 || !defined) {
				return null(out)
			}
			return appendFloat(out, value, err)
		})
		funcs = append(funcs, declare(r.name, r.doc, how, repr.Float8, repr.Float8, repr.Float8))
	}
	return funcs
}

// squares is the state of a dispersion.
type squares struct {
	states
	x  *total
	xx *comoment
}

func newSquares(site *expr.Site) *squares {
	x := newTotal(site, 0)
	xx := newComoment(x, x)
	return &squares{states{x, xx}, x, xx}
}

func (d dispersion) ofNumerics(s *squares, group int32, out *repr.Vector) error {
	c := s.x.tallies.census(group)
	if c.rows <= d.lost {
		return null(out)
	}
	if c.special != 0 {
		return appendNumeric(out, numeric.NaN(), nil)
	}
	coefficient, exponent := s.xx.spread(group, c.rows)
	if coefficient.Sign() <= 0 {
		return appendNumeric(out, numeric.FromInt(0), nil)
	}
	spread, spreadErr := decimal(coefficient, exponent, 2*c.scale)
	divisor, divisorErr := numeric.FromInt(c.rows).Mul(numeric.FromInt(c.rows - d.lost))
	result, err := spread.Div(divisor)
	if err = cmp.Or(spreadErr, divisorErr, err); err == nil && d.root {
		result, err = result.SqrtAt(result.Scale())
	}
	return appendNumeric(out, result, err)
}

func (d dispersion) ofFloats(s *squares, group int32, out *repr.Vector) error {
	rows := s.x.tallies.census(group).rows
	if rows <= d.lost {
		return null(out)
	}
	deviations, err := s.xx.deviations(group)
	result := deviations / float64(rows-d.lost)
	if d.root {
		result = math.Sqrt(result)
	}
	return appendFloat(out, result, err)
}

// deviations is Σ(a − mean a)(b − mean b) over some floats, rounded once.
func (c *comoment) deviations(group int32) (float64, error) {
	a, b := c.a.tallies.census(group), c.b.tallies.census(group)
	if a.special != 0 || b.special != 0 {
		return math.NaN(), nil
	}
	coefficient, exponent := c.spread(group, a.rows)
	quotient := new(big.Float).SetPrec(53).Quo(new(big.Float).SetInt(coefficient), new(big.Float).SetInt64(a.rows))
	result, _ := quotient.SetMantExp(quotient, int(exponent)).Float64()
	if math.IsInf(result, 0) {
		return 0, numbers.ErrOverflow
	}
	return result, nil
}

// pairs is the state of a regression, whose arguments are y and then x.
type pairs struct {
	states
	x, y       *total
	xx, yy, xy *comoment
}

func newPairs(site *expr.Site) *pairs {
	y, x := newTotal(site, 0), newTotal(site, 1)
	xx, yy, xy := newComoment(x, x), newComoment(y, y), newComoment(x, y)
	return &pairs{states{x, y, xx, yy, xy}, x, y, xx, yy, xy}
}

func (p *pairs) fit(group int32) (f fit, err error) {
	x, y := p.x.tallies.census(group), p.y.tallies.census(group)
	if x.rows <= 0 {
		return fit{}, nil
	}
	keep := func(value float64, failure error) float64 {
		err = cmp.Or(err, failure)
		return value
	}
	f = fit{
		n: float64(x.rows), x: keep(p.x.float(group, x, 64)), y: keep(p.y.float(group, y, 64)),
		xx: keep(p.xx.deviations(group)), yy: keep(p.yy.deviations(group)), xy: keep(p.xy.deviations(group)),
	}
	return f, err
}
