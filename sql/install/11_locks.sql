CREATE FUNCTION acid_hive.lock(lock_type text, db text, tbl text = NULL, part text = NULL,
        txn_id bigint = NULL, operation text = NULL, wait interval = '0', scope text = 'lease',
        ttl interval = NULL, agent_info text = NULL, request_key text = NULL,
        max_hold interval = NULL)
    RETURNS TABLE (lock_id bigint, state text) ROWS 1
    LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_lock';
COMMENT ON FUNCTION acid_hive.lock IS 'asks for a lock on a database, table or partition';

CREATE FUNCTION acid_hive.lock_all(components jsonb, txn_id bigint = NULL, wait interval = '0',
        scope text = 'lease', ttl interval = NULL, agent_info text = NULL,
        request_key text = NULL, max_hold interval = NULL)
    RETURNS TABLE (lock_id bigint, state text) ROWS 1
    LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_lock_all';
COMMENT ON FUNCTION acid_hive.lock_all IS 'asks for several locks, granted all or none';

CREATE FUNCTION acid_hive.acquire_mutex(path text, wait interval = '5s', tries integer = 1,
        scope text = 'session', ttl interval = NULL, agent_info text = NULL,
        request_key text = NULL, max_hold interval = NULL)
    RETURNS bigint LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_acquire_mutex';
COMMENT ON FUNCTION acid_hive.acquire_mutex IS
    'takes an exclusive lock on a path; returns its id, or null with nothing left queued';

CREATE FUNCTION acid_hive.check_lock(lock_id bigint, wait interval = '0')
    RETURNS text LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_check_lock';
COMMENT ON FUNCTION acid_hive.check_lock IS 'renews a lock and returns ACQUIRED or WAITING';

CREATE FUNCTION acid_hive.heartbeat(txn_id bigint = NULL, lock_id bigint = NULL)
    RETURNS timestamptz LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_heartbeat';
COMMENT ON FUNCTION acid_hive.heartbeat IS
    'renews a transaction or a lock and returns its new deadline';

CREATE FUNCTION acid_hive.unlock(lock_id bigint)
    RETURNS boolean LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_unlock';
COMMENT ON FUNCTION acid_hive.unlock IS 'releases a lock; false if it was not held any more';

CREATE FUNCTION acid_hive.fence(lock_id bigint)
    RETURNS void LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_fence';
COMMENT ON FUNCTION acid_hive.fence IS
    'fails unless the lock is held, and keeps it from passing on until this transaction ends';

CREATE FUNCTION acid_hive.cancel_lock(lock_id bigint, reason text = NULL)
    RETURNS boolean LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_cancel_lock';
COMMENT ON FUNCTION acid_hive.cancel_lock IS
    'takes a lock from its holder, aborting its transaction';

CREATE FUNCTION acid_hive.cancel_stale_locks(older_than interval)
    RETURNS SETOF bigint LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_cancel_stale_locks';
COMMENT ON FUNCTION acid_hive.cancel_stale_locks IS
    'cancels the leases that have had no heartbeat for this long, and returns their ids';

