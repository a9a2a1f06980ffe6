package test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"
)

const replaceM = "CREATE OR REPLACE MATERIALIZED VIEW m AS "

func TestReplaceKeepsWhatDependsOnTheView(t *testing.T) {
	p := startPipeline(t)
	p.exec("CREATE TABLE old (a int)", "CREATE TABLE new (a int)", "INSERT INTO old VALUES (1), (2)", "INSERT INTO new VALUES (2), (3)",
		"CREATE MATERIALIZED VIEW m"+keepAnHour+" AS TABLE old", "CREATE INDEX ON m (a)", "CREATE MATERIALIZED VIEW above AS SELECT sum(a) FROM m",
		"CREATE SINK k FROM m INTO PERSIST", "CREATE MATERIALIZED VIEW younger AS TABLE new", "CREATE SUBSCRIPTION s ON m")
	shard, then := cliShardOf(t, p.Connect(), "m"), p.now()
	l := p.listen("SUBSCRIBE m WITH (PROGRESS)").through(then)
	p.stamped("CREATE OR REPLACE MATERIALIZED VIEW m"+keepAnHour+" AS TABLE younger", "DROP TABLE old", "INSERT INTO new VALUES (4)")
	const difference = "+1 1; +1 2; -1 1; +1 3; +1 4"
	l.through(p.now()).heard(difference)
	for range 2 {
		p.expect("SELECT (TABLE above), (SELECT sum(a) FROM k), (SELECT count(*) FROM m WHERE a = 1), (SELECT a FROM m WHERE a = 3)", "9|9|0|3")
		p.expect(fmt.Sprint("TABLE m ORDER BY 1 AS OF ", then), "1; 2")
		p.listen("SUBSCRIBE SUBSCRIPTION s").through(p.now()).heard(difference)
		p.crash()
	}
	if now := cliShardOf(t, p.Connect(), "m"); now != shard {
		t.Errorf("the shard was %s, and is %s", shard, now)
	}
	p.fails("DROP MATERIALIZED VIEW younger", "2BP01")
}

func TestReplaceAddsColumns(t *testing.T) {
	p := startPipeline(t)
	p.exec("CREATE TABLE t (a int, b int)", "INSERT INTO t SELECT n, 2 FROM generate_series(1, 20000) n",
		"CREATE MATERIALIZED VIEW m AS SELECT a FROM t", "CREATE INDEX ON m (a)", "CREATE MATERIALIZED VIEW above AS TABLE m", "CREATE SINK k FROM m INTO PERSIST")
	p.expect("SELECT count(*) FROM k", "20000")
	holder := p.session()
	holder.exec("BEGIN")
	then := holder.now()
	p.exec(replaceM+"SELECT a, 6 / b AS q FROM t", "CREATE INDEX ON m (q)", replaceM+"SELECT a, 6 / b AS q, 'x' || a AS x FROM t", "UPDATE t SET b = 0 WHERE a = 1")
	p.expect(fmt.Sprint("SELECT * FROM m WHERE a = 1 AS OF ", then), "1|NULL|NULL")
	holder.expect("SELECT * FROM m WHERE a = 1", "1")
	holder.exec("COMMIT")
	for _, sql := range []string{"TABLE m", "SELECT a FROM m WHERE q = 6", "TABLE above", "SUBSCRIBE m"} {
		p.fails(sql, "22012")
	}
	p.exec("UPDATE t SET b = 1 WHERE a = 1", "DELETE FROM t WHERE a > 2")
	for round := range 3 {
		p.expect("TABLE m ORDER BY 1", "1|6|x1; 2|3|x2")
		p.expect("SELECT * FROM m WHERE a = 2 UNION ALL SELECT * FROM m WHERE q = 6 ORDER BY 1", "1|6|x1; 2|3|x2")
		p.expect("SELECT * FROM above JOIN k USING (a) ORDER BY 1", "1; 2")
		p.listen("SUBSCRIBE m WITH (PROGRESS)").through(p.now()).heard("+1 1|6|x1; +1 2|3|x2")
		if round == 0 {
			p.awaitsCompaction("m", p.now())
		} else {
			p.crash()
		}
	}
	tail := tailStart(t, p.Server, "m")
	tail.await("both rows", func(out string) bool {
		return strings.Contains(out, "(1,6,x1), ") && strings.Contains(out, "(2,3,x2), ")
	})
}

