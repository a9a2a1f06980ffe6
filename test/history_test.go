package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

func readFrontier(name string) string {
	return fmt.Sprintf("(SELECT read_frontier FROM mz_internal.mz_frontiers f JOIN mz_objects o ON o.id = f.object_id WHERE o.name = '%s')", name)
}

// awaitsCompaction waits until a relation cannot be read at a time.
func (p *pipeline) awaitsCompaction(name string, t int) {
	p.t.Helper()
	p.awaits(fmt.Sprintf("SELECT %s > %d", readFrontier(name), t), "t")
}

func TestAsOf(t *testing.T) {
	p := startPipeline(t)
	before := p.now()
	p.exec("CREATE TABLE t (k int PRIMARY KEY, v text)"+keepAnHour, "CREATE MATERIALIZED VIEW m"+keepAnHour+" AS TABLE t", "CREATE INDEX ON m (k)")
	at := p.stamped("INSERT INTO t VALUES (1, 'old')", "UPDATE t SET v = 'new'")
	stamp := fmt.Sprintf("(timestamptz 'epoch' + %d * interval '1 ms')", at[0])
	for _, name := range []string{"t", "m"} {
		lookup := "SELECT v FROM " + name + " WHERE k = 1 AS OF "
		for _, time := range []string{fmt.Sprint(at[0]), fmt.Sprintf("'%d'", at[0]), fmt.Sprint(at[0], "::numeric"), "now() - (now() - " + stamp + ")",
			"'" + p.query("SELECT "+stamp+" + interval '999 us'") + "'", stamp} {
			p.expect(lookup+time, "old")
		}
		p.expect(lookup+"AT LEAST 1", "new")
		p.expect(lookup+"now() + interval '30 ms'", "new")
		p.expect(fmt.Sprintf("SELECT mz_now() FROM %s AS OF %d", name, at[0]), fmt.Sprint(at[0]))
		earliest := p.number("SELECT " + readFrontier(name))
		p.fails(lookup+fmt.Sprint(before-1), fmt.Sprintf("72000 cannot read as of %d: the earliest time that can be read is %d ", before-1, earliest))
		p.exec(fmt.Sprintf("SELECT FROM %s LIMIT 0 AS OF %d", name, earliest))

		var v string
		cliCheck(t, p.Connect().QueryRow(t.Context(), lookup+"$1", at[0]).Scan(&v))
		if v != "old" {
			t.Errorf("AS OF $1 gives %s", v)
		}
	}
	p.exec("BEGIN", "UPDATE t SET v = 'own'")
	p.expect(fmt.Sprint("SELECT m.v, t.v FROM m, t AS OF ", at[0]), "old|old")
	p.expect("SELECT v FROM m", "own")
	p.exec("ROLLBACK", "SET statement_timeout = 20")
	p.fails("TABLE t AS OF now() + interval '1h'", "57014")
	p.exec("RESET statement_timeout")
	p.session().awaitsNoReaders()

	explained := p.query(fmt.Sprint("EXPLAIN TIMESTAMP FOR TABLE m AS OF ", at[0]))
	if !regexp.MustCompile(fmt.Sprintf(`query timestamp: %d .*immediately: true.*materialized view .*m .*read frontier: \d{13}.*write frontier: \d{13}`, at[0])).MatchString(explained) {
		t.Errorf("EXPLAIN TIMESTAMP gives %s", explained)
	}
	if explained := p.query("EXPLAIN TIMESTAMP FOR TABLE t AS OF 9000000000000"); !strings.Contains(explained, "immediately: false") {
		t.Errorf("for the future, EXPLAIN TIMESTAMP gives %s", explained)
	}
}

func TestADropEndsAReadOfTheFuture(t *testing.T) {
	p := startPipeline(t)
	p.exec("CREATE TABLE t (a int)")
	c := wireLogin(t, p.Addr)
	c.send(&pgproto3.Query{String: "TABLE t AS OF 9000000000000"})
	p.awaits("SELECT time FROM read_holds WHERE name = 't'", "9000000000000")
	p.exec("DROP TABLE t")
	c.expectAmong("ERROR(42P01,7) Ready(I)")
	p.awaitsNoReaders()
}

