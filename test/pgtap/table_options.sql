-- A table's options: every route by which they arrive, and what is refused.
SET client_min_messages = warning;
SELECT no_plan();

CREATE FUNCTION options(tbl regclass) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(string_agg(o, ' ' ORDER BY o COLLATE "C"), '')
    FROM pg_class, unnest(reloptions) o WHERE oid = tbl
$$;
CREATE FUNCTION layout(tbl regclass) RETURNS text LANGUAGE sql AS $$
    SELECT format('%s partitions, %s buckets', count(DISTINCT nullif(part, '')), count(DISTINCT file))
    FROM acid_hive.files(tbl)
$$;
CREATE TABLE twin AS SELECT g AS id, g % 3 AS p, 'row ' || g AS v FROM generate_series(1, 60) g;

CREATE TABLE t (id int, p int, v text) USING acid_hive
    WITH (clustered_by = ' ID , v', buckets = '4', partitioned_by = p, compression = 'ZSTD',
          no_auto_compaction, delta_num_threshold = 3, delta_pct_threshold = 0.5,
          tblproperties = '{"owner": "it''s me"}', autovacuum_enabled = off);
SELECT is(options('t'),
    'autovacuum_enabled=off buckets=4 clustered_by=id,v compression=zstd delta_num_threshold=3 '
    'delta_pct_threshold=0.5 no_auto_compaction=true partitioned_by=p '
    'tblproperties={"owner": "it''s me"}', 'options are stored in one form');
INSERT INTO t TABLE twin;
SELECT is(layout('t'), '3 partitions, 4 buckets', 'and shape the files');

CREATE TABLE quoted ("A,b" int, "select" int, "x""y" int) USING acid_hive
    WITH (partitioned_by = '"A,b",select,"x""y"');
SELECT is(options('quoted'), 'partitioned_by="A,b",select,"x""y"', 'columns can have any name');

SELECT throws_ok(format('CREATE TABLE bad (a int, b int, j json) USING acid_hive WITH (%s)', o),
                 state::char(5), NULL, o)
FROM (VALUES ('buckets = 4', '22023'),
             ('clustered_by = a', '22023'),
             ('clustered_by = a, buckets = 0', '22023'),
             ('clustered_by = a, buckets = 4097', '22023'),
             ('clustered_by = a, buckets = many', '22023'),
             ('clustered_by = a, buckets = 2, partitioned_by = a', '22023'),
             ('clustered_by = j, buckets = 2', '0A000'),
             ('partitioned_by = j', '0A000'),
             ('partitioned_by = nope', '42703'),
             ('partitioned_by = ctid', '42703'),
             ('partitioned_by = ''a,A''', '42701'),
             ('partitioned_by = ''''', '22023'),
             ('partitioned_by = ''a,,b''', '22023'),
             ('partitioned_by = a, partitioned_by = b', '22023'),
             ('partitioned_by = ''' || repeat('a,', 32) || 'a''', '54011'),
             ('compression = gzip', '22023'),
             ('no_auto_compaction = maybe', '22023'),
             ('delta_num_threshold = 0', '22023'),
             ('delta_pct_threshold = -1', '22023'),
             ('delta_pct_threshold = ''NaN''', '22023'),
             ('tblproperties = ''[]''', '22023'),
             ('tblproperties = ''{"a": 1}''', '22023'),
             ('tblproperties = ''{"a": {"b": "c"}}''', '22023'),
             ('tblproperties = ''{''', '22P02'),
             ('bukets = 4', '22023')) AS cases (o, state);
SELECT throws_ok(format('ALTER TABLE t SET (tblproperties = ''{"a": "%s"}'')', repeat('x', 4090)),
                 '53400', NULL, 'table properties have a limit');
SELECT throws_ok('CREATE TABLE bad (a int) WITH (compression = zlib)', '22023', NULL,
                 'a heap table does not take our options');

-- Other ways to create a table
CREATE TABLE made USING acid_hive WITH (partitioned_by = p) AS TABLE twin;
SELECT is(layout('made'), '3 partitions, 1 buckets', 'CREATE TABLE AS');
CREATE TABLE named (a, b, c) USING acid_hive WITH (partitioned_by = b) AS TABLE twin WITH NO DATA;
SELECT is(options('named'), 'partitioned_by=b', 'with column names and no data');
DO $$ BEGIN
    EXECUTE 'EXPLAIN ANALYZE CREATE TABLE explained USING acid_hive WITH (partitioned_by = p) AS TABLE twin';
END $$;
SELECT is(layout('explained'), '3 partitions, 1 buckets', 'under EXPLAIN ANALYZE');
PREPARE source AS TABLE twin;
CREATE TABLE executed USING acid_hive WITH (partitioned_by = p) AS EXECUTE source;
SELECT is(layout('executed'), '3 partitions, 1 buckets', 'from a prepared statement');

CREATE MATERIALIZED VIEW mv USING acid_hive WITH (partitioned_by = p) AS TABLE twin;
REFRESH MATERIALIZED VIEW mv;
SELECT is(layout('mv'), '3 partitions, 1 buckets', 'a materialized view, refreshed');
ALTER MATERIALIZED VIEW mv SET (clustered_by = id, buckets = 2, fillfactor = 90);
SELECT is(layout('mv'), '3 partitions, 2 buckets', 'and altered');

