-- Changes to columns, against a heap twin, above all to those that partition or bucket a table.
SET client_min_messages = warning;
SELECT no_plan();

CREATE FUNCTION option(tbl regclass, name text) RETURNS text LANGUAGE sql AS $$
    SELECT option_value FROM pg_class, pg_options_to_table(reloptions)
    WHERE oid = tbl AND option_name = name
$$;
CREATE FUNCTION parts(tbl regclass) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(part, ' ') FROM acid_hive.partitions(tbl)
$$;
CREATE FUNCTION alter_both(change text) RETURNS text LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE 'ALTER TABLE t ' || change;
    EXECUTE 'ALTER TABLE twin ' || change;
    RETURN bag_eq('SELECT t::text FROM t', 'SELECT twin::text FROM twin', change);
END $$;

CREATE TABLE twin (gone int, id int, p int, v varchar(10));
CREATE TABLE t (LIKE twin) USING acid_hive WITH (partitioned_by = p, clustered_by = id, buckets = 3);
INSERT INTO twin SELECT g, g, g % 2, 'row ' || g FROM generate_series(1, 30) g;
INSERT INTO t TABLE twin;

SELECT alter_both('DROP gone');
SELECT alter_both('ADD extra int DEFAULT 5');
SELECT alter_both('ADD gone text');
SELECT alter_both('ALTER v TYPE text');
SELECT alter_both('ALTER extra TYPE numeric USING extra / 2.0');
SELECT alter_both('RENAME v TO w');

SELECT acid_hive.location('t') AS location,
       (SELECT array_agg(directory ORDER BY directory) FROM acid_hive.files('t')) AS directories \gset
SELECT alter_both('RENAME id TO "Id"');
SELECT is(option('t', 'clustered_by'), '"Id"', 'the option follows a bucket column');
SELECT is(array_agg(directory ORDER BY directory), :'directories', 'with no rewrite')
FROM acid_hive.files('t');

BEGIN;
ALTER TABLE t RENAME p TO q;
ROLLBACK;
SELECT is(parts('t'), 'p=0 p=1', 'a rename can be rolled back');
SELECT alter_both('ADD unstored int DEFAULT 6');
SELECT alter_both('RENAME p TO q');
SELECT is(option('t', 'partitioned_by'), 'q', 'the option follows a partition column');
SELECT is(parts('t'), 'q=0 q=1', 'and so do the names');
SELECT is(acid_hive.location('t'), :'location', 'the table stays where it is');

SELECT alter_both('ALTER q TYPE timestamp USING timestamp ''2024-01-01'' + q * interval ''1 day''');
SELECT is(parts('t'), 'q=2024-01-01 00%3A00%3A00 q=2024-01-02 00%3A00%3A00', 'a new type, new names');
SET timezone = 'UTC';
SELECT alter_both('ALTER q TYPE timestamptz');
SELECT is(parts('t'), 'q=2024-01-01 00%3A00%3A00+00 q=2024-01-02 00%3A00%3A00+00',
          'even where PostgreSQL would not rewrite');
SELECT alter_both('ALTER "Id" TYPE bigint');
CREATE TABLE fresh (LIKE t INCLUDING STORAGE) USING acid_hive;
INSERT INTO fresh TABLE twin;
SELECT bag_eq('SELECT part, file, rows FROM acid_hive.files(''t'')',
              'SELECT part, file, rows FROM acid_hive.files(''fresh'')',
              'rows are where a fresh load puts them');

SELECT throws_ok('ALTER TABLE t ' || change, '0A000', NULL, change)
FROM unnest(ARRAY['DROP q', 'DROP "Id"', 'DROP q, ADD q int', 'DROP q, ALTER extra TYPE int',
                  'ALTER q TYPE json USING to_json(q)', 'ALTER "Id" TYPE oid']) change;
SELECT bag_eq('TABLE t', 'TABLE twin', 'what is refused changes nothing');
ALTER TABLE t RESET (partitioned_by);
SELECT alter_both('DROP q');

-- By way of a parent, a row type and CASCADE
CREATE TABLE parent (a int, p int);
CREATE TABLE child () INHERITS (parent) USING acid_hive WITH (partitioned_by = p);
INSERT INTO child VALUES (1, 2);
ALTER TABLE parent RENAME p TO q;
SELECT is(parts('child'), 'q=2', 'a rename reaches a child');
SELECT throws_ok('ALTER TABLE parent DROP q', '0A000');

CREATE TYPE shape AS (a int, p int);
CREATE TABLE typed OF shape USING acid_hive WITH (partitioned_by = p);
INSERT INTO typed VALUES (1, 2);
ALTER TYPE shape RENAME ATTRIBUTE p TO q CASCADE;
SELECT is(parts('typed'), 'q=2', 'and a typed table');
SELECT throws_ok('ALTER TYPE shape DROP ATTRIBUTE q CASCADE', '0A000');

CREATE SCHEMA s;
CREATE DOMAIN s.first AS int;
CREATE TABLE s.t (a int, p int, q int) USING acid_hive WITH (partitioned_by = 'p,q');
CREATE DOMAIN s.last AS int;
ALTER TABLE s.t ALTER p TYPE s.first, ALTER q TYPE s.last;
SELECT throws_ok('DROP DOMAIN s.first CASCADE', '0A000');
SELECT lives_ok('DROP SCHEMA s CASCADE', 'a key column can go if its table goes too');

SELECT * FROM finish();
