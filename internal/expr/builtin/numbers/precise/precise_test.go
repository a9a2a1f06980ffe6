package precise

import (
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
)

var unary = map[string]func(float64) float64{
	"exp": Exp, "log": Log, "log10": Log10, "cbrt": Cbrt,
	"sin": Sin, "cos": Cos, "tan": Tan, "asin": Asin, "acos": Acos, "atan": Atan,
	"sinh": Sinh, "cosh": Cosh, "tanh": Tanh, "asinh": Asinh, "acosh": Acosh, "atanh": Atanh,
}

var binary = map[string]func(a, b float64) float64{"power": Pow, "atan2": Atan2}

// Each line of the file is a function, its arguments, and the float nearest to
// what mpmath gives at 400 bits.
func TestResultsAreTheNearestFloats(t *testing.T) {
	data, err := os.ReadFile("testdata/nearest.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		fields := strings.Fields(line)
		values := make([]float64, len(fields)-1)
		for i := range values {
			if values[i], err = strconv.ParseFloat(fields[i+1], 64); err != nil {
				t.Fatal(err)
			}
		}
		var got float64
		if len(values) == 2 {
			got = unary[fields[0]](values[0])
		} else {
			got = binary[fields[0]](values[0], values[1])
		}
		if got != values[len(values)-1] {
			t.Errorf("%v: got %v", fields, got)
		}
	}
}

func TestNaNStaysNaN(t *testing.T) {
	for name, f := range unary {
		if got := f(math.NaN()); !math.IsNaN(got) {
			t.Errorf("%s(NaN) = %v", name, got)
		}
	}
}
