CREATE FUNCTION acid_hive.reload_resource_plan() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'acid_hive_reload_resource_plan';
COMMENT ON FUNCTION acid_hive.reload_resource_plan IS
    'internal: puts the active plan into force when the transaction commits';
REVOKE EXECUTE ON FUNCTION acid_hive.reload_resource_plan FROM PUBLIC;

DO $$
DECLARE
    plan_table name;
BEGIN
    FOREACH plan_table IN ARRAY
        '{plans, plan_pools, plan_triggers, plan_attachments, plan_mappings}'::name[]
    LOOP
        EXECUTE pg_catalog.format(
            'CREATE TRIGGER reload AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON acid_hive.%1$I
                 FOR EACH STATEMENT EXECUTE FUNCTION acid_hive.reload_resource_plan();
             ALTER TABLE acid_hive.%1$I ENABLE ALWAYS TRIGGER reload;
             COMMENT ON TRIGGER reload ON acid_hive.%1$I IS ''internal: publishes a changed plan''',
            plan_table);
    END LOOP;
END
$$;

CREATE FUNCTION acid_hive.governed_queries(
    OUT pid int, OUT pool text, OUT state text, OUT role regrole, OUT has_slot boolean,
    OUT moving_to text, OUT submitted_at timestamptz, OUT queued_at timestamptz,
    OUT started_at timestamptz, OUT elapsed_time interval, OUT wait_time interval,
    OUT execution_time interval, OUT cpu_time interval, OUT bytes_read bigint,
    OUT temp_bytes bigint) RETURNS SETOF record
    LANGUAGE c ROWS 20 AS 'MODULE_PATHNAME', 'acid_hive_governed_queries';
COMMENT ON FUNCTION acid_hive.governed_queries IS 'internal: the rows of wm_queries';

CREATE FUNCTION acid_hive.pool_states(
    OUT plan text, OUT pool text, OUT share float8, OUT query_parallelism int, OUT running int,
    OUT queued int, OUT admitted bigint, OUT waited bigint, OUT total_wait_time interval,
    OUT max_wait_time interval, OUT timeouts bigint, OUT rejections bigint, OUT moves_in bigint,
    OUT moves_out bigint, OUT kills bigint, OUT cpu_time interval, OUT since timestamptz)
    RETURNS SETOF record
    LANGUAGE c ROWS 5 AS 'MODULE_PATHNAME', 'acid_hive_pool_states';
COMMENT ON FUNCTION acid_hive.pool_states IS 'internal: the rows of wm_pool_stats';

CREATE FUNCTION acid_hive.trigger_events(
    OUT fired_at timestamptz, OUT pid int, OUT role regrole, OUT plan text, OUT pool text,
    OUT trigger_name text, OUT action text, OUT target_pool text, OUT counter text,
    OUT threshold bigint, OUT value bigint, OUT query text) RETURNS SETOF record
    LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME', 'acid_hive_trigger_events';
COMMENT ON FUNCTION acid_hive.trigger_events IS 'internal: the rows of wm_events';

CREATE VIEW acid_hive.wm_queries AS SELECT * FROM acid_hive.governed_queries();
COMMENT ON VIEW acid_hive.wm_queries IS 'the running and queued queries that a plan governs';

CREATE VIEW acid_hive.wm_pool_stats AS SELECT * FROM acid_hive.pool_states();
COMMENT ON VIEW acid_hive.wm_pool_stats IS
    'the load and history of each pool of the active plan; a null pool is for unmanaged queries';

CREATE VIEW acid_hive.wm_events AS SELECT * FROM acid_hive.trigger_events();
COMMENT ON VIEW acid_hive.wm_events IS 'the triggers that have fired most recently';

