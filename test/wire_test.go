package test

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/mzlite/mzlite/test/harness"
)

// wireEndless runs until it is cancelled.
const wireEndless = "SELECT count(*) FROM generate_series(1, 1000000000000)"

func TestWireStartup(t *testing.T) {
	t.Parallel()
	addr := harness.Start(t).Addr
	c := wireDial(t, addr)
	for _, request := range []pgproto3.FrontendMessage{&pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{}} {
		c.send(request)
		if answer, err := io.ReadAll(io.LimitReader(c.socket, 1)); string(answer) != "N" {
			t.Fatalf("%T got %q, %v", request, answer, err)
		}
	}
	c.send(wireStartup(pgproto3.ProtocolVersion32, "_pq_.new", "1", "client_encoding", "'utf-8'", "options", "-c TimeZone=asia/tokyo"))
	c.expectAmong("Negotiate(_pq_.new) BackendKeyData Status(client_encoding,UTF8) Status(TimeZone,Asia/Tokyo) Status(server_version,15.0) Ready(I)")

	for packet, want := range map[string]string{
		string(wireEncode(t, wireStartup(2<<16))):                 "FATAL(0A000)",
		string(wireEncode(t, wireStartup(3<<16, "user", ""))):     "FATAL(28000)",
		string(wireEncode(t, wireStartup(3<<16, "nonesuch", ""))): "FATAL(42704)",
		"\x00\x00\x00\x0c\x00\x03\x00\x00user":                    "FATAL(08P01)",
		"\x00\x00\x00\x08\x00\x03\x00\x00":                        "FATAL(08P01)",
		"\x00\x00\x00\x04":                                        "FATAL(08P01)",
		"GET / HTTP/1.1\r\n\r\n":                                  "FATAL(08P01)",
	} {
		c := wireDial(t, addr)
		c.write([]byte(packet))
		c.expect(want + " closed")
	}
}

func TestWireBadFrames(t *testing.T) {
	t.Parallel()
	addr := harness.Start(t).Addr
	for frame, want := range map[string]string{
		"Q\x7f\xff\xff\xff": "FATAL(54000) closed",
		"Q\x00\x00\x00\x01": "FATAL(08P01) closed",
		"Q\x00\x00\x00\x04": "FATAL(08P01) closed",
		"S\x00\x01\x00\x00": "FATAL(08P01) closed",
		"?\x00\x00\x00\x04": "FATAL(08P01) closed",
		"F\x00\x00\x00\x04": "ERROR(0A000) Ready(I)",
		"B\x00\x00\x00\x0e\x00\x00\x00\x00\x00\x01\xff\xff\xff\xf0": "FATAL(08P01) closed",
	} {
		c := wireLogin(t, addr)
		c.write([]byte(frame))
		c.expect(want)
	}
}

// Conversations with random bytes changed each end without a panic, which the
// harness would find in the log, and disturb no other connection.
func TestWireGarbledFrames(t *testing.T) {
	t.Parallel()
	addr := harness.Start(t).Addr
	bystander := wireLogin(t, addr)
	bystander.query("CREATE TABLE t (a int)", "Done(CREATE_TABLE)")
	conversation := wireEncode(t,
		wireStartup(pgproto3.ProtocolVersion30),
		&pgproto3.Parse{Name: "s", Query: "SELECT $1, $2", ParameterOIDs: []uint32{23, 1700}},
		&pgproto3.Bind{PreparedStatement: "s", ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{0, 0, 0, 1}, make([]byte, 8)}, ResultFormatCodes: []int16{0, 1}},
		&pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{MaxRows: 1}, &pgproto3.Close{ObjectType: 'S', Name: "s"}, &pgproto3.Sync{},
		&pgproto3.Query{String: "COPY t FROM STDIN"}, &pgproto3.CopyData{Data: []byte("1\n")}, &pgproto3.CopyFail{Message: "no"},
	)
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		garbled := slices.Clone(conversation)
		for range 1 + random.IntN(3) {
			garbled[random.IntN(len(garbled))] = []byte{0, 1, 0xff, byte(random.Uint32())}[random.IntN(4)]
		}
		c := wireDial(t, addr)
		c.write(garbled)
		// The server may have hung up already; what matters is that it does.
		_ = c.socket.(*net.TCPConn).CloseWrite()
		if _, err := io.Copy(io.Discard, c.socket); os.IsTimeout(err) {
			t.Fatalf("the server hangs on %q", garbled)
		}
		_ = c.socket.Close()
		bystander.query("SELECT count(*) FROM t", "Row(0)")
	}
}

