package repr

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// Each line of the file is a type, extra_float_digits, an input, and then
// PostgreSQL 15's error or its text and binary forms.
func TestNumbersReadAndPrintAsInPostgres(t *testing.T) {
	data, err := os.ReadFile("testdata/numbers.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		typ, style := TypeNamed(fields[0]), *DefaultStyle
		style.ExtraFloatDigits, _ = strconv.Atoi(fields[1])
		var got string
		if d, err := typ.Parse(fields[2], &style); err != nil {
			got = "ERROR " + string(sqlerr.From(err).Code)
		} else {
			wire, back := typ.AppendBinary(nil, d), NewVector(typ, 1)
			got = string(typ.AppendText(nil, d, &style)) + " " + hex.EncodeToString(wire)
			if err := typ.ParseBinary(&back, wire); err != nil || !back.Datum(0).Identical(d) {
				t.Errorf("%q does not come back from %x: %v", fields[:3], wire, err)
			}
		}
		if got != fields[3] {
			t.Errorf("%q gives %s, want %s", fields[:3], got, fields[3])
		}
	}
}

func TestNumbersOfTheWrongSizeAreRefused(t *testing.T) {
	for _, typ := range []*Type{Bool, Int2, Int4, Int8, OID, Float4, Float8} {
		for extra, want := range map[int16]sqlerr.Code{-1: sqlerr.ProtocolViolation, 1: sqlerr.InvalidBinaryRepresentation} {
			out := NewVector(typ, 1)
			if err := typ.ParseBinary(&out, make([]byte, typ.Size()+extra)); !sqlerr.Is(err, want) || out.Len() != 0 {
				t.Errorf("%s with %+d bytes: got %v and %d rows, want %s", typ, extra, err, out.Len(), want)
			}
		}
	}
}

func TestFloatKeysFollowSQL(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	values := []float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 5e-324, -5e-324}
	for range 100 {
		values = append(values, math.Float64frombits(r.Uint64()))
	}
	for _, x := range values {
		for _, y := range values {
			var want int
			switch {
			case x < y || math.IsNaN(y) && !math.IsNaN(x):
				want = -1
			case x > y || math.IsNaN(x) && !math.IsNaN(y):
				want = 1
			}
			a, b := FloatDatum(x), FloatDatum(y)
			byKey := bytes.Compare(Float8.AppendKey(nil, a, Order{}), Float8.AppendKey(nil, b, Order{}))
			if got := Float8.Compare(a, b); got != want || byKey != want {
				t.Fatalf("%v and %v compare as %d and by key as %d, want %d", x, y, got, byKey, want)
			}
		}
	}
}

func TestReadingNumbersAllocatesNothing(t *testing.T) {
	for typ, text := range map[*Type]string{Bool: "true", Int8: "-1234567", Float8: "1234.5e-3", Numeric: "19.99"} {
		out, input := NewVector(typ, 1), []byte(text)
		allocations := testing.AllocsPerRun(10, func() {
			out.Words, out.Data = out.Words[:0], out.Data[:0]
			if err := typ.ParseText(&out, input, DefaultStyle); err != nil {
				t.Error(err)
			}
		})
		if allocations != 0 {
			t.Errorf("%s: %v allocations", typ, allocations)
		}
	}
}
