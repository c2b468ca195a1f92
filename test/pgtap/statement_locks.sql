-- The locks that each statement takes, and that explain_locks says so.
SET client_min_messages = warning;
SELECT no_plan();

CREATE TABLE flat (a int) USING acid_hive;
CREATE TABLE t (a int, p int) USING acid_hive WITH (partitioned_by = p);
CREATE TABLE two (a int, d date, s text) USING acid_hive WITH (partitioned_by = 'd,s');
CREATE TABLE heap (a int, p int);
CREATE VIEW v AS SELECT * FROM t WHERE p > 1;
CREATE TABLE parent (k int, a int) PARTITION BY LIST (k);
CREATE TABLE c1 PARTITION OF parent FOR VALUES IN (1) USING acid_hive;
CREATE TABLE c2 PARTITION OF parent FOR VALUES IN (2) USING acid_hive;
CREATE TABLE ancestor (a int);
CREATE TABLE heir () INHERITS (ancestor) USING acid_hive;
CREATE MATERIALIZED VIEW mv USING acid_hive AS SELECT 1 AS a;
CREATE SCHEMA s CREATE TABLE inner_table (a int) USING acid_hive;
INSERT INTO flat VALUES (1);
INSERT INTO t VALUES (1, 1), (2, 2), (3, 3);
INSERT INTO two VALUES (1, '2024-01-01', 'ab'), (2, '2024-02-01', 'b/c'), (3, NULL, '');
INSERT INTO parent VALUES (1, 1), (2, 2);
CREATE FUNCTION stable_one() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';

-- R is SHARED_READ, W the lock of UPDATE, and X EXCLUSIVE.
CREATE FUNCTION brief(object text, lock_type text) RETURNS text LANGUAGE sql AS $$
    SELECT regexp_replace(object, '^public\.', '') || ':' ||
        CASE lock_type WHEN 'SHARED_READ' THEN 'R' WHEN 'EXCLUSIVE' THEN 'X'
            WHEN CASE current_setting('acid_hive.lock_matrix')
                WHEN 'hive3' THEN 'SHARED_WRITE' ELSE 'EXCL_WRITE' END THEN 'W'
            ELSE lock_type END
$$;
CREATE FUNCTION explained(statement text) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(string_agg(l, ' ' ORDER BY l COLLATE "C"), '')
    FROM acid_hive.explain_locks(statement), brief(object, lock_type) l
