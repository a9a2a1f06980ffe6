package datetime_test

import (
	"testing"
	"time"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/expr/builtin"
	"github.com/mzlite/mzlite/internal/expr/builtin/calltest"
	"github.com/mzlite/mzlite/internal/repr"
	"github.com/mzlite/mzlite/internal/repr/datetime"
)

func TestAnswersOfPostgres(t *testing.T) { calltest.Run(t, "testdata/utc.txt", nil) }

func TestAnswersAcrossDaylightSaving(t *testing.T) {
	zone, err := datetime.LoadZone("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	// The calls run in the default style.
	repr.DefaultStyle.Zone = zone
	defer func() { repr.DefaultStyle.Zone = time.UTC }()
	calltest.Run(t, "testdata/new_york.txt", nil)
}

type stoppedClock struct{ expr.Session }

func (stoppedClock) TransactionStart() time.Time { return time.Date(2024, 3, 1, 2, 0, 0, 0, time.UTC) }
func (stoppedClock) StatementStart() time.Time   { return time.Date(2024, 3, 1, 2, 0, 7, 0, time.UTC) }

func TestTheClockIsTheSessions(t *testing.T) {
	env := &expr.Env{Style: &repr.Style{Zone: datetime.OffsetZone(-5 * 3600)}, Session: stoppedClock{}}
	birth := &expr.Const{T: repr.Timestamp, Value: repr.TimestampDatum(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))}
	for _, c := range []struct {
		name string
		args []expr.Expr
		want string
	}{
		{"now", nil, "2024-02-29 21:00:00-05"},
		{"transaction_timestamp", nil, "2024-02-29 21:00:00-05"},
		{"statement_timestamp", nil, "2024-02-29 21:00:07-05"},
		{"age", []expr.Expr{birth}, "24 years 1 mon 28 days"},
	} {
		call, err := builtin.Resolve(expr.Function, c.name, c.args)
		if err != nil {
			t.Fatal(err)
		}
		value, err := expr.Scalar(call, env)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(call.T.AppendText(nil, value, env.Style)); got != c.want || call.Func.Volatility != expr.Stable {
			t.Errorf("%s gives %s with volatility %d, want %s", c.name, got, call.Func.Volatility, c.want)
		}
	}
}
