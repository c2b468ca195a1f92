"""Hive's own ACID readers, row by row and vectorized, give the rows that SQL gives.

Hive lists replaced directories too, and fails if one vanishes meanwhile.  So before it reads, the
cleaner has either finished or been held back.
"""

import re
from collections import Counter

import pytest

from every_type import PAIR, TYPES, Columns
from hive_files import HiveError, snapshot
from maintenance import (
    QUICK,
    compact,
    create,
    directories,
    insert_each,
    on_disk,
    open_writer,
    request,
    wait_for,
    wait_for_reason,
    wait_until_tidy,
)
from support import ROOT

MANUAL = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/engines.md").read_text(), re.DOTALL)
SNAPSHOT_QUERY = next(block for block in MANUAL if "AS valid_write_ids" in block)
ID_AND_V = "id: int, v: string"
SPLIT_BY_STRIPE = {
    "hive.exec.orc.split.strategy": "ETL",
    "mapreduce.input.fileinputformat.split.maxsize": "1",
    "mapreduce.input.fileinputformat.split.minsize": "1",
}


@pytest.fixture
def cluster(make_cluster):
    cluster = make_cluster(QUICK | {"timezone": "UTC"})
    cluster.reload({"acid_hive.warehouse": cluster.make_directory("warehouse")})
    return cluster


@pytest.fixture
def conn(cluster):
    return cluster.connect()


def hold_back_the_cleaner(cluster):
    holder = cluster.connect()
    holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    return holder


def partitions(conn, table="t"):
    return conn.rows(SNAPSHOT_QUERY.replace("orders", table))


def partition_fields(hive, name):
    """The end of a row's literal, from Hive's reading of the directory's name."""
    values = hive.ask("partition", "/", ID_AND_V, snapshot(0), name=name) if name else []
    escaped = (re.sub(r'(["\\])', r"\\\1", value) for value in values)
    return "".join("," if v == "__HIVE_DEFAULT_PARTITION__" else f',"{v}"' for v in escaped) + ")"


def hive_rows(hive, conn, columns, table="t", listed=None, **more):
    literals = []
    for part, directory, write_ids in listed or partitions(conn, table):
        end = partition_fields(hive, part)
        rows = hive.ask("read", directory, columns, write_ids, **more)
        literals += [row[:-1] + end for row in rows]
    return conn.column(f"SELECT r::{table}::text FROM unnest(%s::text[]) r", [literals])


def sql_rows(conn, table="t"):
    return conn.column(f"SELECT r::text FROM {table} r")


def assert_hive_agrees(hive, conn, columns=ID_AND_V, table="t", expected=None, **more):
    ours = Counter(expected or sql_rows(conn, table))
    for vectorized in (False, True):
        theirs = Counter(hive_rows(hive, conn, columns, table, vectorized=vectorized, **more))
        missing, extra = list(ours - theirs)[:5], list(theirs - ours)[:5]
        assert not missing and not extra, f"{vectorized=}\n{missing=}\n{extra=}"


@pytest.mark.parametrize("compression", ["zlib", "zstd", "lz4", "snappy", "none"])
def test_every_type_under_each_compression(hive, conn, compression):
    columns = Columns(TYPES)
    conn.execute(PAIR)
    create(conn, columns=columns.sql, compression=compression)
    columns.load(conn, "t", 1, 2500)
    columns.load_edges(conn, "t")
    conn.execute("UPDATE t SET c2 = id WHERE id % 10 = 1")
    if hive.release == 3 and compression == "zstd":
        with pytest.raises(HiveError, match=r"(?i)compression|zstd"):
            assert_hive_agrees(hive, conn, columns.hive)
        return
    assert_hive_agrees(hive, conn, columns.hive)

    compact(conn, "major")
    wait_until_tidy(conn)
    assert_hive_agrees(hive, conn, columns.hive)


HISTORY = [
    "INSERT INTO t SELECT i, 'a', i % 2 FROM generate_series(1, 3000) i",
    "DELETE FROM t WHERE id % 7 = 3",
    "UPDATE t SET v = 'b', p = id % 3 % 2 WHERE id % 5 = 0",
    """BEGIN; INSERT INTO t SELECT i, 'c', 0 FROM generate_series(3001, 3100) i;
       UPDATE t SET v = 'd' WHERE id > 2950; SAVEPOINT s; DELETE FROM t; ROLLBACK TO s;
       DELETE FROM t WHERE id % 11 = 0; COMMIT""",
    "minor",
    """MERGE INTO t USING generate_series(2900, 3200) i ON id = i
       WHEN MATCHED AND i % 2 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET v = 'e'
       WHEN NOT MATCHED THEN INSERT VALUES (i, 'f', 1)""",
    "major",
    "UPDATE t SET id = -id WHERE id % 4 = 0",
    "SELECT acid_hive.insert_overwrite('t', 'SELECT * FROM t WHERE id % 3 = 0')",
    "TRUNCATE t; INSERT INTO t VALUES (1, 'g', 0), (2, 'h', 1); DELETE FROM t WHERE id = 1",
    "TRUNCATE t",
    "INSERT INTO t VALUES (3, 'i', 0)",
    "DELETE FROM t",
    "major",
    "INSERT INTO t VALUES (4, 'j', 0)",
]


