"""pg_dump, pg_restore and pg_upgrade keep rows and options."""

import subprocess

import pytest

from installation import as_server_user

SCHEMA = """
CREATE TABLE plain USING acid_hive AS SELECT g AS id FROM generate_series(1, 100) g;
CREATE TABLE keyed (gone int, id int, "Day" date, note text) USING acid_hive
    WITH (partitioned_by = '"Day"', clustered_by = id, buckets = 3, compression = "none",
          no_auto_compaction, delta_pct_threshold = 0.25, fillfactor = 50,
          tblproperties = '{"it''s": "a \\"quoted\\" \\\\ value, with=signs"}');
ALTER TABLE keyed DROP gone;
INSERT INTO keyed SELECT g, date '2024-01-01' + g % 4, 'note ' || g FROM generate_series(1, 100) g;
DELETE FROM keyed WHERE id % 10 = 0;
CREATE TABLE parent (k int, p int) PARTITION BY LIST (k);
CREATE TABLE child PARTITION OF parent DEFAULT USING acid_hive WITH (partitioned_by = p);
INSERT INTO parent VALUES (1, 1), (1, 2);
CREATE MATERIALIZED VIEW totals USING acid_hive WITH (partitioned_by = '"Day"')
    AS SELECT "Day", count(*) FROM keyed GROUP BY 1;
CREATE TABLE former (a int, p int) USING acid_hive WITH (partitioned_by = p);
INSERT INTO former VALUES (1, 2);
ALTER TABLE former SET ACCESS METHOD heap;
"""
OURS = ["plain", "keyed", "child", "totals"]


def definitions(conn):
    return conn.rows(
        "SELECT relname, amname, reloptions FROM pg_class JOIN pg_am ON pg_am.oid = relam"
        " WHERE relnamespace = 'public'::regnamespace ORDER BY 1"
    )


def contents(conn):
    layout = """
        SELECT array_agg(DISTINCT part ORDER BY part), array_agg(DISTINCT file ORDER BY file)
        FROM acid_hive.files(%s)
    """
    rows = {name: sorted(conn.rows(f"TABLE {name}")) for name in [*OURS, "former"]}
    return rows, {name: conn.row(layout, [name]) for name in OURS}


@pytest.fixture
def source(make_cluster):
    cluster = make_cluster()
    cluster.connect().execute(SCHEMA)
    return cluster


def test_dump_and_restore(source):
    dump = source.directory / "dump"
    source.run("pg_dump", "--format=directory", "--jobs=2", "--file", dump)
    script = source.run("pg_dump").stdout
    for name in ["parallel", "single", "script"]:
        source.create_database(name, extension=False)
    source.run("pg_restore", "--exit-on-error", "--jobs=3", "--dbname=parallel", dump)
    source.run("pg_restore", "--single-transaction", "--dbname=single", dump)
    source.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", dbname="script", input=script)
    source.run("pg_restore", "--exit-on-error", "--clean", "--jobs=3", "--dbname=script", dump)

    original = source.connect()
    for name in ["parallel", "single", "script"]:
        assert definitions(source.connect(name)) == definitions(original)
        assert contents(source.connect(name)) == contents(original)


def test_upgrade(source, make_cluster, installation):
    before = definitions(source.connect()), contents(source.connect())
    target = make_cluster(extension=False)
    source.stop()
    target.stop()

    def run(*command):
        done = subprocess.run(
            [*as_server_user(), *command],
            cwd=target.directory,
            env=target.environment(),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    bindir = installation.bindir
    run(
        bindir / "pg_upgrade",
        "--no-sync",
        "-b",
        bindir,
        "-d",
        source.data_dir,
        "-D",
        target.data_dir,
    )
    # pg_upgrade knows nothing of the warehouse.
    run("cp", "-R", source.data_dir / "acid_hive", target.data_dir)

    conn = target.start().connect()
    assert (definitions(conn), contents(conn)) == before
    assert conn.execute("UPDATE keyed SET note = 'upgraded'").rowcount == 90