func TestRetainHistory(t *testing.T) {
	p := startPipeline(t)
	p.write("f", "1\n")
	p.exec("CREATE SOURCE s (n int) FROM FILE 'f' WITH (TAIL = true) FORMAT CSV"+keepAnHour, "CREATE TABLE t (n int)"+keepAnHour,
		"CREATE MATERIALIZED VIEW m"+keepAnHour+" AS TABLE t", "CREATE SINK k FROM t INTO PERSIST"+keepAnHour,
		"CREATE TABLE later (n int)", "ALTER TABLE later SET (RETAIN HISTORY FOR '1h')", "CREATE TABLE witness (n int)",
		"INSERT INTO t VALUES (1)", "INSERT INTO later VALUES (1)")
	p.awaits("TABLE s", "1")
	then := p.now()
	p.grow("f", "2\n")
	p.exec("UPDATE t SET n = 2", "UPDATE later SET n = 2")
	kinds := map[string]string{"s": "SOURCE", "t": "TABLE", "later": "TABLE", "m": "MATERIALIZED VIEW", "k": "SINK"}
	for range 2 {
		p.awaitsCompaction("witness", p.now())
		for name := range kinds {
			p.expect(fmt.Sprintf("TABLE %s AS OF %d", name, then), "1")
		}
		p.fails(fmt.Sprint("SELECT FROM t, witness AS OF ", then), "72000")
		p.crash()
	}
	p.expect("SELECT count(*) FROM read_holds WHERE holder_type = 'retention'", "5")
	for name, kind := range kinds {
		p.exec(fmt.Sprintf("ALTER %s %s RESET (RETAIN HISTORY)", kind, name))
	}
	for name := range kinds {
		p.awaitsCompaction(name, then)
		p.fails(fmt.Sprintf("TABLE %s AS OF %d", name, then), "72000")
	}
}

func TestDurableSubscriptionsResumeWithNoSnapshot(t *testing.T) {
	p := startPipeline(t)
	p.exec("CREATE TABLE t (k int, v int)", "INSERT INTO t VALUES (100, 1)", "CREATE TABLE witness ()",
		"CREATE MATERIALIZED VIEW m AS SELECT k, sum(v) FROM t GROUP BY k", "CREATE VIEW plain AS SELECT * FROM m JOIN t USING (k)")
	names := []string{"t", "m", "plain"}
	all := make([]listener, len(names))
	for _, name := range names {
		p.exec(fmt.Sprintf("CREATE SUBSCRIPTION on_%s ON %[1]s", name))
	}
	for round := range uint64(4) {
		stop := p.churn(round)
		if round%2 == 1 {
			// The holds alone keep what has not been acknowledged.
			p.awaitsCompaction("witness", p.now())
		}
		for i, name := range names {
			l := &all[i]
			acknowledged := l.progress
			l.resume(p, "SUBSCRIBE SUBSCRIPTION on_"+name)
			if round > 0 {
				l.expect("FETCH 1 c", fmt.Sprint(acknowledged, "|t|NULL|NULL|NULL", strings.Repeat("|NULL", i/2)))
			}
			for range 3 {
				p.exec("BEGIN")
				l.agreesAt(p, "TABLE "+name, p.now())
				p.exec("COMMIT")
				l.exec(fmt.Sprintf("ALTER SUBSCRIPTION on_%s ACKNOWLEDGE %d", name, l.progress))
			}
			cliCheck(t, l.conn.Conn().Close())
			p.expect("SELECT acknowledged FROM durable_subscriptions WHERE name = 'on_"+name+"'", fmt.Sprint(l.progress))
		}
		if round == 2 {
			stop()
		} else {
			p.crash(stop)
		}
	}
	p.expect("SELECT holder, name FROM read_holds WHERE holder_type = 'subscription' ORDER BY 1, 2", "on_m|m; on_plain|m; on_plain|t; on_t|t")
}

func TestDurableSubscriptionRepeatsWhatIsNotAcknowledged(t *testing.T) {
	p := startPipeline(t)
	p.exec("CREATE TABLE t (a int)", "INSERT INTO t VALUES (1)", "CREATE SUBSCRIPTION s ON t")
	const subscribe = "SUBSCRIBE SUBSCRIPTION s"
	acknowledge := func(t int) { p.exec(fmt.Sprint("ALTER SUBSCRIPTION s ACKNOWLEDGE ", t)) }
	at := p.stamped("SELECT WHERE false", "SELECT WHERE false", "INSERT INTO t VALUES (2)", "INSERT INTO t VALUES (3)")
	first := p.listen(subscribe).through(at[3])
	first.heard("+1 1; +1 2; +1 3")
	acknowledge(first.updates[0].at)
	p.listen(subscribe).through(at[3]).heard("+1 1; +1 2; +1 3")
	acknowledge(first.updates[1].at)
	p.listen(subscribe).through(at[3]).heard("+1 2; +1 3")
	acknowledge(first.updates[1].at + 1)
	acknowledge(first.updates[0].at)
	p.crash()
	p.listen(subscribe).through(at[3]).heard("+1 3")

	// Past its maximum age it holds nothing, for good.
	p.exec("ALTER SUBSCRIPTION s SET (MAX AGE = '1 ms')")
	p.awaits("SELECT expired FROM durable_subscriptions", "t")
	p.exec("ALTER SUBSCRIPTION s RESET (MAX AGE)")
	for range 2 {
		p.fails(subscribe, `72000 subscription "s" has expired`)
		p.fails(fmt.Sprint("ALTER SUBSCRIPTION s ACKNOWLEDGE ", at[3]), "72000")
		p.awaits("SELECT name FROM read_holds WHERE holder = 's'", "")
		p.crash()
	}
	p.awaitsCompaction("t", at[3])
}
