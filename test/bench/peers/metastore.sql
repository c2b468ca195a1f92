-- The tables that Hive 3.1's TxnHandler needs for locks and transactions, with Hive's indexes.
CREATE TABLE txns (txn_id bigint PRIMARY KEY, txn_state char(1), txn_started bigint,
    txn_last_heartbeat bigint, txn_user varchar, txn_host varchar, txn_agent_info varchar,
    txn_meta_info varchar, txn_heartbeat_count int, txn_type int);
CREATE TABLE txn_components (tc_txnid bigint REFERENCES txns, tc_database varchar,
    tc_table varchar, tc_partition varchar, tc_operation_type char(1), tc_writeid bigint);
CREATE INDEX ON txn_components USING hash (tc_txnid);
CREATE TABLE completed_txn_components (ctc_txnid bigint, ctc_database varchar, ctc_table varchar,
    ctc_partition varchar, ctc_timestamp timestamp DEFAULT now(), ctc_writeid bigint,
    ctc_update_delete char(1));
CREATE INDEX ON completed_txn_components (ctc_database, ctc_table, ctc_partition);
CREATE TABLE hive_locks (hl_lock_ext_id bigint, hl_lock_int_id bigint, hl_txnid bigint,
    hl_db varchar, hl_table varchar, hl_partition varchar, hl_lock_state char(1),
    hl_lock_type char(1), hl_last_heartbeat bigint, hl_acquired_at bigint, hl_user varchar,
    hl_host varchar, hl_heartbeat_count int, hl_agent_info varchar, hl_blockedby_ext_id bigint,
    hl_blockedby_int_id bigint, PRIMARY KEY (hl_lock_ext_id, hl_lock_int_id));
CREATE INDEX ON hive_locks USING hash (hl_txnid);
CREATE TABLE write_set (ws_database varchar, ws_table varchar, ws_partition varchar,
    ws_txnid bigint, ws_commit_id bigint, ws_operation_type char(1));
CREATE TABLE txn_to_write_id (t2w_txnid bigint, t2w_database varchar, t2w_table varchar,
    t2w_writeid bigint);
CREATE TABLE min_history_level (mhl_txnid bigint PRIMARY KEY, mhl_min_open_txnid bigint);
CREATE INDEX ON min_history_level (mhl_min_open_txnid);
CREATE TABLE materialization_rebuild_locks (mrl_txn_id bigint PRIMARY KEY, mrl_db_name varchar,
    mrl_tbl_name varchar, mrl_last_heartbeat bigint);
CREATE TABLE aux_table (mt_key1 varchar, mt_key2 bigint, mt_comment varchar,
    PRIMARY KEY (mt_key1, mt_key2));
CREATE TABLE next_txn_id AS SELECT 1::bigint AS ntxn_next;
CREATE TABLE next_lock_id AS SELECT 1::bigint AS nl_next;
