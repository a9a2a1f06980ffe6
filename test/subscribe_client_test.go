package test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mzlite/mzlite/test/harness"
)

// session opens another connection to the same server.
func (p *pipeline) session() *pipeline {
	other := &pipeline{Server: p.Server, t: p.t}
	other.connect()
	p.t.Cleanup(func() { _ = other.conn.Close(context.Background()) })
	return other
}

// now is a millisecond that has closed, and covers every write so far.
func (p *pipeline) now() int { return p.number("SELECT mz_now()") }

// fails checks how a statement's error begins: its SQLSTATE, and perhaps its message.
func (p *pipeline) fails(sql, want string) {
	p.t.Helper()
	if got := p.query(sql); !strings.HasPrefix(got, "ERROR "+want) {
		p.t.Fatalf("%s\ngives %.300s\nwant  ERROR %s", sql, got, want)
	}
}

// sortedRows is a query's rows, whatever order they come in.
func (p *pipeline) sortedRows(sql string) string {
	rows := strings.Split(p.query(sql), "; ")
	slices.Sort(rows)
	return strings.Join(rows, "; ")
}

// awaitsNoReaders waits until no session holds anything, but for the one that asks.
func (p *pipeline) awaitsNoReaders() {
	p.t.Helper()
	p.awaits(`SELECT name, holder FROM read_holds WHERE holder_type IN ('reader', 'transaction') AND holder <> 'session ' || pg_backend_pid()
		UNION ALL SELECT id, NULL FROM mz_internal.mz_subscriptions`, "")
}

type heardUpdate struct {
	at, diff int
	row      string
}

// A listener reads a SUBSCRIBE that has PROGRESS through a cursor, and checks the order of what comes.
type listener struct {
	*pipeline
	updates []heardUpdate
	// progress is the time of the last progress row.
	progress int
}

func (p *pipeline) listen(subscribe string) *listener {
	p.t.Helper()
	l := &listener{}
	l.resume(p, subscribe)
	return l
}

// resume goes on in a new session, and forgets what no progress row has covered.
func (l *listener) resume(p *pipeline, subscribe string) {
	p.t.Helper()
	l.pipeline = p.session()
	l.updates = slices.DeleteFunc(l.updates, func(u heardUpdate) bool { return u.at >= l.progress })
	l.exec("BEGIN", "DECLARE c CURSOR FOR "+subscribe)
}

// fetch takes what is ready, or gives the error that ends the subscription.
func (l *listener) fetch() (failure string) {
	l.t.Helper()
	rows := l.query("FETCH ALL c")
	if strings.HasPrefix(rows, "ERROR") || rows == "" {
		return "ended: " + rows
	}
	for row := range strings.SplitSeq(rows, "; ") {
		parts := strings.SplitN(row, "|", 4)
		at, err := strconv.Atoi(parts[0])
		cliCheck(l.t, err)
		if n := len(l.updates); at < l.progress || n > 0 && at < l.updates[n-1].at {
			l.t.Fatalf("%s comes after a later time, with progress at %d", row, l.progress)
		}
		if parts[1] == "t" {
			l.progress = at
			continue
		}
		diff, err := strconv.Atoi(parts[2])
		cliCheck(l.t, err)
		l.updates = append(l.updates, heardUpdate{at, diff, parts[3]})
	}
	return ""
}

// through fetches until a time is complete.
func (l *listener) through(t int) *listener {
	l.t.Helper()
	for l.progress <= t {
		if failure := l.fetch(); failure != "" {
			l.t.Fatal(failure)
		}
	}
	return l
}

// ends fetches until the subscription fails, and checks how the error begins.
func (l *listener) ends(want string) {
	l.t.Helper()
	var failure string
	for deadline := time.Now().Add(harness.Patience); failure == "" && time.Now().Before(deadline); {
		failure = l.fetch()
	}
	if !strings.HasPrefix(failure, "ended: ERROR "+want) {
		l.t.Fatalf("got %q, want the error %s", failure, want)
	}
	l.exec("ROLLBACK")
}

// heard checks the updates so far, as "+1 row": by time, and then by their text.
func (l *listener) heard(want string) {
	l.t.Helper()
	updates := slices.Clone(l.updates)
	slices.SortFunc(updates, func(a, b heardUpdate) int {
		if a.at != b.at {
			return a.at - b.at
		}
		return strings.Compare(a.row, b.row)
	})
	var got []string
	for _, u := range updates {
		got = append(got, fmt.Sprintf("%+d %s", u.diff, u.row))
	}
	if got := strings.Join(got, "; "); got != want {
		l.t.Fatalf("heard %s\nwant  %s", got, want)
	}
}

// sumAt is the updates through a time, as sortedRows shows rows.
func (l *listener) sumAt(t int) string {
	l.t.Helper()
	sum, seen := map[string]int{}, map[heardUpdate]bool{}
	for _, u := range l.updates {
		once := heardUpdate{at: u.at, row: u.row}
		if seen[once] || u.diff == 0 {
			l.t.Fatalf("%+v is not consolidated", u)
		}
		if seen[once] = true; u.at <= t {
			sum[u.row] += u.diff
		}
	}
	var rows []string
	for _, row := range slices.Sorted(maps.Keys(sum)) {
		if sum[row] < 0 {
			l.t.Fatalf("at %d, %s has the count %d", t, row, sum[row])
		}
		rows = append(rows, slices.Repeat([]string{row}, sum[row])...)
	}
	return strings.Join(rows, "; ")
}

// agreesAt checks the sum of the updates against a query at a time.
func (l *listener) agreesAt(p *pipeline, query string, t int) {
	l.t.Helper()
	if got, want := l.through(t).sumAt(t), p.sortedRows(fmt.Sprint(query, " AS OF ", t)); got != want {
		l.t.Fatalf("%s AS OF %d\ngives        %.500s\nupdates give %.500s", query, t, want, got)
	}
}
