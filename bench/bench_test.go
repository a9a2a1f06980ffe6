package bench

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mzlite/mzlite/test/harness"
)

// rounds is how often a measurement and its baseline take turns. The median counts.
const rounds = 3

func TestMain(m *testing.M) { harness.Main(m) }

func exec(b *testing.B, conn *pgx.Conn, statements ...string) {
	b.Helper()
	for _, sql := range statements {
		if _, err := conn.Exec(b.Context(), sql); err != nil {
			b.Fatalf("%s: %v", sql, err)
		}
	}
}

func number(b *testing.B, conn *pgx.Conn, sql string) int64 {
	b.Helper()
	var n int64
	if err := conn.QueryRow(b.Context(), sql).Scan(&n); err != nil {
		b.Fatalf("%s: %v", sql, err)
	}
	return n
}

func expect(b *testing.B, conn *pgx.Conn, sql string, want int64) {
	b.Helper()
	if got := number(b, conn, sql); got != want {
		b.Fatalf("%s gave %d, want %d", sql, got, want)
	}
}

func seconds(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[int(q*float64(len(sorted)-1))]
}

func median(values []float64) float64 { return quantile(values, 0.5) }

// report prints figures in the place of the time per iteration, which means nothing here.
func report(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, figure := range figures {
		b.ReportMetric(figure, unit)
	}
}

// drive runs a statement on each connection, again and again while more holds
// for the next number, and returns how many times it ran.
func drive(b *testing.B, conns []*pgx.Conn, more func(n int64) bool, run func(ctx context.Context, conn *pgx.Conn, n int64) error) int64 {
	b.Helper()
	var next, done atomic.Int64
	var clients sync.WaitGroup
	for _, conn := range conns {
		clients.Go(func() {
			for n := next.Add(1); more(n) && !b.Failed(); n = next.Add(1) {
				if err := run(b.Context(), conn, n); err != nil {
					b.Error(err)
				}
				done.Add(1)
			}
		})
	}
	if clients.Wait(); b.Failed() {
		b.FailNow()
	}
	return done.Load()
}

// rate is how many times a second drive runs a statement over a while, and how many times in all.
func rate(b *testing.B, conns []*pgx.Conn, while time.Duration, run func(context.Context, *pgx.Conn, int64) error) (float64, int64) {
	b.Helper()
	began := time.Now()
	n := drive(b, conns, func(int64) bool { return time.Since(began) < while }, run)
	return float64(n) / time.Since(began).Seconds(), n
}

// statement runs SQL with the number as its one parameter.
func statement(sql string) func(context.Context, *pgx.Conn, int64) error {
	return func(ctx context.Context, conn *pgx.Conn, n int64) error {
		_, err := conn.Exec(ctx, sql, n)
		return err
	}
}

func connections(server *harness.Server, n int) []*pgx.Conn {
	conns := make([]*pgx.Conn, n)
	for i := range conns {
		conns[i] = server.Connect()
	}
	return conns
}
