-- Bindings are told apart by their spelling.
SELECT v, (SELECT e.v::text || count(*) FROM red WHERE red.k < e.v) FROM exact e

SELECT e.v, g.* FROM exact e, LATERAL (SELECT count(*), min(e.v::text || f.k) FROM exact f WHERE f.k <> e.v GROUP BY f.v) g

SELECT e.v, g.* FROM exact e, LATERAL (SELECT e.v::text, k FROM red WHERE k <> e.v ORDER BY k LIMIT 1) g

SELECT e.v, g.* FROM exact e, LATERAL (SELECT e.v::text UNION SELECT s FROM red EXCEPT SELECT '2') g

SELECT e.v, g.* FROM exact e, LATERAL (SELECT count(*) OVER (), e.v::text FROM red WHERE k <> e.v) g

SELECT e.v, (WITH RECURSIVE r (t) AS (SELECT e.v::text UNION SELECT t || '0' FROM r WHERE length(t) < 4) SELECT max(t) FROM r) FROM exact e

-- An equality does not carry a spelling over.
SELECT a.v, b.v FROM exact a JOIN exact b ON a.v = b.v WHERE a.v::text = '1.0'

SELECT a.v, b.v FROM exact a JOIN exact b ON a.v = b.v WHERE a.v = 1.000

SELECT * FROM (SELECT v, count(*) OVER (PARTITION BY v) FROM exact) w WHERE v::text = '1.0'

-- Too many rows fail exactly where they are asked for.
SELECT (SELECT v FROM green WHERE k = red.k) FROM red

SELECT (SELECT v FROM green) FROM red

SELECT CASE WHEN v > 1 THEN (SELECT v FROM green) END FROM red

SELECT k FROM red WHERE (SELECT v FROM green WHERE k = red.k) > 0

SELECT k FROM red WHERE v = (SELECT v FROM green WHERE k = 1)

SELECT (SELECT v FROM green WHERE k > red.k AND v > 0) FROM red

SELECT (SELECT (SELECT v FROM blue WHERE k = red.k) FROM green WHERE k = red.v) FROM red

SELECT coalesce(v, (SELECT 1 / 0)) FROM red

SELECT k FROM red WHERE 6 / (SELECT min(v) FROM green WHERE k = red.k) > 1

SELECT k FROM red WHERE v = 6 / (SELECT count(*) FROM green WHERE k = 1)

SELECT (SELECT sum(6 / v) FROM green WHERE k = red.k) FROM red

SELECT (SELECT sum(6 / v) FROM green) FROM red

SELECT CASE WHEN v > 9 THEN (SELECT count(*) FROM green WHERE 6 / v = red.k) END FROM red

SELECT g.* FROM red, LATERAL (SELECT min(v) FROM green WHERE k = red.k) g WHERE 6 / min > 1

SELECT g.* FROM red, LATERAL (SELECT sum(6 / v) FROM green WHERE k = red.k GROUP BY s) g

-- The same subquery in two places.
SELECT (SELECT count(*) FROM green WHERE k = red.k) AS n, count(*) FROM red GROUP BY 1 ORDER BY 1

SELECT (SELECT max(v) FROM green WHERE k = red.k) BETWEEN k AND (SELECT min(v) FROM blue WHERE k < red.v) FROM red

SELECT CASE (SELECT max(v) FROM green) WHEN k THEN 1 WHEN (SELECT min(k) FROM blue WHERE v = red.v) THEN 2 END FROM red

SELECT (k, v) < (SELECT k, v FROM keyed WHERE k = red.k), ARRAY(SELECT v FROM green WHERE k = red.k ORDER BY v) FROM red

-- Outer columns in every place that takes a column.
SELECT g.* FROM red, LATERAL (SELECT red.k, red.k AS again, count(*) FROM green GROUP BY red.k) g

SELECT g.* FROM red LEFT JOIN LATERAL (SELECT DISTINCT red.v, k FROM green WHERE v = 1) g ON true

SELECT g.* FROM red, LATERAL (SELECT k, sum(red.v + k) OVER (PARTITION BY red.k ORDER BY red.v, k) FROM green) g

SELECT (SELECT max(red.k) + count(*) FROM green) FROM red

SELECT k, k AS again FROM red UNION SELECT v, v FROM green ORDER BY 2

-- An empty group's value is not always NULL or zero.
SELECT (SELECT regr_count(k, v) FROM green WHERE k = red.k), (SELECT json_agg(v ORDER BY v)::text FROM green WHERE k = red.k) FROM red

SELECT (SELECT to_json(v) FROM keyed WHERE v = red.v AND k = 1 + 0 * k)::text FROM red

SELECT (SELECT count(*) FROM green WHERE to_json(k)::text < j::text) FROM (SELECT to_json(k) AS j FROM red) r

-- Membership in an array, with and without an index.
SELECT k = ANY ('{1, NULL}'), k = ANY ('{}'), k = ANY (NULL::int[]), s = ANY ('{{a}, {b}}') FROM green

-- Joins that change places.
SELECT a.k, b.v, c.s FROM red a LEFT JOIN green b ON b.k = a.v JOIN keyed c ON c.k = a.k WHERE a.v IN (SELECT v FROM blue)

SELECT a.k, c.s FROM red a, keyed c WHERE c.k = a.k AND EXISTS (SELECT FROM blue WHERE k = c.k AND v < c.v)

SELECT a.k, b.* FROM red a LEFT JOIN (SELECT k, coalesce(v, 7) FROM green) b ON b.k = a.k

-- Tests cross an equality between types that compare as they are, and no other.
SELECT * FROM (SELECT DISTINCT k::int2 AS k, s::varchar FROM red) a JOIN green b ON a.k::int8 = b.k AND a.s = b.s::name WHERE b.k IN (1, 2) AND a.s > ''

SELECT * FROM (SELECT DISTINCT k > 1 AS big, k::oid AS o FROM red) a JOIN green b ON a.big::int = b.k AND a.o::int8 = b.v WHERE b.k > 0 AND b.v < 3

SELECT * FROM green WHERE k IN (SELECT big::int FROM (SELECT DISTINCT k > 1 AS big FROM red) a)

SELECT * FROM (SELECT DISTINCT k::real AS x FROM red) a JOIN (SELECT DISTINCT v::float8 AS y FROM green) b ON x = y WHERE y >= 1
