package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/mzlite/mzlite/test/harness"
)

// Each writer adds orders to a region of its own, so a region's count in the
// view says which writes have arrived. Together they write once a millisecond.
const regions, ordersEach, writeInterval = 50, 100, time.Millisecond

// timeline is a time for each write, by region and count.
type timeline [regions][ordersEach]time.Duration

// sale is a row of the view: the region, its orders, and their amount.
type sale [3]int64

// BenchmarkSubscriberLag is the time from a write's acknowledgement to its
// arrival at a subscriber of a joined, grouped view, at 1,000 writes a second.
func BenchmarkSubscriberLag(b *testing.B) { followSales(b, 1) }

// BenchmarkManySubscribers is BenchmarkSubscriberLag with 1,000 subscribers.
func BenchmarkManySubscribers(b *testing.B) { followSales(b, 1000) }

func followSales(b *testing.B, subscribers int) {
	server := harness.Start(b)
	writers := connections(server, regions)
	exec(b, writers[0], "CREATE TABLE customers (id bigint PRIMARY KEY, region bigint)", "CREATE TABLE orders (customer bigint, amount bigint)",
		fmt.Sprintf("INSERT INTO customers SELECT i, i %% %d FROM generate_series(0, %d) i", regions, regions*ordersEach-1),
		"CREATE MATERIALIZED VIEW sales AS SELECT region, count(*), sum(amount) FROM orders JOIN customers ON id = customer GROUP BY region")
	ctx, cancel := context.WithTimeout(b.Context(), harness.Patience)
	defer cancel()
	clients, ctx := errgroup.WithContext(ctx)
	streams := make([]*pgconn.ResultReader, subscribers)
	for i := range streams {
		streams[i] = subscribe(ctx, b, server, "sales")
	}
	began := time.Now()
	arrived := make([]timeline, subscribers)
	for i, stream := range streams {
		clients.Go(func() error { return receiveSales(stream, began, &arrived[i]) })
	}
	var sent, acknowledged timeline
	for region, conn := range writers {
		clients.Go(func() error {
			for n := range ordersEach {
				turn := n*regions + region
				time.Sleep(time.Duration(turn)*writeInterval - time.Since(began))
				sent[region][n] = time.Since(began)
				if _, err := conn.Exec(ctx, "INSERT INTO orders VALUES ($1, $2)", turn, region+1); err != nil {
					return err
				}
				acknowledged[region][n] = time.Since(began)
			}
			return nil
		})
	}
	if err := clients.Wait(); err != nil {
		b.Fatal(err)
	}
	var lags []float64
	for i := range arrived {
		lags = appendDelays(lags, &acknowledged, &arrived[i])
	}
	writing := slices.Max(appendDelays(nil, &timeline{}, &acknowledged)) / 1000
	lag, commit := quantile(lags, 0.99), quantile(appendDelays(nil, &sent, &acknowledged), 0.99)
	report(b, map[string]float64{
		"writes/s": regions * ordersEach / writing, "lag-p50-ms": median(lags), "lag-p99-ms": lag, "commit-p99-ms": commit, "x-commit-p99": lag / commit,
	})
}

// appendDelays appends each write's milliseconds between two events. A change
// can reach a subscriber before its writer is told, which counts as no delay.
func appendDelays(delays []float64, from, to *timeline) []float64 {
	for region := range regions {
		for n := range ordersEach {
			delays = append(delays, 1000*max(0, to[region][n]-from[region][n]).Seconds())
		}
	}
	return delays
}

// subscribe returns once the subscription has begun.
func subscribe(ctx context.Context, b *testing.B, server *harness.Server, relation string) *pgconn.ResultReader {
	b.Helper()
	stream := server.Connect().PgConn().ExecParams(ctx, "SUBSCRIBE "+relation, nil, nil, nil, nil)
	if stream.FieldDescriptions() == nil {
		b.Fatal(stream.Read().Err)
	}
	return stream
}

