package builtin_test

import (
	"testing"
	"time"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/repr"
)

type clock struct {
	expr.Session
	now time.Time
}

func (c clock) TransactionStart() time.Time { return c.now }

func TestLiteralThatReadsTheClockIsReadWhenRun(t *testing.T) {
	e, err := builtin.Coerce(literal("tomorrow"), repr.Date, expr.Implicit, &repr.Style{Zone: time.UTC, Now: time.Unix(0, 0)})
	if err != nil || expr.VolatilityOf(e) != expr.Stable {
		t.Fatalf("got %#v, %v", e, err)
	}
	d, err := expr.Scalar(e, &expr.Env{Style: repr.DefaultStyle, Session: clock{now: time.Date(2024, 2, 28, 9, 0, 0, 0, time.UTC)}})
	expect(t, outcome(&expr.Const{Value: d, T: repr.Date}, err), "2024-02-29::date")
}
