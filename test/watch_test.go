package test

import (
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func (p *cliProcess) awaitTable(lines ...string) {
	p.t.Helper()
	p.match(`(?:\A|\n\n)(` + regexp.QuoteMeta(strings.Join(lines, "\n")) + `) at [-\d]+ [:.\d]+ UTC\n\n\z`)
}

func TestWatchFollowsAQueryUntilInterrupted(t *testing.T) {
	server, c := startWith(t, "CREATE TABLE t (item text, n int); INSERT INTO t VALUES ('a', 9), ('b', 10)")
	p := cliStart(t, func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "MZLITE_URL="+server.URL()) },
		"watch", "SELECT item, sum(n) FROM t GROUP BY item ORDER BY sum(n) DESC;")
	p.awaitTable("item | sum", "-----+----", "b    |  10", "a    |   9", "2 rows")
	c.must(`INSERT INTO t VALUES ('a', 91), (e'\n', 1); DELETE FROM t WHERE item = 'b'`)
	p.awaitTable("item | sum", "-----+----", "a    | 100", `\n   |   1`, "2 rows")
	if status := p.signal(syscall.SIGINT).status(); status != 0 || strings.Count(p.read("stdout"), "item") != 2 {
		t.Fatalf("status %d, after:\n%s%s", status, p.read("stdout"), p.read("stderr"))
	}
	cliEventually(t, "the subscription is gone", func() bool { return c.try("SELECT count(*) FROM mz_internal.mz_subscriptions") == "0" })
}

func TestWatchEndsWithTheReason(t *testing.T) {
	server, c := startWith(t, "CREATE TABLE t (s text); CREATE TABLE dropped (s text)")
	ends := func(subject, want string, cause func()) {
		t.Helper()
		p := cliStart(t, nil, "watch", "--url", server.URL(), subject)
		p.awaitTable("s", "-", "0 rows")
		if cause(); p.status() != 1 || !strings.Contains(p.read("stderr"), want) {
			t.Errorf("%s: status %d and %q, want %q", subject, p.status(), p.read("stderr"), want)
		}
	}
	ends("dropped", "dropped", func() { c.must("DROP TABLE dropped") })
	ends("SELECT s::int FROM t", `integer: "\x1b[2J"`, func() { c.must(`INSERT INTO t VALUES (e'\x1b[2J')`) })
	cliRefused(t, `"absent" does not exist`, "watch", "--url", server.URL(), "absent")
	cliRefused(t, "syntax error", "watch", "--url", server.URL(), "DELETE FROM t")
	cliRefused(t, "in quotes", "watch", "--url", server.URL(), "SELECT", "1")
	c.must("DELETE FROM t")
	ends("t", "connection to the server was lost", server.Kill)
	cliRefused(t, "\nStart a server", "watch", "--url", server.URL(), "t")
}
