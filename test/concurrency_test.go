package test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mzlite/mzlite/test/harness"
)

func startWith(t *testing.T, setup string) (*harness.Server, sqlClient) {
	t.Helper()
	t.Parallel()
	server := harness.Start(t)
	c := sqlDial(t, server)
	c.must("%s", setup)
	return server, c
}

func TestLoneStatementsLoseNothing(t *testing.T) {
	server, c := startWith(t, "CREATE TABLE t (k int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)")
	sqlTogether(t, server, 16, func(c sqlClient, _ int) {
		for range 20 {
			c.expect("UPDATE 1", "UPDATE t SET n = n + 1 WHERE k = 1")
			c.expect("INSERT 0 1", "INSERT INTO t VALUES (2, 1) ON CONFLICT (k) DO UPDATE SET n = t.n + 1")
		}
	})
	c.expect("1|320 2|320", "SELECT * FROM t")
}

func TestOneInsertOfAKeyWins(t *testing.T) {
	server, c := startWith(t, "CREATE TABLE t (k int PRIMARY KEY)")
	var wins [40]atomic.Int32
	sqlTogether(t, server, 8, func(c sqlClient, _ int) {
		for k := range wins {
			if c.expect("INSERT 0 1 or error 23505", "INSERT INTO t VALUES (%d)", k) == "INSERT 0 1" {
				wins[k].Add(1)
			}
		}
	})
	for k := range wins {
		if n := wins[k].Load(); n != 1 {
			t.Errorf("key %d was inserted %d times", k, n)
		}
	}
	c.expect("40|40", "SELECT count(*), count(DISTINCT k) FROM t")
}

func TestForeignKeysLeaveNoOrphan(t *testing.T) {
	server, _ := startWith(t, `CREATE TABLE p (k int PRIMARY KEY); CREATE TABLE held (k int REFERENCES p);
		CREATE TABLE follows (k int REFERENCES p ON DELETE CASCADE)`)
	writes := []string{
		"INSERT INTO p VALUES (%d) ON CONFLICT DO NOTHING", "DELETE FROM p WHERE k = %d",
		"INSERT INTO held VALUES (%d)", "DELETE FROM held WHERE k = %d", "INSERT INTO follows VALUES (%d)",
	}
	sqlTogether(t, server, 8, func(c sqlClient, n int) {
		random := rand.New(rand.NewPCG(1, uint64(n)))
		for range 100 {
			if got := c.try(writes[random.IntN(len(writes))], random.IntN(3)); strings.HasPrefix(got, "error") && got != "error 23503" {
				t.Errorf("got %s", got)
			}
			c.expect("0", "SELECT count(*) FROM (TABLE held UNION ALL TABLE follows) c WHERE k NOT IN (SELECT k FROM p)")
		}
	})
}

func TestDDLRacesWithWrites(t *testing.T) {
	server, c := startWith(t, "CREATE TABLE t (k int PRIMARY KEY, n int); CREATE MATERIALIZED VIEW total AS SELECT count(*), sum(n) FROM t")
	var created [15]atomic.Int32
	sqlTogether(t, server, 8, func(c sqlClient, n int) {
		for i := range created {
			switch n {
			case 0:
				c.must("ALTER TABLE t ADD extra bigint DEFAULT %d CHECK (extra >= 0)", i)
				c.must("CREATE INDEX ON t (extra)")
				c.must("ALTER TABLE t DROP extra")
			case 1, 2, 3:
				if c.expect("CREATE SINK or error 42P07", "CREATE SINK s%d FROM total INTO PERSIST", i) == "CREATE SINK" {
					created[i].Add(1)
				}
			default:
				c.expect("INSERT 0 1", "INSERT INTO t VALUES (%d, 0)", n*100+i)
				c.expect("UPDATE 1", "UPDATE t SET n = n + 2 WHERE k = %d", n*100+i)
			}
		}
	})
	for i := range created {
		if n := created[i].Load(); n != 1 {
			t.Errorf("sink %d was created %d times", i, n)
		}
	}
	const sums = "SELECT * FROM total UNION TABLE s0 UNION TABLE s14 UNION SELECT count(*), sum(n) FROM t"
	c.expect("60|120", sums)
	server.Restart()
	sqlDial(t, server).expect("60|120", sums)
}

