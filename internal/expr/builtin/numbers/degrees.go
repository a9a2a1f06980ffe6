package numbers

import (
	"math"

	"github.com/mzlite/mzlite/internal/expr/builtin/numbers/precise"
)

// As in PostgreSQL, each function of degrees is scaled by its own value at
// 30, 45 or 60 degrees, so that those angles come out exact.
var (
	sin30     = precise.Sin(30 * radiansPerDegree)
	versine60 = 1 - precise.Cos(60*radiansPerDegree)
	radians30 = precise.Asin(0.5)
	radians45 = precise.Atan(1)
	radians60 = precise.Acos(0.5)
)

// acuteSine takes 0 to 90 degrees.
func acuteSine(x float64) float64 {
	if x <= 30 {
		return precise.Sin(x*radiansPerDegree) / sin30 / 2
	}
	return 1 - (1-precise.Cos((90-x)*radiansPerDegree))/versine60/2
}

func acuteCosine(x float64) float64 {
	if x <= 60 {
		return 1 - (1-precise.Cos(x*radiansPerDegree))/versine60/2
	}
	return acuteSine(90 - x)
}

// sincosd reflects an angle into the first quadrant.
func sincosd(x float64) (sin, cos float64) {
	sinSign, cosSign := 1.0, 1.0
	if x = math.Mod(x, 360); x < 0 {
		x, sinSign = -x, -1
	}
	if x > 180 {
		x, sinSign = 360-x, -sinSign
	}
	if x > 90 {
		x, cosSign = 180-x, -1
	}
	return sinSign * acuteSine(x), cosSign * acuteCosine(x)
}

func sind(x float64) float64 {
	sin, _ := sincosd(x)
	return sin
}

func cosd(x float64) float64 {
	_, cos := sincosd(x)
	return cos
}

func tand(x float64) float64 {
	sin, cos := sincosd(x)
	return unsignedZero(sin / cos)
}

func cotd(x float64) float64 {
	sin, cos := sincosd(x)
	return unsignedZero(cos / sin)
}

func unsignedZero(x float64) float64 {
	if x == 0 {
		return 0
	}
	return x
}

func asind(x float64) float64 {
	if size := math.Abs(x); size > 0.5 {
		return math.Copysign(90-acosd(size), x)
	}
	return float64(precise.Asin(x) / radians30 * 30)
}

func acosd(x float64) float64 {
	if x > 0.5 {
		return float64(precise.Acos(x) / radians60 * 60)
	}
	return 90 - asind(x)
}

func atan2d(y, x float64) float64 { return precise.Atan2(y, x) / radians45 * 45 }
