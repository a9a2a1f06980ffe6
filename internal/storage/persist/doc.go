// Package persist keeps each collection as a durable shard.
//
// It guarantees:
//
//   - A read at t, with since <= t < upper, always gives the same rows.
//   - The one write is compare-and-append over a group of shards that share an
//     upper. It happens whole or not at all, and a caller that is told of a
//     failure knows that it did not happen, unless the error is ErrInDoubt.
//   - A part reaches blob before consensus names it, so a crash can leave
//     garbage but never a hole.
//   - A part is deleted only when no state, no Version and no lease names it.
//
// A group's state is a log in the consensus store. An entry is a change to the
// state or, now and then, the whole of it, which lets the earlier entries go.
// A shard's state is its since and a list of runs in order of time; a run is
// the parts that one append or one compaction made.
package persist
