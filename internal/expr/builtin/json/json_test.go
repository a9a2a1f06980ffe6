package json_test

import (
	"strings"
	"testing"
	"time"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/builtin/calltest"
	"github.com/mzlite/mzlite/internal/expr/builtin/json"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/jsonb"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func TestCalls(t *testing.T) {
	calltest.Run(t, "testdata/calls.txt", calltest.Constructors{
		"subscript": func(args []expr.Expr) expr.Expr { return json.Subscript(args[0], args[1:]...) },
		"assign":    func(args []expr.Expr) expr.Expr { return json.Assign(args[0], args[1], args[2:]...) },
	})
}

func constant(t *testing.T, typ *repr.Type, text string) *expr.Const {
	t.Helper()
	value, err := typ.Parse(text, repr.DefaultStyle)
	if err != nil {
		t.Fatal(err)
	}
	return &expr.Const{Value: value, T: typ}
}

func call(t *testing.T, name string, args ...expr.Expr) expr.Expr {
	t.Helper()
	e, err := builtin.Resolve(expr.Function, name, args)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestResultsStayWithinTheLimits(t *testing.T) {
	deepest := strings.Repeat("[", jsonb.MaxDepth) + strings.Repeat("]", jsonb.MaxDepth)
	deep, empty := constant(t, repr.JSONB, deepest), constant(t, repr.JSONB, "[]")
	for i, c := range []struct {
		e    expr.Expr
		want sqlerr.Code
	}{
		{call(t, "jsonb_build_array", deep), sqlerr.StatementTooComplex},
		{call(t, "json_build_array", constant(t, repr.JSON, deepest)), sqlerr.StatementTooComplex},
		{call(t, "jsonb_insert", empty, constant(t, repr.ArrayOf(repr.Text), "{0}"), deep), sqlerr.StatementTooComplex},
		{json.Assign(empty, empty, constant(t, repr.Int4, "2000000000")), sqlerr.ProgramLimitExceeded},
	} {
		if _, err := expr.Scalar(c.e, &expr.Env{Style: repr.DefaultStyle}); !sqlerr.Is(err, c.want) {
			t.Errorf("case %d gives %v, want %s", i, err, c.want)
		}
	}
}

func TestTimestampsFollowTheZone(t *testing.T) {
	for offset, want := range map[int]string{
		-8 * 3600:     `"2020-01-01T04:00:00-08:00"`,
		5*3600 + 1800: `"2020-01-01T17:30:00+05:30"`,
	} {
		env := &expr.Env{Style: &repr.Style{Zone: time.FixedZone("", offset)}}
		got, err := expr.Scalar(call(t, "to_json", constant(t, repr.TimestampTz, "2020-01-01 12:00+00")), env)
		if err != nil || string(got.Bytes) != want {
			t.Errorf("got %s, %v, want %s", got.Bytes, err, want)
		}
	}
}

func TestAppendAsFillsColumnsWithoutAllocating(t *testing.T) {
	doc := jsonb.Value(constant(t, repr.JSONB, `{"n": 12, "s": "x", "j": "x", "null": null}`).Value.Bytes)
	for _, c := range []struct {
		key  string
		t    *repr.Type
		want repr.Datum
	}{
		{"n", repr.Int4, repr.IntDatum(12)},
		{"n", repr.Text, repr.TextDatum("12")},
		{"s", repr.Text, repr.TextDatum("x")},
		{"j", repr.JSONB, constant(t, repr.JSONB, `"x"`).Value},
		{"null", repr.JSONB, repr.Null},
		{"absent", repr.Int4, repr.Null},
	} {
		out, value := repr.NewVector(c.t, 200), doc.Field([]byte(c.key))
		allocations := testing.AllocsPerRun(100, func() {
			if err := json.AppendAs(&out, c.t, value, repr.DefaultStyle); err != nil {
				t.Fatal(err)
			}
		})
		if !out.Datum(100).Identical(c.want) || allocations > 0 {
			t.Errorf("%s as %s is %v, with %v allocations", c.key, c.t, out.Datum(100), allocations)
		}
	}
}
