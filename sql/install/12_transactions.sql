CREATE FUNCTION acid_hive.open_txn(ttl interval = NULL, agent_info text = NULL,
        max_hold interval = NULL)
    RETURNS bigint LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_open_txn';
COMMENT ON FUNCTION acid_hive.open_txn IS 'opens a Hive transaction';

CREATE FUNCTION acid_hive.commit_txn(txn_id bigint)
    RETURNS void LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_commit_txn';
COMMENT ON FUNCTION acid_hive.commit_txn IS
    'commits a Hive transaction, as part of the calling PostgreSQL transaction';

CREATE FUNCTION acid_hive.abort_txn(txn_id bigint)
    RETURNS void LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_abort_txn';
COMMENT ON FUNCTION acid_hive.abort_txn IS 'aborts a Hive transaction and releases its locks';

CREATE FUNCTION acid_hive.txn_status(txn_id bigint)
    RETURNS text LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_txn_status';
COMMENT ON FUNCTION acid_hive.txn_status IS 'OPEN, COMMITTED or ABORTED; null if unknown';

CREATE FUNCTION acid_hive.allocate_write_id(txn_id bigint, db text, tbl text)
    RETURNS bigint LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_allocate_write_id';
COMMENT ON FUNCTION acid_hive.allocate_write_id IS
    'the write id of a Hive transaction for a table that another engine writes';

CREATE FUNCTION acid_hive.valid_write_ids(db text, tbl text, txn_id bigint = NULL)
    RETURNS text LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_valid_write_ids';
COMMENT ON FUNCTION acid_hive.valid_write_ids IS
    'which of those write ids are visible, now or to a transaction, as Hive spells it';

CREATE FUNCTION acid_hive.add_dynamic_partitions(txn_id bigint, db text, tbl text, parts text[],
        operation text = NULL)
    RETURNS void LANGUAGE C AS 'MODULE_PATHNAME', 'acid_hive_add_dynamic_partitions';
COMMENT ON FUNCTION acid_hive.add_dynamic_partitions IS
    'narrows the write set of a Hive transaction from a table to the partitions that it changed';

