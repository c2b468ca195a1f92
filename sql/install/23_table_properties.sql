-- Hive's table properties.  Those with a meaning here are options; the rest are only stored.

CREATE FUNCTION acid_hive.table_option(tbl regclass, name text) RETURNS text
    LANGUAGE sql STABLE STRICT
    RETURN (SELECT option_value FROM pg_class, pg_options_to_table(reloptions)
            WHERE oid = tbl AND option_name = name);
COMMENT ON FUNCTION acid_hive.table_option IS 'internal: one of a table''s options, or NULL';

CREATE FUNCTION acid_hive.is_transactional(tbl regclass) RETURNS boolean
    LANGUAGE sql STABLE STRICT
    RETURN EXISTS (SELECT FROM pg_class c JOIN pg_am a ON a.oid = c.relam
                   WHERE c.oid = tbl AND a.amname = 'acid_hive');
COMMENT ON FUNCTION acid_hive.is_transactional IS 'internal: has the table our access method?';

CREATE FUNCTION acid_hive.property_options() RETURNS TABLE (property text, option text)
    LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    VALUES ('orc.compress', 'compression'),
           ('no_auto_compaction', 'no_auto_compaction'),
           ('compactorthreshold.hive.compactor.delta.num.threshold', 'delta_num_threshold'),
           ('compactorthreshold.hive.compactor.delta.pct.threshold', 'delta_pct_threshold');
END;
COMMENT ON FUNCTION acid_hive.property_options IS 'internal: the properties that are options';

CREATE FUNCTION acid_hive.table_properties(tbl regclass) RETURNS TABLE (key text, value text)
    LANGUAGE sql STABLE STRICT
BEGIN ATOMIC
    SELECT * FROM (
        SELECT * FROM jsonb_each_text(
            CASE WHEN acid_hive.is_transactional(tbl)
                 THEN '{"transactional": "true", "transactional_properties": "default",
                        "bucketing_version": "2"}'::jsonb
                 ELSE '{}' END
            || coalesce(acid_hive.table_option(tbl, 'tblproperties')::jsonb, '{}'))
        UNION ALL
        SELECT property, acid_hive.table_option(tbl, option) FROM acid_hive.property_options()
        UNION ALL
        SELECT 'comment', obj_description(tbl, 'pg_class')) properties
    WHERE value IS NOT NULL
    ORDER BY key COLLATE "C";
END;
COMMENT ON FUNCTION acid_hive.table_properties IS 'a table''s properties, under Hive''s names';

-- A NULL value removes the property.
CREATE FUNCTION acid_hive.store_table_property(tbl regclass, key text, value text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name text := (SELECT option FROM acid_hive.property_options() WHERE property = lower(key));
    stored jsonb;
BEGIN
    IF key = 'comment' THEN
        EXECUTE format('COMMENT ON TABLE %s IS %L', tbl, value);
        RETURN;
    ELSIF NOT acid_hive.is_transactional(tbl) THEN
        RAISE NOTICE 'table % is not transactional, so property "%" is not kept', tbl, key;
        RETURN;
    ELSIF name IS NULL THEN
        -- Lock before reading, so that two changes do not lose one.
        EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', tbl);
        stored := coalesce(acid_hive.table_option(tbl, 'tblproperties')::jsonb, '{}');
        name := 'tblproperties';
        value := nullif(jsonb_strip_nulls(stored || jsonb_build_object(key, value)), '{}');
    END IF;
    EXECUTE format(CASE WHEN value IS NULL THEN 'ALTER TABLE %s RESET (%I)'
                        ELSE 'ALTER TABLE %s SET (%I = %L)' END, tbl, name, value);
END
$$;
COMMENT ON FUNCTION acid_hive.store_table_property IS 'internal: sets or removes one property';

CREATE FUNCTION acid_hive.set_table_properties(tbl regclass, properties jsonb) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key text;
    value text;
BEGIN
    IF tbl IS NULL OR jsonb_typeof(properties) IS DISTINCT FROM 'object' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a table and a JSON object are needed';
    END IF;
    FOR key, value IN SELECT * FROM jsonb_each_text(properties) p
                      ORDER BY lower(p.key) <> 'transactional' LOOP
        CASE
        WHEN lower(key) = 'transactional' THEN
            IF lower(value) = 'true' AND NOT acid_hive.is_transactional(tbl) THEN
                EXECUTE format('ALTER TABLE %s SET ACCESS METHOD acid_hive', tbl);
            ELSIF lower(value) IS DISTINCT FROM 'true' AND lower(value) IS DISTINCT FROM 'false' THEN
                RAISE invalid_parameter_value
                    USING MESSAGE = 'property "transactional" must be true or false';
            ELSIF lower(value) = 'false' AND acid_hive.is_transactional(tbl) THEN
                RAISE feature_not_supported USING
                    MESSAGE = format('cannot turn property "transactional" off for table %s', tbl),
                    HINT = 'ALTER TABLE ... SET ACCESS METHOD heap converts the table.';
            END IF;
        WHEN lower(key) = 'transactional_properties' THEN
            IF lower(value) = 'insert_only' THEN
                RAISE NOTICE 'table % is fully transactional; insert_only is not enforced', tbl;
            ELSIF lower(value) IS DISTINCT FROM 'default' THEN
                RAISE invalid_parameter_value USING
                    MESSAGE = 'property "transactional_properties" must be default or insert_only';
            END IF;
        WHEN lower(key) = 'external' AND lower(value) = 'true' THEN
            RAISE feature_not_supported USING
                MESSAGE = format('cannot make table %s external', tbl),
                HINT = 'Other engines can read a table in a shared warehouse.';
        WHEN lower(key) = 'bucketing_version' THEN
            IF value IS DISTINCT FROM '2' THEN
                RAISE NOTICE 'table % has bucketing_version 2, as all do here', tbl;
            END IF;
        ELSE
            PERFORM acid_hive.store_table_property(tbl, key, value);
        END CASE;
    END LOOP;
END
$$;
COMMENT ON FUNCTION acid_hive.set_table_properties IS 'sets properties, given under Hive''s names';

CREATE FUNCTION acid_hive.unset_table_properties(tbl regclass, keys text[], if_exists boolean = false)
    RETURNS void
    LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY keys LOOP
        IF lower(name) IN ('transactional', 'transactional_properties', 'bucketing_version')
           AND acid_hive.is_transactional(tbl) THEN
            RAISE feature_not_supported USING
                MESSAGE = format('cannot unset property "%s" of table %s', name, tbl),
                HINT = 'ALTER TABLE ... SET ACCESS METHOD heap converts the table.';
        ELSIF EXISTS (SELECT FROM acid_hive.table_properties(tbl) WHERE key IN (name, lower(name))) THEN
            PERFORM acid_hive.store_table_property(tbl, name, NULL);
        ELSIF NOT if_exists THEN
            RAISE undefined_object USING MESSAGE = format('table %s has no property "%s"', tbl, name);
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION acid_hive.unset_table_properties IS 'removes properties from a table';

