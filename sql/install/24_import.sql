-- Importing what other engines wrote.  Both functions check for pg_read_server_files themselves.

CREATE FUNCTION acid_hive.import_table(tbl regclass, directory text, valid_write_ids text = NULL)
RETURNS bigint
AS 'MODULE_PATHNAME', 'acid_hive_import_table' LANGUAGE C;
COMMENT ON FUNCTION acid_hive.import_table IS
'inserts the rows of a Hive table''s directory, or of plain ORC files, and returns their number';

CREATE FUNCTION acid_hive.import_rows(row_type anyelement, directory text, valid_write_ids text = NULL)
RETURNS SETOF anyelement
AS 'MODULE_PATHNAME', 'acid_hive_import_rows' LANGUAGE C;
COMMENT ON FUNCTION acid_hive.import_rows IS
'returns the rows that import_table would read, as the type of its first argument';