func TestWireCancel(t *testing.T) {
	t.Parallel()
	addr := harness.Start(t).Addr
	c := wireLogin(t, addr)
	cancel := func(secret []byte) {
		request := wireDial(t, addr)
		request.send(&pgproto3.CancelRequest{ProcessID: c.key.ProcessID, SecretKey: secret})
		request.expect("closed")
	}
	// A COPY is known to be running once it asks for data.
	wrong := slices.Clone(c.key.SecretKey)
	wrong[0]++
	c.query("CREATE TABLE t (a int)", "Ready(I)")
	for secret, want := range map[string]string{string(wrong): "Done(COPY_1)", string(c.key.SecretKey): "ERROR(57014)"} {
		c.send(&pgproto3.Query{String: "COPY t FROM STDIN"})
		c.expect("CopyInResponse")
		cancel([]byte(secret))
		c.send(&pgproto3.CopyData{Data: []byte("1\n")}, &pgproto3.CopyDone{})
		c.expect(want + " Ready(I)")
	}

	c.send(&pgproto3.Query{String: "SELECT * FROM generate_series(1, 1000000000000) AS n"})
	c.expect("Columns(n:20) Row(1)")
	cancel(c.key.SecretKey)
	c.expectAmong("ERROR(57014) Ready(I)")

	cancel(c.key.SecretKey)
	c.query("SELECT count(*) FROM t", "Row(1)")
}

func TestWireLostClient(t *testing.T) {
	t.Parallel()
	addr := harness.Start(t).Addr
	c := wireLogin(t, addr)
	c.query("CREATE TABLE t (a int)", "Ready(I)")
	// Closing only the sending half lets the test see what the server does.
	hangUp := func(c *wireClient) {
		if err := c.socket.(*net.TCPConn).CloseWrite(); err != nil {
			t.Fatal(err)
		}
	}
	c.send(&pgproto3.Query{String: wireEndless}, &pgproto3.Terminate{})
	hangUp(c)
	c.expect("Columns(count:20) ERROR(57014) Ready(I) closed")

	c = wireLogin(t, addr)
	c.send(&pgproto3.Query{String: "COPY t FROM STDIN"}, &pgproto3.CopyData{Data: []byte("1\n")})
	hangUp(c)
	c.expect("CopyInResponse closed")
	wireLogin(t, addr).query("SELECT count(*) FROM t", "Row(0)")
}

func TestWireShutdown(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	idle, busy, paused, deaf := wireLogin(t, server.Addr), wireLogin(t, server.Addr), wireLogin(t, server.Addr), wireLogin(t, server.Addr)
	busy.send(&pgproto3.Parse{Query: wireEndless}, &pgproto3.Bind{}, &pgproto3.Flush{}, &pgproto3.Execute{}, &pgproto3.Sync{})
	busy.expect("ParseComplete BindComplete")
	paused.send(&pgproto3.Parse{Query: "VALUES (1), (1)"}, &pgproto3.Bind{}, &pgproto3.Execute{MaxRows: 1}, &pgproto3.Flush{})
	paused.expect("ParseComplete BindComplete Row(1) PortalSuspended")
	deaf.send(&pgproto3.Query{String: "SELECT repeat('x', 1000) FROM generate_series(1, 1000000000000)"})
	deaf.expect("Columns(repeat:25)")
	if status := server.Stop(); status != 0 {
		t.Errorf("exit status %d\n%s", status, server.Log())
	}
	for _, c := range []*wireClient{idle, busy, paused} {
		c.expect("FATAL(57P01) closed")
	}
}

func TestWireWithPgx(t *testing.T) {
	t.Parallel()
	conn, ctx := harness.Start(t).Connect(), t.Context()
	type row struct {
		N    int64
		F    float64
		Text string
		Data []byte
		At   time.Time
		None *bool
	}
	want := row{N: -1 << 40, F: 0.1, Text: strings.Repeat("é'", 1<<20), Data: []byte{0, 255}, At: time.UnixMicro(1_700_000_000_123_456)}
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		rows, _ := conn.Query(ctx, "SELECT $1::bigint, $2::float8, $3::text, $4::bytea, $5::timestamptz, $6::bool",
			mode, want.N, want.F, want.Text, want.Data, want.At, want.None)
		got, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[row])
		if err != nil || got.N != want.N || got.F != want.F || got.Text != want.Text || !slices.Equal(got.Data, want.Data) || !got.At.Equal(want.At) || got.None != nil {
			t.Errorf("%v: got %.40v, %v", mode, got, err)
		}
	}

	if _, err := conn.Exec(ctx, "CREATE TABLE t (a int NOT NULL)"); err != nil {
		t.Fatal(err)
	}
	var batch pgx.Batch
	for i := range 1000 {
		batch.Queue("INSERT INTO t VALUES ($1)", i)
	}
	var sum int
	batch.Queue("SELECT sum(a) FROM t").QueryRow(func(r pgx.Row) error { return r.Scan(&sum) })
	if err := conn.SendBatch(ctx, &batch).Close(); err != nil || sum != 499500 {
		t.Errorf("a batch gave %d, %v", sum, err)
	}

	_, err := conn.Exec(ctx, "INSERT INTO t VALUES (NULL)")
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != "23502" || e.TableName != "t" || e.ColumnName != "a" {
		t.Errorf("a violation gave %#v", err)
	}
}
