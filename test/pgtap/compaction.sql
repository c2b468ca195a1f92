-- The arguments, privileges and views of compaction.  Nothing commits, so no worker takes part.
BEGIN;
SELECT plan(23);

CREATE TABLE t (id int) USING acid_hive;
CREATE TABLE parted (id int, day date) USING acid_hive WITH (partitioned_by = 'day');
CREATE TABLE plain (id int);

SELECT throws_ok($$SELECT acid_hive.compact('t', 'rebalance')$$, '22023', NULL, 'unknown type');
SELECT throws_ok($$SELECT acid_hive.compact('t', NULL)$$, '22023', NULL, 'null type');
SELECT throws_ok($$SELECT acid_hive.compact(NULL, 'minor')$$, '22023', NULL, 'null table');
SELECT throws_ok($$SELECT acid_hive.compact(0, 'minor')$$, '42P01', NULL, 'no such table');
SELECT throws_ok($$SELECT acid_hive.compact('plain', 'minor')$$, '42809', NULL, 'heap table');
SELECT throws_ok($$SELECT acid_hive.compact('t', 'minor', 'p=1')$$, '22023', NULL,
                 'partition of an unpartitioned table');
SELECT throws_ok($$SELECT acid_hive.compact('parted', 'minor', 'p=1')$$, '22023', NULL,
                 'wrong partition column');

SELECT acid_hive.compact('parted', 'Minor', 'DAY=2024-1-5') AS id \gset
SELECT results_eq(
    $$SELECT db, tbl, part COLLATE "default", type, state, worker_pid, started_at, duration, error
      FROM acid_hive.show_compactions$$,
    $$VALUES ('public' COLLATE "C", 'parted' COLLATE "C", 'day=2024-01-05', 'minor', 'initiated',
              NULL::int, NULL::timestamptz, NULL::interval, NULL)$$,
    'a new request');
SELECT is(acid_hive.compact('parted', 'minor', 'day=2024-01-05'), :id::bigint, 'a repeated request');
SELECT isnt(acid_hive.compact('parted', 'major', 'day=2024-01-05'), :id::bigint, 'another type');

SELECT throws_ok(format('SELECT acid_hive.wait_for_compaction(%s)', :id), '55000', NULL,
                 'waiting for an uncommitted request');
SELECT throws_ok($$SELECT acid_hive.wait_for_compaction(1000)$$, '22023', NULL, 'unknown id');
SELECT throws_ok($$SELECT acid_hive.wait_for_compaction(1, '-1s')$$, '22023',
                 'timeout must not be negative', 'negative timeout');
SELECT throws_ok($$SELECT acid_hive.abort_compaction(1000)$$, '22023', NULL, 'abort of an unknown id');
SELECT throws_ok(format('SELECT acid_hive.set_compaction_priority(%s, 1001)', :id), '22023', NULL,
                 'priority out of range');

CREATE ROLE regress_compaction_user;
SET ROLE regress_compaction_user;
SELECT throws_ok($$SELECT acid_hive.compact('t', 'minor')$$, '42501',
                 'permission denied for function compact', 'without grant_access');
SELECT lives_ok($$SELECT (SELECT json_agg(v) FROM acid_hive.show_compactions v),
                         (SELECT json_agg(v) FROM acid_hive.compaction_progress v),
                         (SELECT json_agg(v) FROM acid_hive.table_health v),
                         (SELECT json_agg(v) FROM acid_hive.show_workers v)$$, 'views are open');
RESET ROLE;
SELECT acid_hive.grant_access('regress_compaction_user') \gset
ALTER TABLE t OWNER TO regress_compaction_user;
SET ROLE regress_compaction_user;
SELECT lives_ok($$SELECT acid_hive.compact('t', 'minor')$$, 'the owner may compact');
SELECT throws_ok($$SELECT acid_hive.compact('parted', 'minor')$$, '42501',
                 'must be owner of table parted', 'others may not');
SELECT throws_ok(format('SELECT acid_hive.abort_compaction(%s)', :id), '42501',
                 'must be owner of table parted', 'nor abort');
RESET ROLE;

SELECT ok(acid_hive.abort_compaction(:id), 'abort');
SELECT is(acid_hive.wait_for_compaction(:id), 'aborted', 'an aborted request needs no wait');

SET transaction_read_only = on;
SELECT throws_ok($$SELECT acid_hive.compact('t', 'major')$$, '25006', NULL, 'read-only transaction');

SELECT * FROM finish();
ROLLBACK;
