-- Bad input gets its SQLSTATE and changes nothing; input up to the limits is taken.
SET client_min_messages = warning;
SET search_path = public, acid_hive;
SELECT no_plan();

SELECT open_txn() AS txn \gset
CREATE FUNCTION partitions(count int) RETURNS jsonb LANGUAGE sql AS $$
    SELECT jsonb_agg(jsonb_build_object('type', 'EXCLUSIVE', 'db', 'd', 'table', 'wide',
                                        'partition', 'p=' || n))
    FROM generate_series(1, count) n
$$;

SELECT throws_ok('SELECT ' || replace(call, '$txn', :'txn'), '22023', NULL, call)
FROM unnest(ARRAY[
    $$lock(NULL, 'd')$$, $$lock('SHARED', 'd')$$, $$lock('', 'd')$$,
    $$lock('exclusive', NULL)$$, $$lock('exclusive', '')$$, $$lock('exclusive', 'd', '')$$,
    $$lock('exclusive', 'd', NULL, 'p=1')$$, $$lock('exclusive', 'd', 't', '')$$,
    $$lock('exclusive', repeat('d', 1025))$$, $$lock('exclusive', 'd', repeat('t', 1025))$$,
    $$lock('exclusive', 'd', 't', repeat('p', 1025))$$,
    $$lock('exclusive', 'd', operation => 'merge')$$,
    $$lock('exclusive', 'd', scope => 'global')$$, $$lock('exclusive', 'd', scope => NULL)$$,
    $$lock('exclusive', 'd', txn_id => $txn, scope => 'session')$$,
    $$lock('exclusive', 'd', txn_id => $txn, max_hold => '1s')$$,
    $$lock('exclusive', 'd', wait => NULL)$$, $$lock('exclusive', 'd', wait => '-1us')$$,
    $$lock('exclusive', 'd', wait => '178000000 years')$$,
    $$lock('exclusive', 'd', ttl => '0')$$, $$lock('exclusive', 'd', ttl => '-1s')$$,
    $$lock('exclusive', 'd', ttl => '11 years')$$, $$lock('exclusive', 'd', max_hold => '0')$$,
    $$lock('exclusive', 'd', request_key => '')$$,
    $$lock('exclusive', 'd', request_key => repeat('k', 1025))$$,
    $$lock('exclusive', 'd', agent_info => repeat('a', 1025))$$,
    $$lock_all(NULL)$$, $$lock_all('[]')$$, $$lock_all('{}')$$, $$lock_all('1')$$,
    $$lock_all('null')$$, $$lock_all('[1]')$$, $$lock_all('[[]]')$$, $$lock_all('[{}]')$$,
    $$lock_all('[{"type": "EXCLUSIVE"}]')$$, $$lock_all('[{"type": "EXCLUSIVE", "db": 1}]')$$,
    $$lock_all('[{"type": "EXCLUSIVE", "db": ["d"]}]')$$,
    $$lock_all('[{"type": "EXCLUSIVE", "db": "d", "tbl": "t"}]')$$,
    $$lock_all('[{"type": "EXCLUSIVE", "db": "d", "partition": "p=1"}]')$$,
    $$lock_all('[{"type": "EXCLUSIVE", "db": "d"}, null]')$$,
    $$check_lock(NULL)$$, $$check_lock(1, '-1s')$$, $$heartbeat()$$, $$unlock(NULL)$$,
    $$fence(NULL)$$, $$cancel_lock(NULL)$$, $$cancel_lock(1, repeat('r', 1025))$$,
    $$cancel_stale_locks(NULL)$$, $$cancel_stale_locks('-1s')$$,
    $$acquire_mutex(NULL)$$, $$acquire_mutex('')$$, $$acquire_mutex('/m', tries => 0)$$,
    $$acquire_mutex('/m', tries => NULL)$$, $$acquire_mutex('/m', NULL)$$,
    $$open_txn('-1s')$$, $$commit_txn(NULL)$$, $$abort_txn(NULL)$$, $$txn_status(NULL)$$,
    $$allocate_write_id(NULL, 'd', 't')$$, $$allocate_write_id($txn, 'd', NULL)$$,
    $$valid_write_ids(NULL, 't')$$,
    $$add_dynamic_partitions($txn, 'd', 't', NULL, 'update')$$,
    $$add_dynamic_partitions($txn, 'd', 't', '{p=1,NULL}', 'update')$$,
    $$add_dynamic_partitions($txn, 'd', 't', '{p=1}', 'select')$$,
    $$grant_access(NULL)$$]) call;
SELECT throws_ok('SELECT lock_all(partitions(100001))', '53400');
SELECT is(requests, 0::bigint, 'none of these was queued') FROM lock_stats;

SELECT lock_id FROM lock('Shared_Write', 'DB', 'Tbl', 'Day=Mon/A=x=Y/Loose', scope => 'SESSION',
                         operation => 'update') \gset
SELECT row_eq('SELECT db, tbl, part, lock_type, operation, scope, expires_at FROM show_locks',
              ROW('db'::text, 'tbl'::text, 'day=Mon/a=x=Y/Loose'::text, 'SHARED_WRITE'::text,
                  'UPDATE'::text, 'session'::text, NULL::timestamptz),
              'names and keys fold, and values do not');
SELECT is(state, 'ACQUIRED', 'the longest names')
FROM lock('exclusive', repeat('d', 1024), repeat('t', 1024), repeat('''', 1024));
SELECT is(state, 'ACQUIRED', 'the most components') FROM lock_all(partitions(100000));
SELECT is(state, 'WAITING', 'of which the last is held') FROM lock('shared_read', 'd', 'wide', 'p=100000');

SELECT throws_ok(format(call, :txn), 'LK001', NULL, 'a transaction is no lock: ' || call)
FROM unnest('{SELECT check_lock(%s),SELECT unlock(%s),SELECT fence(%s),SELECT cancel_lock(%s)}'::text[]) call;
SELECT throws_ok(format(call, :lock_id), 'LK002', NULL, 'a lock is no transaction: ' || call)
FROM unnest('{SELECT commit_txn(%s),SELECT abort_txn(%s),SELECT heartbeat(%s)}'::text[]) call;

SET acid_hive.max_ttl = '1min';
SELECT open_txn('1 day') AS capped \gset
SELECT is(expires_at - last_heartbeat, '1min', 'max_ttl caps a ttl')
FROM show_transactions WHERE txn_id = :capped;

SELECT set_eq('SELECT held || $$ $$ || requested FROM lock_matrix WHERE compatible',
              ARRAY['SHARED_READ SHARED_READ', 'SHARED_READ SHARED_WRITE', 'SHARED_READ EXCL_WRITE',
                    'SHARED_WRITE SHARED_READ', 'EXCL_WRITE SHARED_READ']
              || CASE current_setting('acid_hive.lock_matrix')
                     WHEN 'hive4' THEN '{SHARED_WRITE SHARED_WRITE}'::text[] END,
              'the matrix');
SELECT finish();
