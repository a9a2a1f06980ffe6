//go:build integration

package binder_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/mzlite/mzlite/test/peers"
)

// TestPostgresAgrees holds the expectations of the cases against a real server.
func TestPostgresAgrees(t *testing.T) {
	conn, err := pgconn.Connect(t.Context(), peers.Postgres(t).URL)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	run := func(sql string) []*pgconn.Result {
		results, err := conn.Exec(t.Context(), sql).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		return results
	}
	run(readFile(t, "testdata/schema.sql"))
	typeName := func(oid uint32, typmod int32) string {
		return string(run(fmt.Sprintf("SELECT format_type(%d, nullif(%d, -1))", oid, typmod))[0].Rows[0][0])
	}
	runCases(t, "types", true, func(t *testing.T, sql string) string {
		description, err := conn.Prepare(t.Context(), "", sql, nil)
		if e, ok := errors.AsType[*pgconn.PgError](err); ok {
			return describeError(e.Code, int(e.Position), e.Message, e.Hint)
		} else if err != nil {
			t.Fatal(err)
		}
		var fields, params []string
		for _, field := range description.Fields {
			fields = append(fields, field.Name+" "+typeName(field.DataTypeOID, field.TypeModifier))
		}
		for _, oid := range description.ParamOIDs {
			params = append(params, typeName(oid, -1))
		}
		return describeResult(fields, params)
	})
	runCases(t, "rows", true, func(t *testing.T, sql string) string {
		result := conn.ExecParams(t.Context(), sql, nil, nil, nil, nil).Read()
		if e, ok := errors.AsType[*pgconn.PgError](result.Err); ok {
			return e.Code
		} else if result.Err != nil {
			t.Fatal(result.Err)
		}
		return describeRows(int(result.CommandTag.RowsAffected()), result.Rows)
	})
}
