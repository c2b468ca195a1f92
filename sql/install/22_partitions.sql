-- These obey the privileges of the tables that they are given, and so stay open to everyone.

CREATE FUNCTION acid_hive.explain_locks(query text) RETURNS TABLE (object text, lock_type text)
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'acid_hive_explain_locks';
COMMENT ON FUNCTION acid_hive.explain_locks IS
    'the Hive locks that a statement would take; it is planned but not run';

CREATE FUNCTION acid_hive.partitions(tbl regclass) RETURNS TABLE (part text)
    LANGUAGE c STRICT STABLE AS 'MODULE_PATHNAME', 'acid_hive_partitions';
COMMENT ON FUNCTION acid_hive.partitions IS 'the names of a table''s partitions, in order';

CREATE FUNCTION acid_hive.add_partition(tbl regclass, part text, if_not_exists boolean = false)
    RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'acid_hive_add_partition';
COMMENT ON FUNCTION acid_hive.add_partition IS 'adds an empty partition; false if it was there';

CREATE FUNCTION acid_hive.truncate_partition(tbl regclass, part text, if_exists boolean = false)
    RETURNS bigint
    LANGUAGE c AS 'MODULE_PATHNAME', 'acid_hive_truncate_partition';
COMMENT ON FUNCTION acid_hive.truncate_partition IS
    'empties the partitions that match a name or its first keys, and counts them';

CREATE FUNCTION acid_hive.drop_partition(tbl regclass, part text, if_exists boolean = false)
    RETURNS bigint
    LANGUAGE c AS 'MODULE_PATHNAME', 'acid_hive_drop_partition';
COMMENT ON FUNCTION acid_hive.drop_partition IS
    'drops the partitions that match a name or its first keys, and counts them';

CREATE FUNCTION acid_hive.insert_overwrite(tbl regclass, query text, part text = NULL,
                                           if_not_exists boolean = false, columns text = NULL)
    RETURNS bigint
    LANGUAGE c AS 'MODULE_PATHNAME', 'acid_hive_insert_overwrite';
COMMENT ON FUNCTION acid_hive.insert_overwrite IS
    'replaces the rows of a table or of its partitions with those of a query, and counts the new ones';

CREATE FUNCTION acid_hive.partition_value(part text, "position" integer) RETURNS text
    LANGUAGE c STRICT IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'acid_hive_partition_value';
COMMENT ON FUNCTION acid_hive.partition_value IS
    'the value, unescaped, of the nth key in a partition''s name';

CREATE FUNCTION acid_hive.shown_if_readable(relid oid, revealing text) RETURNS text
    LANGUAGE c STRICT STABLE AS 'MODULE_PATHNAME', 'acid_hive_shown_if_readable';
COMMENT ON FUNCTION acid_hive.shown_if_readable IS
    'internal: text that may name a table''s partitions, if the caller may see them';