func TestReplaceIsCancelledOrLosesItsView(t *testing.T) {
	p := startPipeline(t)
	p.exec("CREATE TABLE t (a int)", "INSERT INTO t VALUES (1)", "CREATE MATERIALIZED VIEW m AS TABLE t")
	const endless = replaceM + "SELECT max(n)::int AS a FROM t, generate_series(1, a * 1000000000000) n"
	c, outcome := sqlDial(t, p.Server), make(chan string)
	// build returns once the endless replacement has the view.
	build := func() {
		go func() {
			got := c.try(endless)
			for got == "error 55006" {
				got = c.try(endless)
			}
			outcome <- got
		}()
		p.awaits(replaceM+"TABLE t", `ERROR 55006 materialized view "m" is being replaced by another session`)
	}
	build()
	p.exec("INSERT INTO t VALUES (2)")
	p.expect("SELECT sum(a) FROM m", "3")
	cliCheck(t, c.conn.CancelRequest(t.Context()))
	if got := <-outcome; got != "error 57014" {
		t.Errorf("a cancelled replacement gives %s", got)
	}
	p.exec(replaceM + "SELECT -a AS a FROM t")
	p.expect("SELECT sum(a) FROM m", "-3")

	build()
	p.exec("DROP TABLE t CASCADE")
	select {
	case got := <-outcome:
		if got != "error 42P01" {
			t.Errorf("a replacement whose view is dropped gives %s", got)
		}
	case <-time.After(20 * time.Second):
		t.Fatal("a replacement outlives its view")
	}
	p.awaitsNoReaders()
}

func TestReplacementsCloseNoCycle(t *testing.T) {
	p := startPipeline(t)
	for round := range 10 {
		p.exec(fmt.Sprint("CREATE SCHEMA s", round), fmt.Sprint("SET search_path = s", round))
		for n := range 2 {
			p.exec(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS SELECT 1 AS a", n), fmt.Sprintf("CREATE MATERIALIZED VIEW above%d AS TABLE v%[1]d", n))
		}
		var got [2]string
		sqlTogether(t, p.Server, 2, func(c sqlClient, n int) {
			got[n] = c.try("CREATE OR REPLACE MATERIALIZED VIEW s%d.v%d AS TABLE s%[1]d.above%[3]d", round, n, 1-n)
		})
		if (got[0] == "error 42P17") == (got[1] == "error 42P17") {
			t.Fatalf("the two replacements give %q", got)
		}
		p.expect("SELECT * FROM above0, above1", "1|1")
	}
}

func TestReplaceUnderWritesAndKills(t *testing.T) {
	p := startPipeline(t)
	// Definition n tags its rows with n, and every other one has another input.
	definition := func(n int) string {
		return fmt.Sprintf("SELECT %d AS tag, k, sum(v) + %[1]d AS s FROM %s GROUP BY k", n, []string{"t", "copy"}[n%2])
	}
	p.exec("CREATE TABLE t (k int, v int)", "INSERT INTO t VALUES (100, 1)", replaceM+definition(0), "CREATE MATERIALIZED VIEW copy AS TABLE t",
		"CREATE MATERIALIZED VIEW above AS TABLE m", "CREATE SINK sunk FROM m INTO PERSIST", "CREATE INDEX ON m (k)", "CREATE SUBSCRIPTION s ON m")
	const differs = `WITH want AS (SELECT (SELECT tag FROM m WHERE k = 100) AS tag, k, sum(v) + (SELECT tag FROM m WHERE k = 100) AS s FROM t GROUP BY k),
		got AS (TABLE m UNION ALL TABLE above UNION ALL TABLE sunk), thrice AS (SELECT want.* FROM want, generate_series(1, 3))
		(TABLE got EXCEPT ALL TABLE thrice) UNION ALL (TABLE thrice EXCEPT ALL TABLE got)`
	random, next := rand.New(rand.NewPCG(3, 4)), 1
	var l listener
	for round := range uint64(8) {
		stop, c := p.churn(round), sqlDial(t, p.Server)
		var replacer sync.WaitGroup
		replacer.Go(func() {
			for ; c.expect("CREATE MATERIALIZED VIEW or "+sqlLost, "%s", replaceM+definition(next)) != sqlLost; next++ {
			}
		})
		l.resume(p, "SUBSCRIBE SUBSCRIPTION s")
		for range 5 + random.IntN(20) {
			p.expect(differs, "")
		}
		l.exec(fmt.Sprint("ALTER SUBSCRIPTION s ACKNOWLEDGE ", l.through(p.now()).progress))
		time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
		p.crash(stop, replacer.Wait)

		tag := p.number("SELECT DISTINCT tag FROM m")
		if stored := p.query("SELECT definition FROM mz_internal.mz_catalog_raw WHERE name = 'm'"); !strings.Contains(stored, definition(tag)) || tag < next-1 {
			t.Fatalf("the rows are of definition %d, %d was acknowledged, and the catalog has %s", tag, next-1, stored)
		}
		p.expect(differs, "")
		next = tag + 1
	}
	l.resume(p, "SUBSCRIBE SUBSCRIPTION s")
	p.exec("BEGIN")
	l.agreesAt(p, "TABLE m", p.now())
	if next < 3 {
		t.Errorf("only %d replacements came through", next-1)
	}
}
