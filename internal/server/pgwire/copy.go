package pgwire

import (
	"cmp"
	"io"
	"slices"

	"github.com/jackc/pgproto3/v2"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func copyFormats(columns int, binary bool) (overall byte, each []uint16) {
	if binary {
		overall = pgproto3.BinaryFormat
	}
	return overall, slices.Repeat([]uint16{uint16(overall)}, columns)
}

// CopyIn implements engine.Client.
func (c *conn) CopyIn(columns int, binary bool) (io.Reader, error) {
	overall, each := copyFormats(columns, binary)
	c.out.send(&pgproto3.CopyInResponse{OverallFormat: overall, ColumnFormatCodes: each})
	return &copyReader{conn: c}, c.out.flush()
}

// copyReader is the bodies of CopyData messages, end to end. None is ever held whole.
type copyReader struct {
	conn *conn
	// inData is set while the message in hand is CopyData.
	inData bool
	err    error
}

func (r *copyReader) Read(p []byte) (int, error) {
	c := r.conn
	for r.err == nil && (!r.inData || c.in.unread == 0) {
		r.err = r.advance()
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err := c.in.Read(p)
	if err != nil {
		r.err = r.lost(err)
	}
	return n, r.err
}

func (r *copyReader) advance() error {
	c := r.conn
	kind, err := c.in.next(0)
	if err != nil {
		return r.lost(err)
	}
	r.inData = kind == 'd'
	switch kind {
	case 'd', 'H', 'S':
		// Clients send Sync after Execute before they learn that it was a COPY.
		return c.ctx.Err()
	case 'c':
		return io.EOF
	case 'f':
		var m pgproto3.CopyFail
		if err := c.receive(&m); err != nil {
			return r.lost(err)
		}
		return sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", m.Message)
	}
	return r.lost(violation("unexpected message type 0x%02X during COPY from stdin", kind))
}

// lost ends the connection. The end of the socket must not pass for the end of the data.
func (r *copyReader) lost(cause error) error {
	r.conn.fatal = cause
	return sqlerr.New(sqlerr.ConnectionFailure, "connection lost during COPY from stdin")
}

// CopyOut implements engine.Client.
func (c *conn) CopyOut(columns int, binary bool) (io.WriteCloser, error) {
	overall, each := copyFormats(columns, binary)
	c.out.send(&pgproto3.CopyOutResponse{OverallFormat: overall, ColumnFormatCodes: each})
	return copyWriter{c}, c.out.err
}

type copyWriter struct{ conn *conn }

func (w copyWriter) Write(p []byte) (int, error) {
	out := &w.conn.out
	if err := cmp.Or(w.conn.ctx.Err(), out.end(append(out.begin('d'), p...))); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w copyWriter) Close() error {
	w.conn.out.send(&pgproto3.CopyDone{})
	return w.conn.out.err
}
