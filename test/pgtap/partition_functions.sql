-- partitions, add_partition, truncate_partition, drop_partition and insert_overwrite.
SET client_min_messages = warning;
SET search_path = public, acid_hive;
SELECT no_plan();

CREATE TABLE t (a int, y int, m text) USING acid_hive WITH (partitioned_by = 'y,m');
CREATE TABLE flat (a int, d date) USING acid_hive;
CREATE TABLE heap (a int);
CREATE FUNCTION parts() RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(string_agg(part, ' '), '') FROM partitions('t')
$$;
CREATE FUNCTION content() RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(string_agg(t::text, ' ' ORDER BY a), '') FROM t
$$;
CREATE PROCEDURE reload() LANGUAGE sql AS $$
    SELECT drop_partition('t', part) FROM partitions('t');
    INSERT INTO t VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 10, 'a');
$$;

CALL reload();
SELECT is(parts(), 'y=1/m=a y=1/m=b y=10/m=a', 'partitions are made on demand');
SELECT is_empty('SELECT partitions(''flat'')', 'an unpartitioned table lists none');

SELECT is(add_partition('t', 'Y=02/M=x%2Fy'), true, 'add_partition');
SELECT is(parts(), 'y=1/m=a y=1/m=b y=10/m=a y=2/m=x%2Fy', 'under the name that a row would give');
SELECT throws_ok($$SELECT add_partition('t', 'y=1/m=a')$$, '42710');
SELECT is(add_partition('t', 'y=1/m=a', if_not_exists => true), false, 'if_not_exists');

SELECT is(truncate_partition('t', 'y=1/m=a'), 1::bigint, 'truncate_partition');
SELECT is(content(), '(2,1,b) (3,10,a)', 'removes the rows');
SELECT is(parts(), 'y=1/m=a y=1/m=b y=10/m=a y=2/m=x%2Fy', 'and keeps the partition');
BEGIN;
SELECT drop_partition('t', 'y=1') AS dropped \gset
ROLLBACK;
SELECT is(content(), '(2,1,b) (3,10,a)', 'ROLLBACK undoes a drop');
SELECT is(drop_partition('t', 'y=1'), 2::bigint, 'the first keys match several partitions');
SELECT is(parts() || ' ' || content(), 'y=10/m=a y=2/m=x%2Fy (3,10,a)', 'but no longer value');
SELECT throws_ok($$SELECT drop_partition('t', 'y=1')$$, '42704');
SELECT throws_ok($$SELECT truncate_partition('t', 'y=1/m=a')$$, '42704');
SELECT is(drop_partition('t', 'y=1', if_exists => true), 0::bigint, 'if_exists');

BEGIN;
INSERT INTO t VALUES (4, 5, 'a');
SELECT drop_partition('t', 'y=5/m=a') AS dropped \gset
INSERT INTO t VALUES (5, 5, 'a');
COMMIT;
SELECT is(content(), '(3,10,a) (5,5,a)', 'a drop takes the transaction''s earlier rows alone');

-- insert_overwrite
CALL reload();
SELECT is(insert_overwrite('t', 'SELECT a + 10 FROM t;', 'y=1/m=a'), 3::bigint, 'a static partition');
SELECT is(content(), '(2,1,b) (3,10,a) (11,1,a) (12,1,a) (13,1,a)', 'reads the old rows');
SELECT is(min(kind), 'base', 'and gets a base') FROM files('t') WHERE part = 'y=1/m=a';
SELECT is(insert_overwrite('t', 'SELECT 1 WHERE false', 'y=1/m=a'), 0::bigint, 'with no rows');
SELECT is(content(), '(2,1,b) (3,10,a)', 'it is emptied');
SELECT is(insert_overwrite('t', 'VALUES (9)', 'y=1/m=b', if_not_exists => true), 0::bigint,
          'if_not_exists skips a partition');
SELECT is(insert_overwrite('t', 'VALUES (9)', 'y=1/m=''); --', if_not_exists => true), 1::bigint,
          'or makes it');
