-- What cannot work is refused when it is declared, by every route, with 0A000 and a hint.
SET client_min_messages = error;
SELECT no_plan();

CREATE FUNCTION outcome(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    EXECUTE statement;
    RETURN 'accepted';
EXCEPTION WHEN feature_not_supported THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN CASE WHEN hint <> '' THEN 'refused' ELSE 'refused with no hint' END;
END $$;

CREATE TABLE t (a int, r int4range) USING acid_hive;
CREATE MATERIALIZED VIEW mv USING acid_hive AS SELECT 1 AS a;
CREATE TABLE keyed (a int PRIMARY KEY);
CREATE TABLE referring (a int REFERENCES keyed);
CREATE TABLE plain (a int);
CREATE UNLOGGED TABLE fleeting (a int);
CREATE TEMPORARY TABLE mine (a int);
CREATE TABLE indexed_parent (a int PRIMARY KEY, r int4range) PARTITION BY LIST (a);
CREATE TABLE referring_parent (a int REFERENCES keyed, r int4range) PARTITION BY LIST (a);
CREATE TABLE parent (a int) PARTITION BY LIST (a);
CREATE TABLE child PARTITION OF parent DEFAULT USING acid_hive;
CREATE TABLE published (a int);
CREATE PUBLICATION pub FOR TABLE published;

SELECT is(outcome(statement), 'refused', statement) FROM unnest(ARRAY[
    'CREATE INDEX ON t (a)',
    'CREATE INDEX ON t USING brin (a)',
    'CREATE UNIQUE INDEX ON mv (a)',
    'CREATE INDEX ON parent (a)',
    'ALTER TABLE t ADD PRIMARY KEY (a)',
    'ALTER TABLE t ADD UNIQUE (a)',
    'ALTER TABLE t ADD b int UNIQUE',
    'ALTER TABLE t ADD EXCLUDE USING gist (r WITH &&)',
    'ALTER TABLE parent ADD PRIMARY KEY (a)',
    'CREATE TABLE n (a int PRIMARY KEY) USING acid_hive',
    'CREATE TABLE n (LIKE keyed INCLUDING INDEXES) USING acid_hive',
    'CREATE TABLE n PARTITION OF indexed_parent DEFAULT USING acid_hive',
    'CREATE SCHEMA n CREATE TABLE n (a int) USING acid_hive CREATE INDEX ON n (a)',
    'ALTER TABLE t ALTER a SET NOT NULL; ALTER TABLE indexed_parent ATTACH PARTITION t DEFAULT',

    'CREATE TABLE n (a int REFERENCES keyed) USING acid_hive',
    'CREATE TABLE n (a int REFERENCES t (a))',
    'CREATE TABLE n (a int, b int REFERENCES n (a)) USING acid_hive',
    'ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES keyed NOT VALID',
    'ALTER TABLE t ADD b int REFERENCES keyed',
    'ALTER TABLE plain ADD FOREIGN KEY (a) REFERENCES t (a)',
    'ALTER TABLE plain ADD b int REFERENCES t (a)',
    'ALTER TABLE parent ADD FOREIGN KEY (a) REFERENCES keyed',
    'CREATE TABLE n PARTITION OF referring_parent DEFAULT USING acid_hive',
    'ALTER TABLE referring_parent ATTACH PARTITION t DEFAULT',

    'CREATE TEMPORARY TABLE n (a int) USING acid_hive',
    'CREATE TABLE pg_temp.n (a int) USING acid_hive',
    'CREATE TEMPORARY TABLE n USING acid_hive AS SELECT 1',
    'CREATE UNLOGGED TABLE n (a int) USING acid_hive',
    'SET LOCAL default_table_access_method = acid_hive; SELECT 1 INTO TEMPORARY n',
    'ALTER TABLE t SET UNLOGGED',

    'ALTER TABLE keyed SET ACCESS METHOD acid_hive',
    'ALTER TABLE referring SET ACCESS METHOD acid_hive',
    'ALTER TABLE fleeting SET ACCESS METHOD acid_hive',
    'ALTER TABLE mine SET ACCESS METHOD acid_hive',
    'ALTER TABLE published SET ACCESS METHOD acid_hive',
    'ALTER TABLE plain SET ACCESS METHOD acid_hive, ADD UNIQUE (a)',
    'ALTER TABLE plain SET ACCESS METHOD acid_hive, ADD FOREIGN KEY (a) REFERENCES keyed',

    'CREATE PUBLICATION n FOR TABLE t',
    'ALTER PUBLICATION pub ADD TABLE t',
    'REFRESH MATERIALIZED VIEW CONCURRENTLY mv',
    'CREATE RULE "_RETURN" AS ON SELECT TO t DO INSTEAD SELECT 1 AS a, NULL::int4range AS r'
]) statement;

SELECT is(outcome(statement), 'accepted', statement) FROM unnest(ARRAY[
    'ALTER TABLE t ADD CHECK (a > 0), ALTER a SET NOT NULL',
    'ALTER TABLE t ADD b int GENERATED ALWAYS AS IDENTITY',
    'CREATE STATISTICS both_columns ON a, b FROM t',
    'ALTER TABLE referring DROP CONSTRAINT referring_a_fkey, SET ACCESS METHOD acid_hive',
    'CREATE PUBLICATION everything FOR ALL TABLES',
    'ALTER TABLE t SET ACCESS METHOD heap; CREATE INDEX ON t (a)'
]) statement;

SELECT * FROM finish();
