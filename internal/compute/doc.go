// Package compute runs dataflows over collections: materialized views, persist
// sinks, indexes and one-time queries.
//
// Each view and index has a goroutine that takes one step for each commit that
// touches its inputs, after that commit and off the writer's path. A view's
// writer compares what the shard should hold with what it holds, and appends
// the difference, so it may die at any point: it rebuilds at the shard's upper
// and replays each later change at its own time.
package compute
