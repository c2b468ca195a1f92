-- Hive's behaviour: every case of test/cases/locks.json that applies to this server's matrix.
SET client_min_messages = warning;
SET synchronous_commit = off;

CREATE TABLE lines (number serial, line text);
\copy lines (line) FROM 'test/cases/locks.json' (FORMAT csv, QUOTE e'\x01', DELIMITER e'\x02')
CREATE TABLE cases AS
    SELECT number, value ->> 'name' AS name, value -> 'steps' AS steps, NULL::text[] AS outcomes
    FROM jsonb_array_elements((SELECT string_agg(line, '' ORDER BY number)::jsonb FROM lines))
        WITH ORDINALITY AS c (value, number)
    WHERE value ->> 'matrix' IN ('both', current_setting('acid_hive.lock_matrix'));

-- A label that was never opened or locked stands for an id that was never issued.
CREATE FUNCTION id_of(ids jsonb, label text) RETURNS bigint STRICT LANGUAGE sql
    RETURN coalesce((ids ->> label)::bigint, 9);

CREATE FUNCTION take_step(step jsonb, INOUT ids jsonb, OUT outcome text) LANGUAGE plpgsql AS $$
DECLARE
    txn bigint := id_of(ids, step ->> 'txn');
    request bigint := id_of(ids, step ->> 'lock');
BEGIN
    outcome := 'ok';
    CASE step ->> 'op'
        WHEN 'open' THEN
            ids := ids || jsonb_build_object(step ->> 'txn', acid_hive.open_txn());
        WHEN 'lock' THEN
            SELECT * INTO request, outcome FROM acid_hive.lock_all(step -> 'components', txn);
            ids := ids || jsonb_build_object(step ->> 'lock', request);
        WHEN 'check' THEN outcome := acid_hive.check_lock(request);
        WHEN 'unlock' THEN PERFORM acid_hive.unlock(request);
        WHEN 'heartbeat' THEN PERFORM acid_hive.heartbeat(txn, request);
        WHEN 'commit' THEN PERFORM acid_hive.commit_txn(txn);
        WHEN 'abort' THEN PERFORM acid_hive.abort_txn(txn);
    END CASE;
EXCEPTION
    WHEN SQLSTATE 'LK001' THEN outcome := 'no_such_lock';
    WHEN SQLSTATE 'LK002' THEN outcome := 'no_such_txn';
    WHEN SQLSTATE 'LK003' THEN outcome := 'txn_aborted';
    WHEN SQLSTATE 'LK004' THEN outcome := 'txn_open';
    WHEN serialization_failure THEN outcome := 'write_conflict';
    WHEN deadlock_detected THEN outcome := 'deadlock';
END
$$;

DO $$
DECLARE
    test record;
    step jsonb;
    ids jsonb;
    outcome text;
    seen text[];
BEGIN
    FOR test IN SELECT * FROM cases ORDER BY number LOOP
        ids := '{}';
        seen := '{}';
        FOR step IN SELECT jsonb_array_elements(test.steps) LOOP
            SELECT * INTO ids, outcome FROM take_step(step, ids);
            seen := seen || outcome;
            COMMIT;
        END LOOP;
        UPDATE cases SET outcomes = seen WHERE number = test.number;
        PERFORM acid_hive.abort_txn(txn_id) FROM acid_hive.show_transactions;
        PERFORM acid_hive.unlock(lock_id) FROM acid_hive.show_locks;
    END LOOP;
END
$$;

SELECT plan(count(*)::int + 2) FROM cases;
SELECT cmp_ok(count(*), '>', 100::bigint, 'the cases were read') FROM cases;
SELECT is(outcomes,
          ARRAY(SELECT coalesce(step ->> 'expect', step ->> 'error', 'ok')
                FROM jsonb_array_elements(steps) step),
          name)
FROM cases ORDER BY number;
SELECT is_empty('TABLE acid_hive.show_locks', 'nothing is left');
SELECT finish();
