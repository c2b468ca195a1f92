-- The columns that TxnHandler's lock and transaction calls use.  Hive's jars have no schema script.
CREATE TABLE "TXNS" ("TXN_ID" bigserial PRIMARY KEY, "TXN_STATE" char, "TXN_TYPE" int,
    "TXN_STARTED" bigint, "TXN_LAST_HEARTBEAT" bigint, "TXN_USER" text, "TXN_HOST" text,
    "TXN_META_INFO" text);
CREATE TABLE "TXN_COMPONENTS" ("TC_TXNID" bigint REFERENCES "TXNS", "TC_DATABASE" text NOT NULL,
    "TC_TABLE" text, "TC_PARTITION" text, "TC_OPERATION_TYPE" char, "TC_WRITEID" bigint);
CREATE TABLE "COMPLETED_TXN_COMPONENTS" ("CTC_TXNID" bigint, "CTC_DATABASE" text,
    "CTC_TABLE" text, "CTC_PARTITION" text, "CTC_WRITEID" bigint, "CTC_UPDATE_DELETE" char);
CREATE TABLE "WRITE_SET" ("WS_TXNID" bigint, "WS_COMMIT_ID" bigint, "WS_DATABASE" text,
    "WS_TABLE" text NOT NULL, "WS_PARTITION" text, "WS_OPERATION_TYPE" char);
CREATE TABLE "HIVE_LOCKS" ("HL_LOCK_EXT_ID" bigint, "HL_LOCK_INT_ID" bigint, "HL_TXNID" bigint,
    "HL_DB" text, "HL_TABLE" text, "HL_PARTITION" text, "HL_LOCK_STATE" char, "HL_LOCK_TYPE" char,
    "HL_LAST_HEARTBEAT" bigint, "HL_ACQUIRED_AT" bigint, "HL_USER" text, "HL_HOST" text,
    "HL_AGENT_INFO" text, "HL_BLOCKEDBY_EXT_ID" bigint, "HL_BLOCKEDBY_INT_ID" bigint,
    PRIMARY KEY ("HL_LOCK_EXT_ID", "HL_LOCK_INT_ID"));
CREATE TABLE "NEXT_WRITE_ID" ("NWI_DATABASE" text, "NWI_TABLE" text, "NWI_NEXT" bigint);
CREATE TABLE "TXN_TO_WRITE_ID" ("T2W_TXNID" bigint, "T2W_DATABASE" text, "T2W_TABLE" text,
    "T2W_WRITEID" bigint);
CREATE TABLE "MIN_HISTORY_LEVEL" ("MHL_TXNID" bigint, "MHL_MIN_OPEN_TXNID" bigint);
CREATE TABLE "REPL_TXN_MAP" ("RTM_REPL_POLICY" text, "RTM_TARGET_TXN_ID" bigint);
-- A commit looks here for its compaction, and finds none.
CREATE TABLE "COMPACTION_QUEUE" ("CQ_ID" text, "CQ_DATABASE" text, "CQ_TABLE" text,
    "CQ_PARTITION" text, "CQ_STATE" text, "CQ_TYPE" text, "CQ_TBLPROPERTIES" text,
    "CQ_WORKER_ID" text, "CQ_START" text, "CQ_RUN_AS" text, "CQ_HIGHEST_WRITE_ID" text,
    "CQ_META_INFO" text, "CQ_HADOOP_JOB_ID" text, "CQ_ERROR_MESSAGE" text, "CQ_ENQUEUE_TIME" text,
    "CQ_WORKER_VERSION" text, "CQ_INITIATOR_ID" text, "CQ_INITIATOR_VERSION" text,
    "CQ_RETRY_RETENTION" text, "CQ_NEXT_TXN_ID" text, "CQ_COMMIT_TIME" text, "CQ_POOL_NAME" text,
    "CQ_NUMBER_OF_BUCKETS" text, "CQ_ORDER_BY" text, "CQ_TXN_ID" bigint);
CREATE TABLE "TXN_LOCK_TBL" AS SELECT 1::bigint AS "TXN_LOCK";
CREATE TABLE "NEXT_LOCK_ID" AS SELECT 1::bigint AS "NL_NEXT";
INSERT INTO "TXNS" VALUES (0, 'c', 0, 0, 0);
