package datetime

import (
	"time"

	"github.com/mzlite/mzlite/internal/expr"
	"github.com/mzlite/mzlite/internal/repr/datetime"
	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func clockFuncs() []*expr.Func {
	const transactionDoc = "When the transaction began. CURRENT_TIMESTAMP, CURRENT_DATE, LOCALTIMESTAMP and LOCALTIME are casts of it."
	return []*expr.Func{
		expr.Nullary("now", instants.Form, transactionStart).Is(expr.Stable).Described(transactionDoc),
		expr.Nullary("transaction_timestamp", instants.Form, transactionStart).Is(expr.Stable).Described("The same as now."),
		expr.Nullary("statement_timestamp", instants.Form, sessionTime(expr.Session.StatementStart)).Is(expr.Stable).
			Described("When the statement began."),
		expr.Nullary("clock_timestamp", instants.Form, func(*expr.Site) (timestamp, error) {
			return datetime.TimestampOf(time.Now()), nil
		}).Is(expr.Volatile).Described("The time now, which moves on during a statement."),
		expr.Nullary("timeofday", expr.Text, func(site *expr.Site) (string, error) {
			return time.Now().In(instants.zone(site)).Format("Mon Jan 02 15:04:05.000000 2006 MST"), nil
		}).Is(expr.Volatile).Described("The time now, as text."),
	}
}

var transactionStart = sessionTime(expr.Session.TransactionStart)

func sessionTime(read func(expr.Session) time.Time) func(*expr.Site) (timestamp, error) {
	return func(site *expr.Site) (timestamp, error) {
		if site.Env.Session == nil {
			return 0, sqlerr.Unsupported("reading the clock outside a session")
		}
		return datetime.TimestampOf(read(site.Env.Session)), nil
	}
}

func (s *stamps) ageToday(site *expr.Site, t timestamp) (interval, error) {
	now, err := transactionStart(site)
	if err != nil {
		return interval{}, err
	}
	today, _ := now.In(instants.zone(site))
	midnight, err := today.At(0, s.zone(site))
	if err != nil {
		return interval{}, err
	}
	return age(midnight, t, s.zone(site))
}
