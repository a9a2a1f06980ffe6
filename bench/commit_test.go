package bench

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mzlite/mzlite/test/harness"
)

// BenchmarkWriters shows what group commit gains: durable one-row inserts from
// 16 connections beside those from one.
func BenchmarkWriters(b *testing.B) {
	server := harness.Start(b)
	conns := connections(server, 16)
	exec(b, conns[0], "CREATE TABLE events (id bigint, note text)")
	insert := statement("INSERT INTO events VALUES ($1, 'an event')")
	var one, sixteen []float64
	var total int64
	for range rounds {
		alone, n := rate(b, conns[:1], 2*time.Second, insert)
		together, m := rate(b, conns, 2*time.Second, insert)
		one, sixteen, total = append(one, alone), append(sixteen, together), total+n+m
	}
	expect(b, conns[0], "SELECT count(*) FROM events", total)
	report(b, map[string]float64{"1-writer-commits/s": median(one), "16-writers-commits/s": median(sixteen), "x-1-writer": median(sixteen) / median(one)})
}

// BenchmarkManyCommits updates one row under a sink, a commit at a time, and
// compares the store after 100,000 commits with the store after 10,000. The
// server is killed each time, so start-up includes recovery.
func BenchmarkManyCommits(b *testing.B) {
	server := harness.Start(b)
	exec(b, server.Connect(), "CREATE TABLE latest (n bigint)", "INSERT INTO latest VALUES (0)", "CREATE SINK copy FROM latest INTO PERSIST")
	var committed int64
	after := func(commits int64) (startUp, disk float64) {
		before := committed
		committed += drive(b, connections(server, 1), func(n int64) bool { return before+n <= commits },
			statement("UPDATE latest SET n = n + 1 WHERE $1::bigint > 0"))
		time.Sleep(3 * time.Second) // History is kept for a second, and then compacted.
		disk = folderBytes(b, server.DataDir)
		var times []float64
		for range 9 {
			server.Kill()
			times = append(times, seconds(func() {
				server.Start()
				expect(b, server.Connect(), "SELECT n FROM copy", commits)
			}))
		}
		return median(times), disk
	}
	earlyStart, earlyDisk := after(10_000)
	lateStart, lateDisk := after(100_000)
	report(b, map[string]float64{
		"start-ms": 1000 * lateStart, "start-growth": lateStart / earlyStart, "disk-MB": lateDisk / 1e6, "disk-growth": lateDisk / earlyDisk,
	})
}

func folderBytes(b *testing.B, folder string) (total float64) {
	err := filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			total += float64(info.Size())
		}
		return nil
	})
	if err != nil {
		b.Fatal(err)
	}
	return total
}

// BenchmarkWriteByKey compares an update by primary key in a table of ten
// million rows with one in a table of ten thousand.
func BenchmarkWriteByKey(b *testing.B) {
	conns := connections(harness.Start(b), 1)
	sizes := []int64{10_000, 10_000_000}
	for _, size := range sizes {
		exec(b, conns[0], fmt.Sprintf("CREATE TABLE t%d (id bigint PRIMARY KEY, n bigint)", size))
		for first := int64(0); first < size; first += 1_000_000 {
			exec(b, conns[0], fmt.Sprintf("INSERT INTO t%d SELECT i, 0 FROM generate_series(%d, %d) i", size, first, min(first+1_000_000, size)-1))
		}
	}
	time.Sleep(5 * time.Second) // The index merges what was loaded.
	rates, totals := make([][]float64, len(sizes)), make([]int64, len(sizes))
	for range rounds {
		for i, size := range sizes {
			update := statement(fmt.Sprintf("UPDATE t%d SET n = n + 1 WHERE id = $1", size))
			perSecond, n := rate(b, conns, 2*time.Second, func(ctx context.Context, conn *pgx.Conn, n int64) error {
				return update(ctx, conn, n*7_654_321%size)
			})
			rates[i], totals[i] = append(rates[i], perSecond), totals[i]+n
		}
	}
	for i, size := range sizes {
		expect(b, conns[0], fmt.Sprintf("SELECT sum(n)::bigint FROM t%d", size), totals[i])
	}
	report(b, map[string]float64{"10k-rows-writes/s": median(rates[0]), "10M-rows-writes/s": median(rates[1]), "cost-growth": median(rates[0]) / median(rates[1])})
}
