package numeric

import (
	"encoding/hex"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func unary(f func(Number) (Number, error)) func(a, _ Number) (Number, error) {
	return func(a, _ Number) (Number, error) { return f(a) }
}

func withInt(f func(Number, int) (Number, error)) func(a, b Number) (Number, error) {
	return func(a, b Number) (Number, error) { return f(a, int(b.small)) }
}

var operations = map[string]func(a, b Number) (Number, error){
	"+": Number.Add, "-": Number.Sub, "*": Number.Mul, "/": Number.Div, "%": Number.Mod,
	"div": Number.DivTrunc, "gcd": Number.GCD, "lcm": Number.LCM, "power": Number.Pow, "log": Number.Log,
	"sqrt": unary(Number.Sqrt), "exp": unary(Number.Exp), "ln": unary(Number.Ln),
	"floor": unary(Number.Floor), "ceil": unary(Number.Ceil),
	"round": withInt(Number.Round), "trunc": withInt(Number.Trunc),
	"fit":        withInt(func(n Number, typmod int) (Number, error) { return n.Fit(int32(typmod)) }),
	"parse":      unary(func(n Number) (Number, error) { return n, nil }),
	"trim_scale": unary(func(n Number) (Number, error) { return n.Trim(), nil }),
	"via_float8": unary(func(n Number) (Number, error) { return FromFloat(n.Float(64), 64), nil }),
}

func compute(name string, operands []string) (string, error) {
	var args [2]Number
	for i, operand := range operands {
		var err error
		if args[i], err = Parse([]byte(operand)); err != nil {
			return "", err
		}
	}
	switch name {
	case "send":
		return hex.EncodeToString(args[0].AppendWire(nil)), nil
	case "compare":
		return strconv.Itoa(Compare(args[0], args[1])), nil
	}
	result, err := operations[name](args[0], args[1])
	return result.String(), err
}

// Each line of the file is an operation, its operands and PostgreSQL 15's answer.
func TestAnswersOfPostgres(t *testing.T) {
	data, err := os.ReadFile("testdata/postgres.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		last := len(fields) - 1
		got, err := compute(fields[0], fields[1:last])
		if err != nil {
			got = "ERROR " + string(sqlerr.From(err).Code)
		}
		if got != fields[last] {
			t.Errorf("%q = %s, want %s", fields[:last], got, fields[last])
		}
	}
}
