package repr

import (
	"math"
	"time"
)

// Time is a point in the store's one total order: microseconds since the epoch.
type Time int64

// EndOfTime is later than every commit.
const EndOfTime Time = math.MaxInt64

// Units of Time.
const (
	Millisecond Time = 1000
	Second           = 1000 * Millisecond
)

// Millis is the time as users see it. It rounds up, so a read at a whole
// millisecond sees every update that is shown with that millisecond.
func (t Time) Millis() int64 { return int64((t + Millisecond - 1) / Millisecond) }

// Clock is the time as a clock shows it.
func (t Time) Clock() time.Time { return time.UnixMicro(int64(t)).UTC() }

// Ceil is the first whole millisecond at or after t.
func (t Time) Ceil() Time { return Time(t.Millis()) * Millisecond }

// Floor is the last whole millisecond at or before t.
func (t Time) Floor() Time { return t - t%Millisecond }