CREATE FUNCTION make_again() RETURNS text LANGUAGE plpgsql AS $$ BEGIN
    DROP TABLE IF EXISTS again;
    CREATE TABLE again (a serial, b int) USING acid_hive WITH (partitioned_by = b);
    ALTER TABLE again SET (compression = lz4);
    RETURN options('again');
END $$;
SELECT is(make_again(), 'compression=lz4 partitioned_by=b', 'a cached statement keeps its options')
FROM generate_series(1, 2);

SET default_table_access_method = acid_hive;
CREATE TABLE by_default (a int, b int) WITH (partitioned_by = b);
CREATE SCHEMA s CREATE TABLE one (a int, b int) WITH (partitioned_by = b) CREATE TABLE two (a int);
CREATE TABLE parent (k int, b int) PARTITION BY LIST (k);
CREATE TABLE child PARTITION OF parent FOR VALUES IN (1) WITH (partitioned_by = b);
CREATE MATERIALIZED VIEW heap_view USING heap AS TABLE twin;
CREATE UNIQUE INDEX ON heap_view (id);
SELECT lives_ok('REFRESH MATERIALIZED VIEW CONCURRENTLY heap_view',
                'the default does not reach the temporary tables of REFRESH');
RESET default_table_access_method;
SELECT is(options('by_default'), 'partitioned_by=b', 'default_table_access_method');
SELECT is(options('s.one') || '/' || options('s.two'), 'partitioned_by=b/', 'CREATE SCHEMA');
SELECT is(options('child'), 'partitioned_by=b', 'a partition of a partitioned table');

CREATE TABLE like_bare (LIKE t) USING acid_hive;
CREATE TABLE like_all (LIKE made INCLUDING ALL) USING acid_hive WITH (compression = "none");
CREATE TABLE like_heap (LIKE t INCLUDING ALL);
SELECT is(options('like_bare'), '', 'LIKE copies no options');
SELECT is(options('like_all'), 'compression=none partitioned_by=p', 'unless it includes storage');
SELECT is(options('like_heap'), '', 'and never to a heap table');

-- ALTER TABLE
ALTER TABLE t RESET (no_auto_compaction, delta_num_threshold, delta_pct_threshold, tblproperties,
                     autovacuum_enabled),
              SET (compression = snappy, fillfactor = 50);
SELECT is(options('t'), 'buckets=4 clustered_by=id,v compression=snappy fillfactor=50 partitioned_by=p',
          'SET and RESET mix our options with PostgreSQL''s');
SELECT throws_ok('ALTER TABLE t SET (compression = lz4, fillfactor = 1)', '22023');
SELECT throws_ok('ALTER TABLE t RESET (buckets)', '22023');
SELECT throws_ok('ALTER TABLE t RESET (buckets = 4)', '42601');
SELECT throws_ok('ALTER TABLE twin SET (buckets = 4)', '22023');
BEGIN;
ALTER TABLE t SET (buckets = 2, partitioned_by = v, clustered_by = id);
ROLLBACK;
SELECT is(options('t'), 'buckets=4 clustered_by=id,v compression=snappy fillfactor=50 partitioned_by=p',
          'errors and ROLLBACK leave the options');
SELECT is(layout('t'), '3 partitions, 4 buckets', 'and the files');

ALTER TABLE t SET (buckets = 2);
SELECT is(layout('t'), '3 partitions, 2 buckets', 'a new number of buckets moves the rows');
ALTER TABLE t RESET (partitioned_by, clustered_by, buckets);
SELECT is(layout('t'), '0 partitions, 1 buckets', 'so does RESET');
ALTER TABLE t ADD COLUMN q int DEFAULT 7, SET (partitioned_by = 'q,p'), ALTER id TYPE bigint;
SELECT results_eq('SELECT acid_hive.partitions(''t'')', '{q=7/p=0,q=7/p=1,q=7/p=2}'::text[],
                  'an option can name a column that the same statement adds');
SELECT bag_eq('SELECT id, p, v FROM t', 'TABLE twin', 'no row was lost on the way');

-- SET ACCESS METHOD
CREATE TABLE moved WITH (fillfactor = 70) AS TABLE twin;
BEGIN;
ALTER TABLE moved SET ACCESS METHOD acid_hive, SET (partitioned_by = p);
ROLLBACK;
SELECT is(options('moved'), 'fillfactor=70', 'a conversion can be rolled back');
ALTER TABLE moved SET ACCESS METHOD acid_hive, SET (partitioned_by = p);
SELECT is(layout('moved'), '3 partitions, 1 buckets', 'it takes options');
BEGIN;
ALTER TABLE moved SET ACCESS METHOD heap;
ROLLBACK;
SELECT is(options('moved'), 'fillfactor=70 partitioned_by=p', 'the way back can be rolled back');
SELECT bag_eq('TABLE moved', 'TABLE twin', 'with the rows');
SELECT throws_ok('ALTER TABLE moved SET ACCESS METHOD heap, SET (compression = lz4)', '22023');
ALTER TABLE moved SET ACCESS METHOD heap, SET (fillfactor = 80);
SELECT is(options('moved'), 'fillfactor=80', 'a heap table loses our options');
SELECT bag_eq('TABLE moved', 'TABLE twin', 'and keeps its rows');

CREATE TABLE long_value USING acid_hive
    AS SELECT string_agg(md5(g::text), '') AS v FROM generate_series(1, 5000) g;
ALTER TABLE long_value SET ACCESS METHOD heap;
SELECT is(length(v), 160000, 'even those that need a TOAST table') FROM long_value;

SELECT * FROM finish();
