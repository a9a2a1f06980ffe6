// Package bench measures the real server, over the wire. Every figure that
// matters is a ratio to a baseline taken in the same run, and every result is
// checked before it counts. `make bench` runs it; docs/performance.md has the figures.
package bench
