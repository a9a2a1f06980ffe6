package test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/mzlite/mzlite/test/harness"
)

// A pipeline is a server with one connection, which is made again after a crash.
type pipeline struct {
	*harness.Server
	t       *testing.T
	conn    *pgconn.PgConn
	notices []string
}

func startPipeline(t *testing.T) *pipeline {
	t.Parallel()
	p := &pipeline{Server: harness.Start(t), t: t}
	p.connect()
	t.Cleanup(func() { _ = p.conn.Close(context.Background()) })
	return p
}

func (p *pipeline) connect() {
	config, err := pgconn.ParseConfig(p.URL())
	cliCheck(p.t, err)
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { p.notices = append(p.notices, notice.Message) }
	p.conn, err = pgconn.ConnectConfig(p.t.Context(), config)
	cliCheck(p.t, err)
}

// crash is kill -9, then whatever happens while the server is down, then a new start.
func (p *pipeline) crash(meanwhile ...func()) {
	p.Kill()
	_ = p.conn.Close(p.t.Context()) // The other end is gone.
	for _, happen := range meanwhile {
		happen()
	}
	p.Start()
	p.connect()
}

// query is a statement's rows, as "a|b; c|NULL", or else its error, as "ERROR code message".
func (p *pipeline) query(sql string) string {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), harness.Patience)
	defer cancel()
	result := p.conn.ExecParams(ctx, sql, nil, nil, nil, nil)
	var rows []string
	for result.NextRow() {
		var values []string
		for _, value := range result.Values() {
			if values = append(values, string(value)); value == nil {
				values[len(values)-1] = "NULL"
			}
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	_, err := result.Close()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return fmt.Sprint("ERROR ", failure.Code, " ", failure.Message)
	} else if err != nil {
		p.t.Fatalf("%s: %v", sql, err)
	}
	return strings.Join(rows, "; ")
}

func (p *pipeline) number(sql string) int {
	p.t.Helper()
	n, err := strconv.Atoi(p.query(sql))
	cliCheck(p.t, err)
	return n
}

func (p *pipeline) exec(statements ...string) {
	p.t.Helper()
	for _, sql := range statements {
		p.expect(sql, "")
	}
}

func (p *pipeline) expect(sql, want string) {
	p.t.Helper()
	if got := p.query(sql); got != want {
		p.t.Fatalf("%s\ngives %s\nwant  %s", sql, got, want)
	}
}

// awaits repeats a query until it gives what is wanted.
func (p *pipeline) awaits(sql, want string) {
	p.t.Helper()
	for deadline := time.Now().Add(harness.Patience); p.query(sql) != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.expect(sql, want)
		}
	}
}

// awaitsStatus waits for the status, and any error, of the only source.
func (p *pipeline) awaitsStatus(want string) {
	p.t.Helper()
	p.awaits("SELECT status || coalesce(': ' || error, '') FROM mz_internal.mz_source_statuses", want)
}

func (p *pipeline) path(name string) string { return filepath.Join(p.FilesDir, name) }

// write puts a whole new file under a name, as an editor does.
func (p *pipeline) write(name, contents string) {
	cliCheck(p.t, errors.Join(os.WriteFile(p.path(".new"), []byte(contents), 0o600), os.Rename(p.path(".new"), p.path(name))))
}

func (p *pipeline) grow(name, more string) {
	file, err := os.OpenFile(p.path(name), os.O_APPEND|os.O_WRONLY, 0)
	cliCheck(p.t, err)
	_, err = file.WriteString(more)
	cliCheck(p.t, errors.Join(err, file.Close()))
}

// blobBytes is the size of the store's parts.
func (p *pipeline) blobBytes() (size int64) {
	cliCheck(p.t, filepath.WalkDir(filepath.Join(p.DataDir, "blob"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				size += info.Size()
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return size
}

// numberedLines is CSV records of 100 bytes, for the numbers from first up to end.
func numberedLines(first, end int) string {
	var lines strings.Builder
	for n := first; n < end; n++ {
		fmt.Fprintf(&lines, "%08d,%090d\n", n, n*7919)
	}
	return lines.String()
}