@pytest.mark.parametrize(
    "options",
    [{}, {"partitioned_by": "p", "clustered_by": "id", "buckets": 3}],
    ids=["plain", "split"],
)
def test_after_each_kind_of_change(hive, cluster, conn, options):
    """Everything that was replaced is still on disk, so Hive has to choose."""
    create(conn, columns="id int, v text, p int", **options)
    columns = ID_AND_V if options else f"{ID_AND_V}, p: int"
    holder = hold_back_the_cleaner(cluster)
    for step in HISTORY:
        if step in ("minor", "major"):
            compact(conn, step)
        else:
            conn.execute(step)
        assert_hive_agrees(hive, conn, columns, buckets=options.get("buckets", 0))

    assert len(on_disk(conn)) > len(directories(conn)) + 10
    everything = [(part, path, snapshot(1000)) for part, path, _ in partitions(conn)]
    assert_hive_agrees(hive, conn, columns, listed=everything)
    holder.close()


def test_deletes_reach_each_stripe(hive, conn):
    """A split of one stripe loads only the deletes within its keys, by index or by statistics."""
    create(conn)
    for first in (1, 110_001):
        conn.execute(f"INSERT INTO t SELECT i FROM generate_series({first}, {first + 109_999}) i")
    compact(conn, "major")
    conn.execute("DELETE FROM t WHERE id % 10000 NOT IN (2, 9999) AND id % 50 <> 7")
    wait_until_tidy(conn)
    assert_hive_agrees(hive, conn, settings=SPLIT_BY_STRIPE)
    on_disk_only = {"hive.transactional.events.mem": "1"}
    assert_hive_agrees(hive, conn, settings=SPLIT_BY_STRIPE | on_disk_only)


def test_statistics_hide_no_row_from_a_filter(hive, conn):
    unfiltered = [
        "bytea",
        "int[]",
        "pair",
        "pair[]",
        "uuid",
        "json",
        "jsonb",
        "numeric",
        "time",
        "inet",
    ]
    for n, each in enumerate(each for each in TYPES if each[0] not in unfiltered):
        columns, table = Columns([each]), f"t{n}"
        create(conn, table, columns.sql)
        columns.load(conn, table, 1, 2)
        columns.load(conn, table, 3, 200)
        columns.load_edges(conn, table)
        [(_, directory, write_ids)] = partitions(conn, table)
        wanted = f"SELECT id, to_json(c0) #>> '{{}}' FROM {table} WHERE id < 3 AND c0 IS NOT NULL"
        counts = []
        for id_, value in conn.rows(wanted):
            if hive.release == 3 and value == "0001-01-01":
                continue  # Its filter takes the date as Julian.
            where = {"column": "c0", "equals": value}
            rows = hive.ask("read", directory, columns.hive, write_ids, vectorized=True, **where)
            assert any(row.startswith(f'("{id_}",') for row in rows), (each[0], value)
            counts.append(len(rows))
        assert min(counts) < 20 or each[0] == "boolean", f"no file of {each[0]} was skipped"


def test_the_small_row_groups_of_a_table_with_an_index(hive, conn):
    columns = Columns(TYPES)
    conn.execute(PAIR)
    create(conn, columns=columns.sql)
    conn.execute("CREATE INDEX ON t (id)")
    columns.load(conn, "t", 1, 9000)
    assert_hive_agrees(hive, conn, columns.hive)

    group = conn.column("SELECT t::text FROM t WHERE id BETWEEN 6001 AND 8000")
    assert_hive_agrees(hive, conn, columns.hive, expected=group, column="id", equals="6500")


def test_bucket_hash_is_hives(hive, conn):
    allowed = [
        "boolean",
        "smallint",
        "integer",
        "bigint",
        "real",
        "double",
        "date",
        "text",
        "varchar(8)",
        "uuid",
        "numeric(12,2)",
        "numeric(18,0)",
        "numeric(38,10)",
        "char(5)",
    ]
    types = [each for each in TYPES if each[0].split()[0] in allowed]
    columns = Columns(types)
    names = [f"c{n}" for n in range(len(types))]
    assert len(names) == len(allowed)
    for n, key in enumerate([*([name] for name in names), names[::-1]]):
        create(conn, f"t{n}", columns.sql, clustered_by=", ".join(key), buckets=7)
        with conn.transaction():
            columns.load(conn, f"t{n}", 1, 200)
            columns.load_edges(conn, f"t{n}")
        [(_, directory, write_ids)] = partitions(conn, f"t{n}")
        pairs = hive.ask("buckets", directory, columns.hive, write_ids, clustered_by=key, buckets=7)
        assert len(pairs) > 200
        assert [ours for ours, _ in pairs] == [theirs for _, theirs in pairs], key


