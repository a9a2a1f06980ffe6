// Package sources is the runtime that all sources share. A connector only reads
// records and commits offsets; decoding, binding offsets to times, statistics,
// status and retries happen here.
//
// Invariants:
//
//   - A piece's rows, the offsets after it and the counters that count it are
//     one commit. So a source resumes exactly, and its statistics agree with its
//     data at every time.
//   - No record is passed over: one that does not decode stalls the source just
//     before it.
//   - Offsets go upstream only once their records are durable here, and never
//     slow ingestion. From then on those records are not needed again.
//   - A source is unreadable before the commit that completes its snapshot.
package sources
