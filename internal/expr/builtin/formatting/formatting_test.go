package formatting_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/builtin/calltest"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func TestAnswersOfPostgres(t *testing.T) { calltest.Run(t, "testdata/calls.txt", nil) }

func call(t *testing.T, name string, typ *repr.Type, value repr.Datum, template string) (repr.Datum, error) {
	t.Helper()
	args := []expr.Expr{&expr.Const{T: typ, Value: value}, &expr.Const{T: repr.Text, Value: repr.TextDatum(template)}}
	resolved, err := builtin.Resolve(expr.Function, name, args)
	if err != nil {
		t.Fatal(err)
	}
	return expr.Scalar(resolved, &expr.Env{Style: repr.DefaultStyle})
}

func TestTimestampsComeBackFromTheirText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		stamp := repr.IntDatum(random.Int64N(2e17) - 5e16)
		for _, template := range []string{
			"YYYY-MM-DD HH24:MI:SS.US BC", "FMDay, DDth FMMonth Y,YYY HH:MI:SS.FF6 a.m.", "IYYY-IW-ID SSSS US", "J HH24MISSUS", "YYYYDDD SSSSS.US",
		} {
			text, err := call(t, "to_char", repr.TimestampTz, stamp, template)
			if err != nil {
				t.Fatal(err)
			}
			if back, err := call(t, "to_timestamp", repr.Text, text, template); err != nil || !back.Identical(stamp) {
				t.Fatalf("%s by %s is %d, want %d: %v", text.Bytes, template, back.Word, stamp.Word, err)
			}
		}
	}
}

func TestGarbledTemplatesGiveTextOrTheUsersError(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	garble := func(pieces string) (text string) {
		choices := strings.Split(pieces, "|")
		for range random.IntN(7) {
			text += choices[random.IntN(len(choices))]
		}
		return text
	}
	const (
		timePieces   = `Y,YYY|YY|IYYY|IW|ID|IDDD|DDD|W|WW|J|CC|BC|RM|Mon|Dy|HH|AM|SSSS|MS|FF2|TZH|TZM|Q|FM|FX|TM|th| |-|"|\|é`
		numberPieces = `9|99|0|.|,|S|MI|PL|SG|PR|RN|TH|V|EEEE|FM|L|"|\|é`
		textPieces   = `0|1|12|2147483647|-|+| |,|.|<|Jan|XI|pm|é`
	)
	for range 3000 {
		for _, c := range []struct {
			name            string
			typ             *repr.Type
			value, template string
		}{
			{"to_timestamp", repr.Text, garble(textPieces), timePieces},
			{"to_date", repr.Text, garble(textPieces), timePieces},
			{"to_number", repr.Text, garble(textPieces), numberPieces},
			{"to_char", repr.Interval, fmt.Sprintf("%d months %d us", int32(random.Uint32()), random.Int64()), timePieces},
			{"to_char", repr.Numeric, []string{"0", "-0.5", "99.99", "NaN", "-Infinity"}[random.IntN(5)], numberPieces},
			{"to_char", repr.Float8, []string{"-0", "1e-9", "1e300", "NaN", "Infinity"}[random.IntN(5)], numberPieces},
		} {
			value, err := c.typ.Parse(c.value, repr.DefaultStyle)
			if err != nil {
				t.Fatal(err)
			}
			template := garble(c.template)
			result, err := call(t, c.name, c.typ, value, template)
			if err != nil && strings.HasPrefix(string(sqlerr.From(err).Code), "XX") || c.name == "to_char" && !utf8.Valid(result.Bytes) {
				t.Fatalf("%s(%q, %q) gives %q, %v", c.name, c.value, template, result.Bytes, err)
			}
		}
	}
}