def test_partition_names(hive, conn):
    keys = "name text, day date, at timestamp, price numeric(5,2), flag boolean"
    create(conn, columns=f"id int, v text, {keys}", partitioned_by="name, day, at, price, flag")
    for name in ["New York", "a/b=c%2F:#?*'\"\\[]^{}\t", "日本+é", None]:
        conn.execute(
            "INSERT INTO t VALUES (1, 'v', %s, '2024-01-05', '2024-01-05 10:00:00.5', -1.5, true)",
            [name],
        )
    assert_hive_agrees(hive, conn)


def test_batch_that_has_not_committed_is_not_read(hive, cluster, conn):
    create(conn)
    conn.execute("INSERT INTO t VALUES (1, 'before')")
    txn = conn.value("SELECT acid_hive.open_txn()")
    cluster.connect().execute(f"SET acid_hive.txn_id = {txn}; INSERT INTO t VALUES (2, 'staged')")
    conn.execute("INSERT INTO t VALUES (3, 'after')")
    assert len(on_disk(conn)) == 3
    assert_hive_agrees(hive, conn, expected=["(1,before)", "(3,after)"])
    conn.execute("SELECT acid_hive.commit_txn(%s)", [txn])
    assert_hive_agrees(hive, conn, expected=["(1,before)", "(2,staged)", "(3,after)"])


@pytest.mark.parametrize("has_base", [False, True])
def test_snapshot_outlasts_later_commits_and_compactions(hive, cluster, conn, has_base):
    create(conn)
    conn.execute("INSERT INTO t VALUES (1, 'old')")
    conn.execute("INSERT INTO t VALUES (2, 'old')")
    if has_base:
        compact(conn, "major")
        wait_until_tidy(conn)
    updater = cluster.connect()
    updater.execute("BEGIN; UPDATE t SET v = 'new' WHERE id = 1")
    conn.execute("INSERT INTO t VALUES (3, 'old')")
    conn.execute("SELECT acid_hive.lock('SHARED_READ', 'public', 't')")
    then = {"listed": partitions(conn), "expected": sql_rows(conn)}

    updater.execute("COMMIT")
    conn.execute("DELETE FROM t WHERE id = 2")
    compact(conn, "major")
    assert_hive_agrees(hive, conn, **then)


def test_minor_compaction_waits_while_hive_lists_directories(hive, conn):
    create(conn)
    insert_each(conn, [1, 2, 3])
    for id_ in (1, 2):
        conn.execute("DELETE FROM t WHERE id = %s", [id_])
    lease = conn.value("SELECT lock_id FROM acid_hive.lock('SHARED_READ', 'public', 't')")
    then = {"listed": partitions(conn), "expected": sql_rows(conn)}
    minor = request(conn, "minor")
    wait_for_reason(conn, minor, "lease")
    assert_hive_agrees(hive, conn, **then)
    conn.execute("SELECT acid_hive.unlock(%s)", [lease])
    assert wait_for(conn, minor) == "compacted"


@pytest.mark.parametrize(
    ("change", "columns", "row"),
    [
        ("ADD c int", "a: string, b: string, c: int", "(a,b,)"),
        ("RENAME a TO z", "z: string, b: string", "(a,b)"),
        ("DROP a", "b: string", "(b)"),
    ],
    ids=["add", "rename", "drop"],
)
def test_changed_columns(hive, conn, change, columns, row):
    create(conn, columns="a text, b text")
    conn.execute("INSERT INTO t VALUES ('a', 'b')")
    conn.execute(f"ALTER TABLE t {change}")
    conn.execute("SELECT acid_hive.lock('SHARED_READ', 'public', 't')")
    assert_hive_agrees(hive, conn, columns, expected=[row])


def test_column_with_capitals(hive, conn):
    create(conn, columns='id int, "V" text')
    conn.execute("INSERT INTO t VALUES (1, 'v')")
    assert_hive_agrees(hive, conn, expected=["(1,)" if hive.release == 3 else "(1,v)"])


def test_no_base_is_named_after_a_readers_lowest_open_id(hive, cluster, conn):
    create(conn)
    insert_each(conn, [0, 1])
    compact(conn, "major")
    wait_until_tidy(conn)
    first, second = (open_writer(cluster.connect(), id_) for id_ in (3, 4))
    insert_each(conn, [5])
    conn.execute("SELECT acid_hive.lock('SHARED_READ', 'public', 't')")
    listed, then = partitions(conn), sql_rows(conn)
    first.execute("COMMIT")
    compaction = request(conn, "major")
    wait_for_reason(conn, compaction, "open writer of write id 4")
    assert_hive_agrees(hive, conn, listed=listed, expected=then)
    second.execute("COMMIT")
    assert wait_for(conn, compaction) == "compacted"
    assert_hive_agrees(hive, conn, listed=listed, expected=then)


def test_manual(hive, cluster, conn):
    holder = hold_back_the_cleaner(cluster)
    conn.execute(MANUAL[0])
    assert len(sql_rows(conn, "orders")) == 900
    assert_hive_agrees(hive, conn, "id: bigint, total: decimal(12,2)", "orders", buckets=4)
    holder.close()
