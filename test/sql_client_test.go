package test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/mzlite/mzlite/test/harness"
)

// A sqlClient is a session whose every outcome is a line of text.
type sqlClient struct {
	t    *testing.T
	conn *pgconn.PgConn
}

func sqlDial(t *testing.T, server *harness.Server) sqlClient {
	t.Helper()
	return sqlClient{t, server.Connect().PgConn()}
}

const sqlLost = "connection lost"

// try gives "error" and the SQLSTATE or, of the last statement, the tag. If
// that returns rows, they follow in sorted order, and stand alone for a SELECT.
func (c sqlClient) try(sql string, args ...any) string {
	results, err := c.conn.Exec(c.t.Context(), fmt.Sprintf(sql, args...)).ReadAll()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return "error " + refusal.Code
	} else if err != nil {
		return sqlLost
	}
	last := results[len(results)-1]
	var words []string
	for _, row := range last.Rows {
		values := make([]string, len(row))
		for i, value := range row {
			if values[i] = string(value); value == nil {
				values[i] = "NULL"
			}
		}
		words = append(words, strings.Join(values, "|"))
	}
	if slices.Sort(words); !last.CommandTag.Select() || last.FieldDescriptions == nil && len(words) == 0 {
		words = slices.Insert(words, 0, last.CommandTag.String())
	}
	return strings.Join(words, " ")
}

// expect fails the test unless the outcome is one of those that want lists, parted by " or ".
func (c sqlClient) expect(want, sql string, args ...any) string {
	c.t.Helper()
	got := c.try(sql, args...)
	if !slices.Contains(strings.Split(want, " or "), got) {
		c.t.Errorf("%s: got %q, want %q", fmt.Sprintf(sql, args...), got, want)
	}
	return got
}

func (c sqlClient) must(sql string, args ...any) {
	c.t.Helper()
	if got := c.try(sql, args...); strings.HasPrefix(got, "error") || got == sqlLost {
		c.t.Errorf("%s: %s", fmt.Sprintf(sql, args...), got)
	}
}

// sqlTogether runs some clients at once, and waits for them all.
func sqlTogether(t *testing.T, server *harness.Server, clients int, work func(c sqlClient, n int)) {
	t.Helper()
	var all sync.WaitGroup
	start := make(chan struct{})
	for n := range clients {
		c := sqlDial(t, server)
		all.Go(func() {
			<-start
			work(c, n)
		})
	}
	close(start)
	all.Wait()
}