$$;
-- Runs the statement and rolls it back.  A semicolon parts one request from the next.
CREATE FUNCTION taken(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    locks text;
BEGIN
    EXECUTE statement;
    SELECT coalesce(string_agg(request, '; ' ORDER BY lock_id), '') INTO locks
    FROM (SELECT lock_id, string_agg(l, ' ' ORDER BY l COLLATE "C") AS request
          FROM acid_hive.show_locks, brief(concat_ws('.', db, tbl, part), lock_type) l
          GROUP BY lock_id) requests;
    RAISE SQLSTATE 'UNDO1';
EXCEPTION WHEN SQLSTATE 'UNDO1' THEN
    RETURN locks;
END $$;
-- Only Hive 3 locks the table, here in brackets, beside the partitions that are read.
CREATE FUNCTION expected(locks text) RETURNS text LANGUAGE sql AS $$
    SELECT regexp_replace(locks, '\[(.*?)\]',
        CASE current_setting('acid_hive.lock_matrix') WHEN 'hive3' THEN '\1' ELSE '' END, 'g')
$$;

CREATE TABLE cases (statement text, locks text);
INSERT INTO cases VALUES
    ('SELECT * FROM heap', ''),
    ('SELECT * FROM flat', 'flat:R'),
    ('SELECT * FROM t', 't.p=1:R t.p=2:R t.p=3:R[ t:R]'),
    ('SELECT * FROM t WHERE p = 2', 't.p=2:R[ t:R]'),
    ('SELECT * FROM t WHERE p = 9', 't:R'),
    ('SELECT * FROM v WHERE p <> 3', 't.p=2:R[ t:R]'),
    ('SELECT * FROM flat TABLESAMPLE BERNOULLI (50)', 'flat:R'),
    ('SELECT (SELECT max(a) FROM flat) FROM t WHERE p = 1', 'flat:R t.p=1:R[ t:R]'),
    ('SELECT * FROM t WHERE p = 1 FOR UPDATE', 't.p=1:W'),
    ('SELECT * FROM flat, t WHERE p = 1 FOR SHARE OF flat', 'flat:W t.p=1:R[ t:R]'),
    ('DECLARE c CURSOR FOR SELECT * FROM flat FOR UPDATE', 'flat:W'),

    ('INSERT INTO flat VALUES (1)', 'flat:R'),
    ('INSERT INTO t VALUES (1, 7)', 't.p=7:R'),
    ('INSERT INTO t (a) VALUES (1)', 't.p=__HIVE_DEFAULT_PARTITION__:R'),
    ('INSERT INTO t VALUES (1, 7), (2, 7)', 't.p=7:R'),
    ('INSERT INTO t VALUES (1, 7), (2, 8)', 't:R'),
    ('INSERT INTO t VALUES (1, stable_one())', 't.p=1:R'),
    ('INSERT INTO t VALUES (1, random())', 't:R'),
    ('INSERT INTO t SELECT a, 7 FROM flat ORDER BY a LIMIT 1', 'flat:R t.p=7:R'),
    ('INSERT INTO t SELECT a, a FROM flat', 'flat:R t:R'),
    ('INSERT INTO two SELECT a, ''2024-01-01'', a FROM flat', 'flat:R two:R'),
    ('INSERT INTO v VALUES (1, 7)', 't.p=7:R'),

    ('UPDATE flat SET a = 2', 'flat:W'),
    ('UPDATE t SET a = 2 WHERE p IN (1, 3)', 't.p=1:W t.p=3:W'),
    ('UPDATE t SET p = 8 WHERE p = 1', 't.p=1:W t:R'),
    ('UPDATE t SET a = 2 WHERE p = 9', 't:W'),
    ('UPDATE t SET a = o.a FROM t o WHERE t.p = 1 AND o.p <= 2', 't.p=1:W t.p=2:R[ t:R]'),
    ('UPDATE v SET a = 2', 't.p=2:W t.p=3:W'),
    ('UPDATE heap SET a = flat.a FROM flat', 'flat:R'),
    ('DELETE FROM t WHERE p = 2', 't.p=2:W'),
    ('WITH gone AS (DELETE FROM t WHERE p = 1 RETURNING a) INSERT INTO flat TABLE gone',
     'flat:R t.p=1:W'),
    ('MERGE INTO t USING flat ON t.a = flat.a AND p = 1 WHEN MATCHED THEN DELETE', 'flat:R t.p=1:W'),
    ('MERGE INTO t USING flat ON t.a = flat.a AND p = 2 WHEN MATCHED THEN UPDATE SET a = 0 '
     'WHEN NOT MATCHED THEN INSERT VALUES (1, 5)', 'flat:R t.p=2:W t:R'),
    ('MERGE INTO flat USING heap ON false WHEN NOT MATCHED THEN INSERT VALUES (1)', 'flat:R'),

    ('SELECT * FROM ancestor', 'heir:R'),
    ('DELETE FROM ONLY ancestor', ''),
    ('UPDATE parent SET a = 0', 'c1:W c2:W'),
    ('UPDATE parent SET a = 0 WHERE k = 2', 'c2:W'),
    ('UPDATE parent SET a = 0 WHERE k = stable_one()', 'c1:W'),
    ('SELECT * FROM parent WHERE k = 1 FOR UPDATE', 'c1:W'),

    -- Pruning
    ('DELETE FROM t WHERE p BETWEEN 2 AND 2.5', 't.p=2:W'),
    ('DELETE FROM t WHERE NOT (p = 1 OR p = 2)', 't.p=3:W'),
    ('DELETE FROM t WHERE p = stable_one()', 't.p=1:W'),
    ('DELETE FROM t WHERE (p = 1 AND a = 5) OR (p = 3 AND a = 6)', 't.p=1:W t.p=3:W'),
    ('DELETE FROM t WHERE p % 2 = 0', 't.p=2:W'),
    ('DELETE FROM t WHERE p = 1 OR a = 2', 't.p=1:W t.p=2:W t.p=3:W'),
    ('DELETE FROM t WHERE p = (random() * 0)::int', 't.p=1:W t.p=2:W t.p=3:W'),
    ('DELETE FROM t WHERE p = (SELECT 1)', 't.p=1:W t.p=2:W t.p=3:W'),
    ('DELETE FROM t WHERE a = 2 AND 1 / (p - 1) = 1', 't.p=1:W t.p=2:W t.p=3:W'),
    ('DELETE FROM two WHERE d IS NULL', 'two.d=__HIVE_DEFAULT_PARTITION__/s=:W'),
    ('DELETE FROM two WHERE d > timestamptz ''2024-01-15''', 'two.d=2024-02-01/s=b%2Fc:W'),
    ('DELETE FROM two WHERE s LIKE ''a%''', 'two.d=2024-01-01/s=ab:W'),
    ('DELETE FROM two WHERE extract(month FROM d) = 1', 'two.d=2024-01-01/s=ab:W'),
    ('DELETE FROM two WHERE (d, s) >= (''2024-01-01'', ''b'')', 'two.d=2024-02-01/s=b%2Fc:W'),

    -- Utility statements
    ('COPY t TO ''/dev/null''', 't.p=1:R t.p=2:R t.p=3:R[ t:R]'),
    ('COPY t FROM ''/dev/null''', 't:R'),
    ('COPY (SELECT * FROM flat) TO ''/dev/null''', 'flat:R'),
    ('CREATE TABLE n (a int) USING acid_hive', 'public:R'),
    ('CREATE TABLE n AS TABLE flat', 'flat:R'),
    ('DROP TABLE flat, heap, two', 'flat:X two:X'),
    ('DROP TABLE parent', 'c1:X c2:X'),
    ('DROP TABLE c1', 'c1:X'),
    ('DROP SCHEMA s CASCADE', 's:X'),
    ('TRUNCATE t, ancestor', 'heir:X t:X'),
    ('ALTER TABLE t ADD b int', 't:X'),
    ('ALTER TABLE t RENAME a TO b', 't:X'),
    ('ALTER TABLE t SET (compression = lz4)', 't:R'),
    ('ALTER TABLE t RESET (compression)', 't:X'),
    ('ALTER TABLE t SET (clustered_by = a, buckets = 2)', 't:X'),
    ('ALTER TABLE t ALTER a SET STATISTICS 10', 't:R'),
    ('ALTER TABLE heap SET ACCESS METHOD acid_hive', 'heap:X'),
    ('ALTER TABLE heap ADD b int', ''),
    ('ALTER TABLE t RENAME TO u', 't:X u:X'),
    ('ALTER TABLE t SET SCHEMA s', 's.t:X t:X'),
    ('ALTER SCHEMA s RENAME TO s2', 's2:X s:X'),
    ('REFRESH MATERIALIZED VIEW mv', 'mv:X'),

    -- Whole partitions
    ('SELECT acid_hive.add_partition(''t'', ''p=7'')', 't:R'),
    ('SELECT acid_hive.truncate_partition(''t'', ''P=01'')', 't.p=1:X'),
    ('SELECT acid_hive.drop_partition(''two'', part => ''d=2024-01-01'')', 'two.d=2024-01-01/s=ab:X'),
    ('SELECT acid_hive.insert_overwrite(''flat'', ''SELECT a FROM t WHERE p = 1'')',
     'flat:X t.p=1:R[ t:R]'),
    ('SELECT acid_hive.insert_overwrite(''t'', ''TABLE flat'', ''p=2'')', 'flat:R t.p=2:X'),
    ('SELECT acid_hive.insert_overwrite(''t'', ''SELECT a, a FROM flat'')', 'flat:R t:X');

SELECT is(explained(statement), expected(locks), 'explained: ' || statement) FROM cases;
SELECT is(taken(statement), expected(locks), 'taken: ' || statement) FROM cases;

SELECT is(taken('EXPLAIN UPDATE flat SET a = 1'), '', 'EXPLAIN takes no lock');
SELECT is(taken('EXPLAIN ANALYZE UPDATE flat SET a = 1'), 'flat:W', 'EXPLAIN ANALYZE does');
SELECT is(taken('SELECT acid_hive.explain_locks(''DELETE FROM flat'')'), '', 'explain_locks takes none');
SELECT is(count(*), 1::bigint, 'and runs nothing') FROM flat;
SELECT is(taken('CREATE TABLE n USING acid_hive AS TABLE flat'), 'flat:R; public:R; n:R',
          'CREATE TABLE AS locks its source, its schema and the new table');
SELECT is(taken('DECLARE c CURSOR FOR SELECT * FROM t WHERE p = 2 FOR UPDATE; MOVE c; '
                'DELETE FROM t WHERE CURRENT OF c') ~ 'p=[13]|t:W', false,
          'WHERE CURRENT OF leaves other partitions free');
SELECT is(taken('INSERT INTO parent VALUES (2, 0)'), 'c2:R', 'a routed row locks where it arrives');
SELECT is(taken('ALTER TABLE ancestor ADD b int'), 'heir:X', 'ALTER locks the children it reaches');
CREATE MATERIALIZED VIEW dependent USING acid_hive AS TABLE heap;
SELECT is(taken('DROP TABLE heap CASCADE'), 'dependent:X', 'and CASCADE what it drops');

SET plan_cache_mode = force_generic_plan;
PREPARE put (bigint) AS INSERT INTO t VALUES (0, $1);
PREPARE remove (int[]) AS DELETE FROM t WHERE p = ANY ($1);
PREPARE routed (int) AS DELETE FROM parent WHERE k = $1;
SELECT is(taken('EXECUTE put (4)'), 't.p=4:R', 'a parameter fixes the partition');
SELECT is(taken('EXECUTE remove (''{1,3}'')'), 't.p=1:W t.p=3:W', 'a parameter prunes');
SELECT is(taken('EXECUTE remove (''{2}'')'), 't.p=2:W', 'anew each time');
SELECT is(taken('EXECUTE routed (2)'), 'c2:W', 'also PostgreSQL''s partitions');
RESET plan_cache_mode;

SELECT throws_ok(format('SELECT acid_hive.explain_locks(%L)', statement), state::char(5), NULL,
                 'not explained: ' || statement)
FROM (VALUES ('', '42601'), ('SELECT 1; SELECT 2', '42601'), ('SELEC', '42601'),
             ('TABLE nope', '42P01'), ('SELECT $1', '42P02'), ('EXECUTE put (1)', '0A000'),
             ('SELECT acid_hive.drop_partition(''t'', a::text) FROM flat', '0A000'))
    AS refused (statement, state);

SELECT * FROM finish();
