package slt

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"
)

// Conn is a session. Its results are text, and the server's errors are *pgconn.PgError.
type Conn interface {
	// Extended runs one statement.
	Extended(ctx context.Context, sql string) (*pgconn.Result, error)
	// Simple runs any number.
	Simple(ctx context.Context, sql string) ([]*pgconn.Result, error)
	Close(ctx context.Context) error
}

// Dial connects to a server. A user that is not empty replaces the URL's.
func Dial(ctx context.Context, url, user string) (Conn, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if user != "" {
		config.User = user
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return wireConn{conn}, nil
}

type wireConn struct{ *pgconn.PgConn }

func (c wireConn) Extended(ctx context.Context, sql string) (*pgconn.Result, error) {
	reader := c.ExecParams(ctx, sql, nil, nil, nil, nil)
	// Read keeps the columns only of a result that has rows.
	fields := append([]pgconn.FieldDescription(nil), reader.FieldDescriptions()...)
	result := reader.Read()
	result.FieldDescriptions = fields
	return result, result.Err
}

func (c wireConn) Simple(ctx context.Context, sql string) ([]*pgconn.Result, error) {
	return c.Exec(ctx, sql).ReadAll()
}
