"""Trino reads our tables, and keeps Iceberg and external tables, through `acid-hive metastore`."""

import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from faults import Fault
from lake import Lake
from maintenance import QUICK, compact, create, request, wait_for
from support import wait_until
from trino_server import TrinoError, running_trino


@pytest.fixture(scope="module")
def trino(tmp_path_factory):
    with running_trino(tmp_path_factory.mktemp("trino")) as running:
        yield running


@pytest.fixture
def cluster(make_cluster):
    cluster = make_cluster(QUICK | {"timezone": "UTC"})
    cluster.reload({"acid_hive.warehouse": cluster.make_directory("warehouse")})
    return cluster


@pytest.fixture
def lake(cluster):
    with Lake(cluster.create_database("lake"), "--file-scheme", "local") as lake:
        lake.sql.execute(f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {lake.role}")
        yield lake


@pytest.fixture
def conn(lake):
    return lake.sql


@pytest.fixture
def hive(trino, lake):
    settings = {
        "hive.timestamp-precision": "MICROSECONDS",
        "hive.metastore.thrift.client.max-retries": "0",
    }
    return trino.add_catalog("hive", lake.endpoint.uri, settings)


@pytest.fixture
def assert_same(trino, hive, conn):
    """Both engines give the same rows for a query in which {} stands for the schema."""

    def check(query="SELECT id, v FROM {}.t"):
        expected = conn.rows(query.replace("{}", "public"))
        found = trino.rows(query.replace("{}", f"{hive}.public"))
        assert sorted(found, key=repr) == sorted(expected, key=repr)

    return check


@pytest.fixture
def kept_files(lake):
    """Holds back the cleaner, so that whatever is retired stays in Trino's way."""
    lake.database.connect().execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")


# A column's type, a value in PostgreSQL, and the same in Trino.
VALUES = [
    ("boolean", "true", "true"),
    ("smallint", "-7", "-7"),
    ("integer", "2147483647", "2147483647"),
    ("bigint", "-9223372036854775807", "-9223372036854775807"),
    ("numeric(9,2)", "-1.50", "-1.50"),
    ("numeric(38,1)", "1e36", "DECIMAL '1000000000000000000000000000000000000.0'"),
    ("numeric", "1.500", "'1.500'"),
    ("text", "'a/b=c%20 é😀+00'", "'a/b=c%20 é😀+00'"),
    ("text", "''", "''"),
    ("varchar(5)", "'ab '", "'ab '"),
    ("char(5)", "'ab'", "CAST('ab' AS char(5))"),
    ("date", "'1500-03-01'", "DATE '1500-03-01'"),
    ("timestamp", "'2024-03-10 02:30:00.123'", "TIMESTAMP '2024-03-10 02:30:00.123'"),
    ("timestamptz", "'2024-01-05 10:00+02'", "TIMESTAMP '2024-01-05 08:00:00'"),
    ("uuid", f"'{'a' * 32}'", "'aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa'"),
]
NO_PARTITION_VALUES = [
    ("real", "1.5", "REAL '1.5'"),
    ("double precision", "'-infinity'", "-infinity()"),
    ("timestamp", "'1901-01-01 00:00:00.123456'", "TIMESTAMP '1901-01-01 00:00:00.123456'"),
    ("bytea", r"'\x00ff'", "X'00ff'"),
    ("jsonb", """'{"a":1}'""", """'{"a": 1}'"""),
    ("integer[]", "'{1,NULL}'", "ARRAY[1, NULL]"),
    ("pair[]", "ARRAY[(1, 'x')::pair]", "ARRAY[ROW(1, 'x')]"),
]


def test_types(trino, hive, conn):
    values = VALUES + NO_PARTITION_VALUES
    conn.execute('CREATE TYPE pair AS ("First one" int, second text)')
    create(conn, '"T"', ", ".join(f'"C,{i}" {each[0]}' for i, each in enumerate(values)))
    conn.execute(f'INSERT INTO "T" VALUES ({", ".join(each[1] for each in values)})')
    tests = (f'"c,{i}" IS NOT DISTINCT FROM {each[2]}' for i, each in enumerate(values))
    (found,) = trino.rows(f"SELECT {', '.join(tests)} FROM {hive}.public.t")
    assert [each for each, is_same in zip(values, found, strict=True) if not is_same] == []


def test_the_small_row_groups_of_a_table_with_a_key(conn, assert_same):
    create(conn, columns="id int PRIMARY KEY, v text")
    conn.execute("INSERT INTO t SELECT g, md5(g::text) FROM generate_series(1, 9000) g")
    conn.execute("UPDATE t SET v = NULL WHERE id % 7 = 0")
    assert_same()
    assert_same("SELECT id, v FROM {}.t WHERE id IN (2001, 6503, 6504, 9000)")


def test_partition_values(trino, hive, conn):
    for i, (type_, value, literal) in enumerate(VALUES):
        create(conn, f"t{i}", f"p {type_}, id int", partitioned_by="p")
        conn.execute(f"INSERT INTO t{i} VALUES ({value}, 1), (NULL, 2)")
        table = f"{hive}.public.t{i}"
        assert trino.rows(f"SELECT id FROM {table} WHERE p = {literal}") == [(1,)], type_
        found = trino.rows(f"SELECT id, p = {literal} FROM {table} ORDER BY id")
        assert found == [(1, True), (2, None)], type_


@pytest.mark.usefixtures("kept_files")
@pytest.mark.parametrize(
    "options", [{}, {"partitioned_by": "v", "clustered_by": "id", "buckets": 3}], ids=len
)
def test_each_kind_of_change(conn, assert_same, options):
    create(conn, **options)
    assert_same()
    fill = "INSERT INTO t SELECT i, 'v' || i % 3 FROM generate_series(1, 30) i"
    changes = [
        fill,
        "UPDATE t SET id = id + 100 WHERE id % 4 = 0",
        "minor",
        "DELETE FROM t WHERE id < 10",
        "major",
        "SELECT acid_hive.insert_overwrite('t', $$VALUES (7, 'v1'), (8, 'new')$$)",
        "TRUNCATE t",
        fill,
        "DELETE FROM t",
        "major",
        fill,
        "ALTER TABLE t ADD n int",
        "ALTER TABLE t ADD m int DEFAULT 5",
        "ALTER TABLE t DROP n",
        "VACUUM FULL t",
    ]
    for change in changes:
        if change in ("minor", "major"):
            compact(conn, change)
        else:
            conn.execute(change)
        assert_same()
    assert_same("SELECT id, m FROM {}.t")
    assert_same("SELECT count(*) FROM {}.t a JOIN {}.t b USING (id) WHERE a.v = 'v1' AND id > 5")


@pytest.mark.usefixtures("kept_files")
def test_dropped_partition_does_not_come_back(conn, assert_same):
    create(conn, partitioned_by="v")
    conn.execute("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    conn.execute("SELECT acid_hive.drop_partition('t', 'v=b')")
    assert_same()
    conn.execute("SELECT acid_hive.add_partition('t', 'v=b'), acid_hive.add_partition('t', 'v=c')")
    assert_same()
    conn.execute("INSERT INTO t VALUES (3, 'b')")
    assert_same()


def test_unpublished_files_do_not_show(cluster, lake, conn, assert_same):
    create(conn, partitioned_by="v")
    conn.execute("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    loader, txn_id = lake.database.connect(), conn.value("SELECT acid_hive.open_txn()")
    loader.execute(f"SET acid_hive.txn_id = {txn_id}")
    loader.execute("INSERT INTO t VALUES (3, 'b'), (4, 'c')")
    conn.execute("INSERT INTO t VALUES (5, 'a')")
    with Fault(cluster, "compact_before_publish", "pause") as fault:
        major = request(conn, "major", part="v=a")
        fault.wait()
        assert_same()
    assert wait_for(conn, major) == "compacted"
    assert_same()

    with ThreadPoolExecutor() as pool, Fault(cluster, "commit_before_manifest", "pause") as fault:
        writing = pool.submit(lake.database.connect().execute, "DELETE FROM t WHERE v = 'a'")
        fault.wait()
        assert_same()
    writing.result()
    conn.execute("SELECT acid_hive.abort_txn(%s)", [txn_id])
    conn.execute("INSERT INTO t VALUES (6, 'b')")
    assert_same()


def test_partition_that_comes_after_trino_has_listed_them(trino, hive, conn, assert_same):
    create(conn, partitioned_by="v")
    conn.execute("INSERT INTO t VALUES (1, 'a'), (2, 'a')")
    with ThreadPoolExecutor() as pool:
        with conn.transaction():
            conn.execute(
                "SELECT acid_hive.lock('EXCLUSIVE', 'public', 't', scope => 'transaction')"
            )
            reading = pool.submit(trino.rows, f"SELECT * FROM {hive}.public.t ORDER BY id")
            waiting = "SELECT FROM acid_hive.show_locks WHERE state = 'WAITING'"
            wait_until(lambda: conn.rows(waiting), "Trino to ask for its lock", 120)
            conn.execute("UPDATE t SET v = 'b' WHERE id = 2")
        assert reading.result() == [(1, "a"), (2, "a")]
    assert_same()


def test_refusals(trino, hive, conn, assert_same):
    create(conn)
    conn.execute("INSERT INTO t VALUES (1, 'a')")
    create(conn, "odd", "wait interval")
    create(conn, "secret")
    conn.execute("ALTER TABLE secret ENABLE ROW LEVEL SECURITY")
    assert trino.rows(f"SHOW TABLES FROM {hive}.public") == [("odd",), ("t",)]
    for statement, reason in [
        ("TABLE {}.odd", "only PostgreSQL reads"),
        ("TABLE {}.secret", "does not exist"),
        ("INSERT INTO {}.t VALUES (2, 'b')", "read-only|permission denied"),
        ("DELETE FROM {}.t WHERE id = 1", "read-only|permission denied"),
        ("ALTER TABLE {}.t ADD COLUMN n int", "read-only"),
        ("DROP TABLE {}.t", "delete operations failed"),
    ]:
        with pytest.raises(TrinoError, match=reason):
            trino.rows(statement.format(f"{hive}.public"))
    assert conn.rows("TABLE t") == [(1, "a")]
    assert_same()


class Ledger:
    """Each transaction adds a step to a table whose amounts must add up to zero.

    The partition "steps" has each step's number, so a reader also knows which snapshot it has.
    """

    def __init__(self, database, seed):
        self.conn = database.connect()
        self.random = random.Random(seed)
        self.totals = {0: (0, 0)}
        self.steps = 0

    def _transfer(self, to):
        amount, source = self.random.randrange(1, 1000), self.random.choice("ab")
        return f"INSERT INTO t VALUES ({amount}, '{to}'), ({-amount}, '{source}')"

    def _change(self):
        one = self.random.choice("abc")
        move = f"INSERT INTO t SELECT amount, 'a' FROM t WHERE v = '{one}x';"
        total = f"SELECT coalesce(sum(amount), 0)::int FROM t WHERE v = '{one}'"
        return self.random.choice(
            [
                self._transfer(one),
                self._transfer(f"{one}x"),
                self._transfer(f"new{self.random.randrange(20)}"),
                "UPDATE t SET amount = -amount WHERE v <> 'steps'",
                f"UPDATE t SET v = '{one}' WHERE amount % 5 = 0 AND v <> 'steps'",
                f"{move} SELECT acid_hive.drop_partition('t', 'v={one}x', if_exists => true)",
                f"{move} SELECT acid_hive.truncate_partition('t', 'v={one}x', if_exists => true)",
                f"SELECT acid_hive.insert_overwrite('t', $${total}$$, 'v={one}')",
            ]
        )

    def step(self):
        with self.conn.transaction(force_rollback=self.random.random() < 0.1) as transaction:
            self.conn.execute(self._change())
            self.conn.execute("INSERT INTO t VALUES (%s, 'steps')", [self.steps + 1])
            ((_, _, *self.totals[self.steps + 1]),) = self.conn.rows(TOTALS.format("public"))
        self.steps += not transaction.force_rollback


# The table gained a partition while the query was planned, and the snapshot from before is gone.
NO_SNAPSHOT_FITS = re.compile("No validWriteIds present|Not enough history")
TOTALS = """SELECT count(*) FILTER (WHERE v = 'steps'), sum(amount) FILTER (WHERE v <> 'steps'),
                   count(*), sum(abs(amount)) FROM {}.t"""


def test_one_snapshot_among_writes_and_compactions(trino, hive, lake, conn):
    create(conn, columns="amount int, v text", partitioned_by="v")
    conn.execute("INSERT INTO t VALUES (0, 'a'), (0, 'b')")
    ledger, done = Ledger(lake.database, seed=19), threading.Event()
    ledger.step()

    def write():
        while not done.wait(0.1):
            try:
                ledger.step()
            except psycopg.errors.DeadlockDetected:
                continue

    def compact_often():
        compactor, choices = lake.database.connect(), random.Random(20)
        while not done.wait(0.3):
            request(compactor, choices.choice(["minor", "major"]))

    seen, failures = set(), []
    compacted = "SELECT count(*) FROM acid_hive.show_compactions WHERE state ~ 'clean|succeeded'"
    with ThreadPoolExecutor() as pool:
        workers = [pool.submit(write), pool.submit(compact_often)]
        try:
            while len(seen) < 40 or conn.value(compacted) < 3:
                assert len(failures) < 60, set(failures)
                assert not any(worker.done() and not worker.result() for worker in workers)
                committed = ledger.steps
                try:
                    ((step, balance, *totals),) = trino.rows(TOTALS.format(f"{hive}.public"))
                except TrinoError as error:
                    failures.append(str(error))
                    continue
                assert (balance, totals) == (0, ledger.totals[step])
                assert step >= committed
                seen.add(step)
        finally:
            done.set()
    print(f"{len(seen)} snapshots of {ledger.steps} were read; {len(failures)} queries failed")
    assert [each for each in failures if not NO_SNAPSHOT_FITS.search(each)] == []


def test_iceberg(trino, lake, tmp_path):
    schema = f"{trino.add_catalog('iceberg', lake.endpoint.uri)}.sales"
    trino.rows(f"CREATE SCHEMA {schema} WITH (location = 'local://{tmp_path}')")
    trino.rows(f"CREATE TABLE {schema}.orders AS SELECT 1 AS id, 'a' AS v")
    trino.rows(f"INSERT INTO {schema}.orders VALUES (2, 'b'), (3, 'c')")
    trino.rows(f"DELETE FROM {schema}.orders WHERE id = 2")
    trino.rows(f"ALTER TABLE {schema}.orders RENAME TO {schema}.sold")
    trino.rows(f"CREATE VIEW {schema}.ids AS SELECT id FROM {schema}.sold")
    assert trino.rows(f"SELECT * FROM {schema}.ids ORDER BY 1") == [(1,), (3,)]
    assert lake.sql.column("SELECT tbl FROM acid_hive.lake_tables ORDER BY 1") == ["ids", "sold"]
    assert lake.sql.rows("TABLE acid_hive.show_locks") == []
    trino.rows(f"DROP VIEW {schema}.ids")
    trino.rows(f"DROP TABLE {schema}.sold")
    trino.rows(f"DROP SCHEMA {schema}")
    assert lake.sql.column("SELECT db FROM acid_hive.lake_databases") == ["default"]


def test_external_table_beside_ours(trino, lake, conn, tmp_path):
    settings = {"hive.non-managed-table-writes-enabled": "true"}
    hive = trino.add_catalog("hive", lake.endpoint.uri, settings)
    (tmp_path / "visits").mkdir()
    trino.rows(f"CREATE SCHEMA {hive}.web WITH (location = 'local://{tmp_path}')")
    trino.rows(f"""CREATE TABLE {hive}.web.visits (id int, day varchar) WITH (
        external_location = 'local://{tmp_path}/visits', partitioned_by = ARRAY['day'])""")
    trino.rows(f"INSERT INTO {hive}.web.visits VALUES (1, 'mon'), (2, 'tue'), (3, 'tue')")
    trino.rows(f"INSERT INTO {hive}.web.visits VALUES (4, 'tue')")
    trino.rows(f"ANALYZE {hive}.web.visits")
    create(conn)
    conn.execute("INSERT INTO t VALUES (1, 'ana'), (2, 'bo'), (4, 'cy')")
    joined = f"SELECT v FROM {hive}.web.visits JOIN {hive}.public.t USING (id) WHERE day = 'tue'"
    assert sorted(trino.rows(joined)) == [("bo",), ("cy",)]
    trino.rows(f"DROP TABLE {hive}.web.visits")
    assert sorted(each.name for each in (tmp_path / "visits").iterdir()) == ["day=mon", "day=tue"]
