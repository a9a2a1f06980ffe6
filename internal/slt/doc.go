// Package slt runs sqllogictest scripts, in SQLite's dialect and Materialize's.
//
// A script is records, separated by empty lines:
//
//	statement ok | statement count N     then SQL
//	statement error [pgcode C] [regexp]  then SQL; also "query error"
//	query TYPES [OPTIONS] [label]        then SQL, "----" and the results
//	simple [conn=name,user=name]         then SQL, "----" and the results
//	mode standard | mode cockroach       a value a line, or a row a line
//	restart-server | reset-server        kill and restart; start afresh
//	hash-threshold N | halt | skipif E | onlyif E | subtest S | user U
//
// TYPES has a letter a column: T text, I integer, R or F real, B boolean, O oid.
// OPTIONS are joined by commas: nosort, rowsort, valuesort, colnames, multiline.
// Queries that share a label must give the same values. The engine E is
// postgresql. Only "simple" uses the simple protocol.
//
// Invariant: nothing passes by default. An unknown record ends the run, and
// neither a lost connection nor an internal error counts as the expected error.
package slt
