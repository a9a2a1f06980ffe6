package bench

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mzlite/mzlite/test/harness"
	"github.com/mzlite/mzlite/test/peers"
)

// BenchmarkFileIntoSink takes a CSV file through a source into a persist sink,
// until the sink is durable, beside PostgreSQL's COPY of the same file into a
// table with no index.
func BenchmarkFileIntoSink(b *testing.B) {
	const (
		rows    = 3_000_000
		columns = "(id bigint, customer int, cents bigint, status text, placed timestamptz)"
	)
	// PostgreSQL reads the file itself, perhaps as another user.
	folder, err := os.MkdirTemp("", "mzlite-bench-")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = os.RemoveAll(folder) })
	path := filepath.Join(folder, "orders.csv")
	data, cents := orders(rows)
	if err := os.WriteFile(path, data, 0o644); err != nil || os.Chmod(folder, 0o755) != nil {
		b.Fatal("could not write the file:", err)
	}
	postgres, err := pgx.Connect(b.Context(), peers.Postgres(b, "shared_buffers=1GB", "max_wal_size=8GB").URL)
	if err != nil {
		b.Fatal(err)
	}
	conn := harness.Start(b, "--files-dir", folder).Connect()

	var ours, theirs []float64
	for range rounds {
		exec(b, postgres, "CREATE TABLE orders "+columns)
		theirs = append(theirs, rows/seconds(func() { exec(b, postgres, "COPY orders FROM '"+path+"' (FORMAT csv)") }))
		exec(b, postgres, "DROP TABLE orders", "CHECKPOINT")

		ours = append(ours, rows/seconds(func() {
			exec(b, conn, "CREATE SOURCE orders "+columns+" FROM FILE 'orders.csv' FORMAT CSV", "CREATE SINK copy FROM orders INTO PERSIST")
			for number(b, conn, "SELECT messages_committed FROM sink_statistics") < rows {
				time.Sleep(10 * time.Millisecond)
			}
		}))
		expect(b, conn, "SELECT sum(cents)::bigint FROM copy", cents)
		exec(b, conn, "DROP SOURCE orders CASCADE")
	}
	report(b, map[string]float64{"rows/s": median(ours), "postgres-rows/s": median(theirs), "x-postgres": median(ours) / median(theirs)})
}

func orders(rows int) (csv []byte, totalCents int64) {
	var data bytes.Buffer
	random, first := rand.New(rand.NewPCG(1, 1)), time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	for id := range rows {
		cents := random.Int64N(100_000)
		totalCents += cents
		fmt.Fprintf(&data, "%d,%d,%d,%s,%s\n", id, random.IntN(10_000), cents, []string{"paid", "open", "void"}[random.IntN(3)],
			first.Add(time.Duration(id)*time.Second).Format("2006-01-02 15:04:05-07"))
	}
	return data.Bytes(), totalCents
}
