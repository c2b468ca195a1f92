\echo Use "CREATE EXTENSION acid_hive" to load this file. \quit

-- Fails, saying what to do, unless the library was preloaded.
LOAD 'MODULE_PATHNAME';

CREATE SCHEMA acid_hive;
COMMENT ON SCHEMA acid_hive IS 'Hive locks, transactions, tables and their maintenance';
GRANT USAGE ON SCHEMA acid_hive TO PUBLIC;