// receiveSales notes when each write arrives, until the updates sum to the view's final contents.
func receiveSales(stream *pgconn.ResultReader, began time.Time, arrived *timeline) error {
	final, contents := map[sale]int64{}, map[sale]int64{}
	for region := range int64(regions) {
		final[sale{region, ordersEach, ordersEach * (region + 1)}] = 1
	}
	var seen [regions]int64
	for missing := regions * ordersEach; missing > 0 || !maps.Equal(contents, final); {
		if !stream.NextRow() {
			return errors.Join(fmt.Errorf("a subscription ended with %v", contents), stream.Read().Err)
		}
		var numbers [4]int64
		for i, text := range stream.Values()[1:] {
			var err error
			if numbers[i], err = strconv.ParseInt(string(text), 10, 64); err != nil {
				return err
			}
		}
		row := sale(numbers[1:])
		if contents[row] += numbers[0]; contents[row] == 0 {
			delete(contents, row)
		}
		for region, count := row[0], row[1]; seen[region] < count; seen[region]++ {
			arrived[region][seen[region]] = time.Since(began)
			missing--
		}
	}
	return nil
}

// BenchmarkLookupsUnderLoad compares lookups by key on an idle server with
// lookups while a view of ten million rows is built and a subscriber is stuck.
func BenchmarkLookupsUnderLoad(b *testing.B) {
	const rows, keys = 10_000_000, 100_000
	server := harness.Start(b)
	reader, builder := server.Connect(), server.Connect()
	exec(b, builder, "CREATE TABLE prices (id bigint PRIMARY KEY, price bigint)", "CREATE TABLE lines (id bigint, item bigint)",
		fmt.Sprintf("INSERT INTO prices SELECT i, 3 * i FROM generate_series(0, %d) i", keys-1))
	for first := 0; first < rows; first += 1_000_000 {
		exec(b, builder, fmt.Sprintf("INSERT INTO lines SELECT i, i %% %d FROM generate_series(%d, %d) i", keys, first, first+999_999))
	}
	time.Sleep(5 * time.Second) // What was loaded is merged.
	var idle, loaded, ratios []float64
	for range rounds {
		began := time.Now()
		alone := quantile(lookUp(b, reader, keys, func() bool { return time.Since(began) < 3*time.Second }), 0.99)

		// The snapshot is far more than a socket holds, and nobody reads past its first row.
		stuck := server.Connect().PgConn()
		if stream := stuck.ExecParams(b.Context(), "SUBSCRIBE lines", nil, nil, nil, nil); !stream.NextRow() {
			b.Fatal(stream.Read().Err)
		}
		built := make(chan error, 1)
		go func() {
			_, err := builder.Exec(b.Context(), "CREATE MATERIALIZED VIEW priced AS SELECT lines.id, price FROM lines JOIN prices ON prices.id = item")
			if err == nil {
				_, err = builder.Exec(b.Context(), "SELECT * FROM priced LIMIT 1")
			}
			built <- err
		}()
		beside := quantile(lookUp(b, reader, keys, func() bool { return len(built) == 0 }), 0.99)
		if err := <-built; err != nil {
			b.Fatal(err)
		}
		expect(b, reader, "SELECT count(*) FROM mz_internal.mz_subscriptions", 1)
		expect(b, reader, fmt.Sprintf("SELECT count(*) FROM priced WHERE price = 3 * (id %% %d)", keys), rows)
		idle, loaded, ratios = append(idle, alone), append(loaded, beside), append(ratios, beside/alone)
		_ = stuck.Conn().Close() // The next round counts the subscribers.
		exec(b, builder, "DROP MATERIALIZED VIEW priced")
		time.Sleep(time.Second) // Its parts are deleted.
	}
	report(b, map[string]float64{
		"idle-p99-ms": median(idle), "loaded-p99-ms": median(loaded), "x-idle-p99": median(ratios), "worst-x-idle-p99": slices.Max(ratios),
	})
}

// lookUp returns the milliseconds of each lookup. It rests between them, or
// the quiet moments of a busy time would supply most of the samples.
func lookUp(b *testing.B, conn *pgx.Conn, keys int64, more func() bool) (latencies []float64) {
	for n := int64(0); more(); n++ {
		id := n * 7_654_321 % keys
		var price int64
		var err error
		took := seconds(func() { err = conn.QueryRow(b.Context(), "SELECT price FROM prices WHERE id = $1", id).Scan(&price) })
		if err != nil || price != 3*id {
			b.Fatalf("the price of %d is %d: %v", id, price, err)
		}
		latencies = append(latencies, 1000*took)
		time.Sleep(time.Millisecond)
	}
	return latencies
}