SELECT is(min(m), '''); --', 'a value stays text') FROM t WHERE a = 9;

CALL reload();
SELECT is(insert_overwrite('t', $$VALUES (7, 'b'), (8, 'c')$$, 'y=1'), 2::bigint, 'partly static');
SELECT is(content(), '(1,1,a) (3,10,a) (7,1,b) (8,1,c)', 'replaces what gets rows');
SELECT is(insert_overwrite('t', $$VALUES (5, 10, 'a'), (6, NULL, '')$$), 2::bigint, 'dynamic');
SELECT is(content(), '(1,1,a) (5,10,a) (6,,"") (7,1,b) (8,1,c)', 'likewise');
SELECT throws_ok($$SELECT insert_overwrite('t', 'SELECT 1 / (3 - g) FROM generate_series(1, 3) g', 'y=1/m=a')$$,
                 '22012');
INSERT INTO t VALUES (9, 1, 'a');
SELECT is(content(), '(1,1,a) (5,10,a) (6,,"") (7,1,b) (8,1,c) (9,1,a)',
          'a failed overwrite leaves no trace');

INSERT INTO flat VALUES (1, '2020-01-01');
SET acid_hive.dynamic_partition_mode = strict;
SELECT throws_like($$SELECT insert_overwrite('t', 'TABLE t')$$, '%strict mode%');
SELECT lives_ok($$SELECT insert_overwrite('t', 'SELECT 1, ''a''', 'y=1')$$, 'strict mode needs one value');
SELECT is(insert_overwrite('flat', $$SELECT '2', '2024-05-06'$$), 1::bigint, 'or no partitions');
RESET acid_hive.dynamic_partition_mode;
SELECT is(flat::text, (2, date '2024-05-06')::text, 'literals take the columns'' types') FROM flat;
SELECT insert_overwrite('flat', 'SELECT * FROM flat LIMIT 0') AS written \gset
SELECT is_empty('TABLE flat', 'no rows empty an unpartitioned table');

CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE odd (gone int, p positive, id int GENERATED ALWAYS AS IDENTITY,
                  twice int GENERATED ALWAYS AS (2 * id) STORED)
    USING acid_hive WITH (partitioned_by = p);
ALTER TABLE odd DROP gone;
SELECT insert_overwrite('odd', 'VALUES (21)', 'p=1') AS written \gset
SELECT is(odd::text, '(1,21,42)', 'dropped, generated and identity columns') FROM odd;
SELECT throws_ok($$SELECT insert_overwrite('odd', 'VALUES (1)', 'p=0')$$, '23514');

SELECT throws_ok('SELECT ' || call, state::char(5), NULL, call)
FROM (VALUES ($$partitions('heap')$$, '42809'),
             ($$drop_partition('heap', 'a=1')$$, '42809'),
             ($$drop_partition(1, 'a=1')$$, '42P01'),
             ($$drop_partition(NULL, 'y=1')$$, '22023'),
             ($$drop_partition('t', NULL)$$, '22023'),
             ($$drop_partition('t', '')$$, '22023'),
             ($$drop_partition('t', 'm=a')$$, '22023'),
             ($$drop_partition('t', 'y=one')$$, '22P02'),
             ($$drop_partition('flat', '')$$, '22023'),
             ($$drop_partition('t', 'y=1') FROM t$$, '55006'),
             ($$add_partition('t', 'y=1')$$, '22023'),
             ($$insert_overwrite('flat', 'TABLE flat', 'a=1')$$, '22023'),
             ($$insert_overwrite('t', NULL)$$, '22023'),
             ($$insert_overwrite('t', 'TABLE t', if_not_exists => true)$$, '22023'),
             ($$insert_overwrite('t', 'TABLE t', 'y=1')$$, '42601'),
             ($$insert_overwrite('t', 'SELECT 1')$$, '42601'),
             ($$insert_overwrite('t', 'TABLE t; DROP TABLE t')$$, '42601'),
             ($$insert_overwrite('t', 'SELECT * INTO u FROM t')$$, '42601'),
             ($$insert_overwrite('t', 'DELETE FROM t RETURNING *')$$, '22023')) AS cases (call, state);

CREATE RULE elsewhere AS ON INSERT TO flat DO INSTEAD INSERT INTO heap VALUES (1);
SELECT throws_ok($$SELECT insert_overwrite('flat', 'TABLE flat')$$, '0A000');

-- Triggers
CALL reload();
CREATE TABLE fired (id serial, event text);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO fired (event) SELECT format('%s %s %s', TG_WHEN, TG_OP, count(*)) FROM t;
    RETURN NULL;
END $$;
CREATE TRIGGER note_before BEFORE TRUNCATE OR DELETE ON t EXECUTE FUNCTION note();
CREATE TRIGGER note_after AFTER TRUNCATE OR DELETE OR INSERT ON t EXECUTE FUNCTION note();
SELECT truncate_partition('t', 'y=10') AS emptied \gset
SELECT insert_overwrite('t', 'VALUES (5), (6)', 'y=1/m=a') AS written \gset
SELECT is(string_agg(event, ', ' ORDER BY id),
          'BEFORE TRUNCATE 3, AFTER TRUNCATE 2, BEFORE TRUNCATE 2, AFTER INSERT 3, AFTER TRUNCATE 3',
          'TRUNCATE triggers fire, and DELETE triggers do not') FROM fired;

CREATE FUNCTION divert() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    NEW.m = 'b';
    RETURN NEW;
END $$;
CREATE TRIGGER divert BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION divert();
SELECT throws_ok($$SELECT insert_overwrite('t', 'VALUES (7)', 'y=1/m=a')$$, '23514', NULL,
                 'a trigger cannot turn an overwrite on another partition');
SELECT is(content(), '(2,1,b) (5,1,a) (6,1,a)', 'which keeps its rows');

SELECT * FROM finish();
