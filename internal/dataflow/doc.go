// Package dataflow runs plans: a change of the inputs gives the change of the
// output. It does no I/O and reads no clock.
//
// A Flow is a tree of operators. A step pulls on the root; each operator pulls
// on its inputs and pushes chunks of updates to its consumer.
//
// Invariants:
//   - After each step, the sum of all that was emitted depends only on the
//     inputs' contents, not on how they got there. So does the sum of the errors.
//   - Within a step, updates may be unconsolidated, and a count may dip below zero.
//   - A chunk is not empty, holds at most repr.ChunkRows, and never changes.
//   - In a maintained flow, each step pulls on every operator exactly once.
//   - In a flow that runs once, every diff is positive, and an operator may be
//     stopped early or not pulled on at all.
package dataflow
