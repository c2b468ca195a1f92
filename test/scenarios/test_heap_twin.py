"""Any SQL that we accept gives the rows that a heap table gives."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import twin


class History:
    """One connection's random transactions, with savepoints, cursors and changes of columns."""

    def __init__(self, conn, seed, most):
        self.conn = conn
        self.rng = random.Random(seed)
        self.most = most
        self.levels = []  # for each open savepoint, the cursors declared under it
        self.names = 0

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def table_statement(self):
        extra = self.name("extra")
        return self.rng.choice(
            [
                "TRUNCATE {t}",
                f"ALTER TABLE {{t}} ADD COLUMN {extra} int DEFAULT {self.names}",
                f"ALTER TABLE {{t}} ADD COLUMN {extra} text",
                f"ALTER TABLE {{t}} DROP COLUMN IF EXISTS extra{self.rng.randint(1, self.names)}",
                f"ALTER TABLE {{t}} ALTER amount TYPE numeric({self.rng.randint(12, 30)}, 2)",
                f"ALTER TABLE {{t}} ALTER amount TYPE numeric(20, {self.rng.randint(2, 4)})",
                "ANALYZE {t}",
            ]
        )

    def read_cursors(self, cursors):
        while cursors:
            name = cursors.pop()
            twin.run_on_both(self.conn, f"FETCH ALL FROM {name}{{t}}")
            twin.run_on_both(self.conn, f"CLOSE {name}{{t}}")

    def step(self):
        conn, roll = self.conn, self.rng.random()
        if roll < 0.10:
            conn.execute(f"SAVEPOINT level{len(self.levels)}")
            self.levels.append([])
        elif roll < 0.22 and len(self.levels) > 1:
            self.read_cursors(self.levels.pop())
            if roll < 0.18:
                conn.execute(f"ROLLBACK TO level{len(self.levels)}")
            conn.execute(f"RELEASE level{len(self.levels)}")
        elif roll < 0.27:
            name = self.name("cursor")
            twin.run_on_both(conn, f"DECLARE {name}{{t}} CURSOR FOR TABLE {{t}}")
            self.levels[-1].append(name)
        elif roll < 0.33:
            twin.run_on_both(conn, self.table_statement())
        else:
            twin.run_on_both(conn, twin.row_statement(self.rng, self.most))

    def transaction(self):
        self.conn.execute("BEGIN")
        self.levels = [[]]
        for _ in range(self.rng.choice([1, 3, 20])):
            self.step()
        for cursors in self.levels:
            self.read_cursors(cursors)
        twin.assert_twins_equal(self.conn)
        self.conn.execute("COMMIT" if self.rng.random() < 0.8 else "ROLLBACK")
        twin.assert_twins_equal(self.conn)


@pytest.mark.parametrize("custom_scan", ["on", "off"])
@pytest.mark.parametrize("layout", twin.LAYOUTS)
@pytest.mark.parametrize("buffer", ["64kB", "128MB"])
def test_random_history(conn, layout, custom_scan, buffer):
    twin.create_twins(conn, layout)
    conn.execute(f"SET acid_hive.enable_custom_scan = {custom_scan}")
    conn.execute(f"SET acid_hive.write_buffer = '{buffer}'")
    history = History(conn, f"{layout} {custom_scan} {buffer}", 1500 if buffer == "64kB" else 60)
    for _ in range(25):
        history.transaction()


@pytest.mark.parametrize("layout", twin.LAYOUTS)
@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"])
def test_concurrent_transfers_and_compactions(db, conn, layout, isolation):
    """Writers race on the same rows; what each RETURNING shows is applied to the twin."""
    twin.create_twins(conn, layout)
    for table in ("ours", "heap"):
        conn.execute(
            f"INSERT INTO {table} SELECT g, g % 3, 'v' || g % 4, 100 FROM generate_series(1, 60) g"
        )
    done = threading.Event()

    def transfer(writer, rng):
        low, high = sorted(rng.sample(range(1, 61), 2))
        for account, change in ((low, -1), (high, 1)):
            changed = writer.rows(
                "UPDATE ours SET amount = amount + %s WHERE id = %s AND grp = %s RETURNING id",
                (change, account, account % 3),
            )
            assert changed == [(account,)]
            writer.execute("UPDATE heap SET amount = amount + %s WHERE id = %s", (change, account))
        extra = rng.randrange(100, 10**9)
        for table in ("ours", "heap"):
            writer.execute(f"INSERT INTO {table} VALUES (%s, %s, 'x', 0)", (extra, extra % 5))

    def write(seed):
        writer, rng, commits = db.connect(), random.Random(seed), 0
        writer.execute("SET deadlock_timeout = '20ms'")
        while commits < 15:
            writer.execute(f"BEGIN ISOLATION LEVEL {isolation}")
            try:
                transfer(writer, rng)
                writer.execute("COMMIT")
                commits += 1
            except (psycopg.errors.SerializationFailure, psycopg.errors.DeadlockDetected) as error:
                assert isolation != "READ COMMITTED" or error.sqlstate == "40P01"
                writer.execute("ROLLBACK")

    def read_and_compact():
        reader, rng = db.connect(), random.Random(1)
        while not done.wait(0.02):
            twin.assert_twins_equal(reader)
            assert reader.value("SELECT sum(amount) FROM ours") == 6000
            part = f"grp={rng.randrange(3)}" if layout == "partitioned" else None
            kind = rng.choice(["minor", "major"])
            request = reader.value("SELECT acid_hive.compact('ours', %s, %s)", (kind, part))
            assert reader.value("SELECT acid_hive.wait_for_compaction(%s)", (request,)) != "failed"

    with ThreadPoolExecutor(4) as pool:
        reading = pool.submit(read_and_compact)
        try:
            list(pool.map(write, range(3)))
        finally:
            done.set()
        reading.result()
    twin.assert_twins_equal(conn)
    assert conn.value("SELECT count(*) FROM ours") == 60 + 3 * 15
