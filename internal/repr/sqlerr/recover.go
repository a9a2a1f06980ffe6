package sqlerr

import (
	"log/slog"
	"runtime/debug"
)

// Recover, when deferred, turns a panic into an error, so that a bug ends one
// piece of work and not the server. A panic whose value is an *Error is that
// error; any other is logged with its stack.
func Recover(err *error, log *slog.Logger) {
	switch cause := recover().(type) {
	case nil:
	case *Error:
		*err = cause
	default:
		log.Error("recovered from a panic", "cause", cause, "stack", string(debug.Stack()))
		*err = New(InternalError, "internal error: %v", cause)
	}
}