func TestSequenceRepeatsNothingAcrossCrashes(t *testing.T) {
	server, _ := startWith(t, "CREATE SEQUENCE s")
	var seen sync.Map
	for round := range 4 {
		var drawn atomic.Int32
		sqlTogether(t, server, 4, func(c sqlClient, _ int) {
			for {
				values := c.try("SELECT nextval('s') FROM generate_series(1, 7)")
				if values == sqlLost {
					return
				}
				for value := range strings.FieldsSeq(values) {
					if _, again := seen.LoadOrStore(value, true); again {
						t.Errorf("%s was given twice", value)
					}
				}
				if drawn.Add(1) == int32(20+100*round) {
					server.Kill()
				}
			}
		})
		server.Start()
	}
	last, err := strconv.Atoi(sqlDial(t, server).try("SELECT nextval('s')"))
	if err != nil || server.Stop() != 0 {
		t.Fatal("no clean stop after a value", err)
	}
	server.Start()
	sqlDial(t, server).expect(strconv.Itoa(last+1), "SELECT nextval('s')")
}

func TestTransfersKeepTheirTotal(t *testing.T) {
	server, c := startWith(t, `CREATE TABLE accounts (k int PRIMARY KEY, balance int); CREATE TABLE moves (k int, amount int);
		INSERT INTO accounts SELECT generate_series(0, 9), 100;
		CREATE MATERIALIZED VIEW total AS SELECT sum(balance) FROM accounts;
		CREATE MATERIALIZED VIEW ledger AS SELECT k, sum(amount) AS moved FROM moves GROUP BY k`)
	const writers, transfers = 6, 30
	const audit = `SELECT (TABLE total), sum(balance), count(*) FILTER (WHERE balance <> 100 + coalesce(moved, 0))
		FROM accounts LEFT JOIN ledger USING (k)`
	var finished atomic.Int32
	sqlTogether(t, server, writers+2, func(c sqlClient, n int) {
		if n >= writers {
			for finished.Load() < writers && !t.Failed() {
				c.expect("1000|1000|0", audit)
			}
			return
		}
		defer finished.Add(1)
		random := rand.New(rand.NewPCG(2, uint64(n)))
		for done := 0; done < transfers && !t.Failed(); {
			c.must("BEGIN")
			for _, amount := range []int{-1 - n, 1 + n} {
				k := random.IntN(10)
				c.must("UPDATE accounts SET balance = %s + %d WHERE k = %d", c.try("SELECT balance FROM accounts WHERE k = %d", k), amount, k)
				c.must("INSERT INTO moves VALUES (%d, %d)", k, amount)
			}
			if c.expect("COMMIT or error 40001", "COMMIT") == "COMMIT" {
				done++
			}
		}
	})
	c.expect(strconv.Itoa(2*writers*transfers), "SELECT count(*) FROM moves")
	server.Restart()
	sqlDial(t, server).expect("1000|1000|0", audit)
}

func TestTemporaryObjectsEndWithTheirSession(t *testing.T) {
	server, c := startWith(t, "CREATE TEMP TABLE t (id serial PRIMARY KEY); CREATE VIEW v AS SELECT * FROM t")
	const left = "SELECT (SELECT count(*) FROM mz_objects WHERE id LIKE 'u%%'), (SELECT count(*) FROM mz_schemas WHERE name ~ 'temp')"
	other := sqlDial(t, server)
	other.expect("4|1", left)
	cliCheck(t, c.conn.Close(t.Context()))
	cliEventually(t, "the temporary objects go", func() bool { return other.try(left) == "0|0" })
	other.must("CREATE TEMP TABLE t ()")
	server.Restart()
	sqlDial(t, server).expect("0|0", left)
}
