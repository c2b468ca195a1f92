"""The benchmark's parts on keys: both tables have the same indexes, and compaction is running."""

import random
import re
import statistics
import time
from collections.abc import Callable

from lineitem import Q6
from race import Report, Rival, outcome_of, race, require_equal
from table_fixture import CHECKSUM, Fixture

AGAINST_HEAP = ("With a key", "acid_hive", "Heap")
KEY = "l_orderkey, l_linenumber"
ROW = """5, 6000, 0.07, 0.08, 'N', 'O', '1996-03-13', '1996-02-12', '1996-03-22', 'NONE', 'TRUCK',
         'quiet foxes sleep'"""
READ = "SELECT * FROM {table} WHERE l_orderkey = {order} AND l_linenumber = 1"
UPDATE = "UPDATE {table} SET l_tax = 0 WHERE l_orderkey = {order} AND l_linenumber = 1"
INSERT = f"INSERT INTO {{table}} VALUES ({{order}}, 2, 3, 1, {ROW})"
UPSERT = f"""
    INSERT INTO {{table}} SELECT key, 2, 3, 2, {ROW} FROM unnest(ARRAY{{orders}}) key
    ON CONFLICT ({KEY}) DO UPDATE SET l_tax = excluded.l_tax"""
STATEMENTS_PER_ROUND = 200
KEYS_PER_UPSERT = 500


def keyed(fixture: Fixture, table: str, storage: str) -> str:
    if fixture.conn.value("SELECT to_regclass(%s)", [table]) is None:
        fixture.create(table, storage)
        fixture.conn.execute(f"ALTER TABLE {table} ADD PRIMARY KEY ({KEY})")
        fixture.conn.execute(f"COPY {table} FROM '{fixture.generate(fixture.rows)}'")
        fixture.settle(table)
    return table


def scattered_orders(fixture: Fixture, seed: str, count: int) -> list[int]:
    return random.Random(seed).sample(range(1, fixture.rows // 4), count)


def upsert(fixture: Fixture, table: str, number: int) -> str:
    orders = scattered_orders(fixture, f"upsert {number}", KEYS_PER_UPSERT)
    return UPSERT.format(table=table, orders=orders)


def keys(fixture: Fixture, report: Report) -> None:
    tables = keyed(fixture, "our_keyed", "USING acid_hive"), keyed(fixture, "heap_keyed", "")

    def scattered(statement: str) -> Callable[[str, int], list[str]]:
        return lambda table, number: [
            statement.format(table=table, order=order)
            for order in scattered_orders(fixture, f"{statement} {number}", STATEMENTS_PER_ROUND)
        ]

    def appended(table: str, number: int) -> list[str]:
        first = fixture.rows + number * STATEMENTS_PER_ROUND
        orders = range(first, first + STATEMENTS_PER_ROUND)
        return [INSERT.format(table=table, order=order) for order in orders]

    def rival(statements: Callable[[str, int], list[str]], table: str) -> Rival:
        def run(number: int) -> tuple[float, object]:
            times, answers = zip(*map(fixture.timed, statements(table, number)), strict=True)
            return statistics.mean(times), answers

        return run

    report.heading(*AGAINST_HEAP)
    for title, statements, target in (
        ("Read one row, at random", scattered(READ), 3),
        ("One-row INSERT", appended, 1.4),
        ("One-row UPDATE, at random", scattered(UPDATE), 2.5),
        ("Upsert of 500 scattered keys", lambda *turn: [upsert(fixture, *turn)], 5),
    ):
        rivals = (rival(statements, table) for table in tables)
        report.add(title, race(*rivals, 2 * fixture.rounds), at_most=target)
    require_equal(*(fixture.conn.row(CHECKSUM.format(table)) for table in tables))


def pgbench(fixture: Fixture, report: Report) -> None:
    """Scale 10, which is a million accounts."""
    databases = [fixture.cluster.create_database(name) for name in ("acid_hive", "heap")]
    for database in databases:
        database.connect().execute(
            f"ALTER DATABASE {database.name} SET default_table_access_method = {database.name}"
        )
        database.run("pgbench", "--initialize", "--scale=10")
    databases[0].connect().execute("ALTER TABLE pgbench_history SET (memtable = true)")
    fixture.conn.execute("CHECKPOINT")

    report.heading("pgbench, 4 clients", "acid_hive", "Heap")
    for script, target in (("select-only", 0.3), ("tpcb-like", 0.4)):

        def rival(database, script=script) -> Rival:
            def run(_: int) -> tuple[float, object]:
                options = ["--no-vacuum", "--client=4", "--time=4", f"--builtin={script}"]
                output = database.run("pgbench", *options).stdout
                return float(re.findall(r"tps = ([\d.]+)", output)[0]), None

            return run

        outcome = race(*map(rival, databases), fixture.load_rounds)
        report.add(script, outcome, "{:,.0f} a second".format, at_least=target)


def stream(fixture: Fixture, report: Report) -> None:
    """One upsert and one scan of each table a second."""
    tables = [keyed(fixture, name, "USING acid_hive") for name in ("our_keyed", "resting_keyed")]
    report.heading("What an index costs a scan", "With one", "Without")
    rivals = (fixture.rival(Q6, table) for table in (tables[1], fixture.ours))
    report.add("Q6", race(*rivals, 2 * fixture.rounds))

    times: list[list[float]] = []
    end = time.monotonic() + fixture.stream_seconds
    while (started := time.monotonic()) < end:
        fixture.conn.execute(upsert(fixture, tables[0], len(times)))
        times.append([fixture.timed(Q6.format(table))[0] for table in tables])
        time.sleep(max(0, started + 1 - time.monotonic()))

    report.heading("Q6 during upserts", "The changing table", "A twin at rest")
    third = len(times) // 3
    for title, part in (("First third", times[:third]), ("Last third", times[-third:])):
        report.add(title, outcome_of(*map(list, zip(*part, strict=True))), at_most=1.3)
