-- A plan's triggers, and the pools that they watch.

CREATE FUNCTION acid_hive.trigger_key(plan text, trigger_name text, must_exist boolean) RETURNS text
    STABLE LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    trigger_name := acid_hive.folded_name('trigger', trigger_name);
    PERFORM FROM acid_hive.plan_triggers t WHERE t.plan = plan AND t.name = trigger_name;
    IF must_exist AND NOT FOUND THEN
        RAISE undefined_object
            USING MESSAGE = format('trigger "%s" does not exist in resource plan "%s"', trigger_name, plan);
    ELSIF FOUND AND NOT must_exist THEN
        RAISE duplicate_object
            USING MESSAGE = format('trigger "%s" already exists in resource plan "%s"', trigger_name, plan);
    END IF;
    RETURN trigger_name;
END
$$;
COMMENT ON FUNCTION acid_hive.trigger_key IS 'internal: the stored name of an existing or a new trigger';

CREATE FUNCTION acid_hive.parse_trigger_expression(expression text, OUT counter text, OUT threshold bigint)
    IMMUTABLE LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    max_bytes CONSTANT int := 1024;
    parts text[];
BEGIN
    IF octet_length(expression) > max_bytes THEN
        RAISE configuration_limit_exceeded
            USING MESSAGE = format('trigger expression is longer than %s bytes', max_bytes);
    END IF;
    parts := regexp_match(expression COLLATE "C",
                          $re$^\s*([\w.]+)\s*>\s*(?:'(.*)'|"(.*)"|(\w+))\s*\Z$re$);
    IF parts IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('invalid trigger expression "%s"', expression),
            HINT = 'Compare one counter with one limit, as in ELAPSED_TIME > ''30sec''.';
    END IF;
    -- Hive's prefixes name file systems, of which there is one here, and temporary files do its shuffle's job.
    counter := regexp_replace(upper(parts[1] COLLATE "C"), '^.*BYTES_READ$', 'BYTES_READ');
    counter := regexp_replace(counter, '^.*SHUFFLE_BYTES$', 'TEMP_BYTES');
    threshold := acid_hive.hive_quantity(coalesce(parts[2], parts[3], parts[4]), CASE
        WHEN counter IN ('ELAPSED_TIME', 'EXECUTION_TIME', 'CPU_TIME') THEN 'time'
        WHEN counter IN ('BYTES_READ', 'TEMP_BYTES') OR counter ~ 'BYTES_WRITTEN$' THEN 'size'
        ELSE 'count' END);
END
$$;
COMMENT ON FUNCTION acid_hive.parse_trigger_expression IS 'internal: what a trigger compares';

CREATE FUNCTION acid_hive.parse_trigger_action(given text, OUT action text, OUT target_pool text)
    IMMUTABLE LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts text[] := regexp_match(given COLLATE "C",
                                 $re$^\s*(?:(kill|log)|move\s+to\s+(.*\S))\s*\Z$re$, 'i');
BEGIN
    IF parts IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('invalid trigger action "%s"', given),
            HINT = 'Use KILL, LOG, or MOVE TO and a pool.';
    END IF;
    action := coalesce(upper(parts[1] COLLATE "C"), 'MOVE');
    IF action = 'MOVE' THEN
        target_pool := acid_hive.pool_path(parts[2]);
    END IF;
END
$$;
COMMENT ON FUNCTION acid_hive.parse_trigger_action IS 'internal: what a trigger does';

CREATE FUNCTION acid_hive.store_trigger(plan text, trigger_name text, expression text, action text,
                                        must_exist boolean) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    problem text;
BEGIN
    plan := acid_hive.editable_plan(plan);
    trigger_name := acid_hive.trigger_key(plan, trigger_name, must_exist);
    DELETE FROM acid_hive.plan_triggers t WHERE t.plan = plan AND t.name = trigger_name;
    INSERT INTO acid_hive.plan_triggers
    SELECT plan, trigger_name, expression, e.counter, e.threshold, a.action, a.target_pool
    FROM acid_hive.parse_trigger_expression(expression) e, acid_hive.parse_trigger_action(action) a
    RETURNING acid_hive.counter_warning(name, counter) INTO problem;
    IF problem IS NOT NULL THEN
        RAISE WARNING USING MESSAGE = problem,
            HINT = 'The counters are ELAPSED_TIME, EXECUTION_TIME, CPU_TIME, BYTES_READ and TEMP_BYTES.';
    END IF;
END
$$;
COMMENT ON FUNCTION acid_hive.store_trigger IS 'internal: the body of create_trigger and alter_trigger';

CREATE FUNCTION acid_hive.create_trigger(plan text, trigger_name text, expression text, action text)
    RETURNS void SECURITY DEFINER LANGUAGE sql SET search_path = pg_catalog, pg_temp
    AS 'SELECT acid_hive.store_trigger($1, $2, $3, $4, false)';
COMMENT ON FUNCTION acid_hive.create_trigger IS
    'adds a trigger to a disabled plan; it does nothing until it is attached';

CREATE FUNCTION acid_hive.alter_trigger(plan text, trigger_name text, expression text, action text)
    RETURNS void SECURITY DEFINER LANGUAGE sql SET search_path = pg_catalog, pg_temp
    AS 'SELECT acid_hive.store_trigger($1, $2, $3, $4, true)';
COMMENT ON FUNCTION acid_hive.alter_trigger IS 'changes a trigger''s expression and action';

CREATE FUNCTION acid_hive.drop_trigger(plan text, trigger_name text) RETURNS void
    SECURITY DEFINER LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    plan := acid_hive.editable_plan(plan);
    trigger_name := acid_hive.trigger_key(plan, trigger_name, true);
    DELETE FROM acid_hive.plan_attachments a WHERE a.plan = plan AND a.trigger_name = trigger_name;
    DELETE FROM acid_hive.plan_triggers t WHERE t.plan = plan AND t.name = trigger_name;
END
$$;
COMMENT ON FUNCTION acid_hive.drop_trigger IS 'detaches and drops a trigger of a disabled plan';

CREATE FUNCTION acid_hive.attach_trigger(plan text, trigger_name text, pool text) RETURNS void
    SECURITY DEFINER LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    plan := acid_hive.editable_plan(plan);
    INSERT INTO acid_hive.plan_attachments
    VALUES (plan, acid_hive.trigger_key(plan, trigger_name, true), acid_hive.pool_or_unmanaged(plan, pool))
    ON CONFLICT DO NOTHING;
END
$$;
COMMENT ON FUNCTION acid_hive.attach_trigger IS
    'makes a trigger watch a pool''s queries, or with a null pool the unmanaged ones';

CREATE FUNCTION acid_hive.detach_trigger(plan text, trigger_name text, pool text) RETURNS void
    SECURITY DEFINER LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    plan := acid_hive.editable_plan(plan);
    trigger_name := acid_hive.trigger_key(plan, trigger_name, true);
    pool := acid_hive.pool_or_unmanaged(plan, pool);
    DELETE FROM acid_hive.plan_attachments a
    WHERE (a.plan, a.trigger_name, a.pool_path) = (plan, trigger_name, pool);
END
$$;
COMMENT ON FUNCTION acid_hive.detach_trigger IS 'undoes attach_trigger';

