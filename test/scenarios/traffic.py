"""Writers that keep tables, compactions and the cleaner busy while a server is copied."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg

from support import wait_until

BUSY = {
    "acid_hive.cleaner_interval": "50ms",
    "acid_hive.delta_num_threshold": 3,
    "wal_keep_size": "1GB",
    "wal_retrieve_retry_interval": "50ms",
}
LAYOUTS = {
    "plain": "compression = 'none'",
    "split": "partitioned_by = 'p', clustered_by = 'id', buckets = 2",
}
PARTITIONS = ["a", "b/c", "long " * 60]


def create_tables(conn):
    conn.execute("CREATE TABLE twin (id int, n int, p text)")
    for name, options in LAYOUTS.items():
        conn.execute(f"CREATE TABLE {name} (LIKE twin) USING acid_hive WITH ({options})")
    conn.execute("CREATE TABLE untouched (id int) USING acid_hive; CREATE SEQUENCE ids")


def write_once(conn, rng):
    """Makes the same change to every table.  Returns the new row's id, or None on a rollback."""
    id_, keep = conn.value("SELECT nextval('ids')"), rng.random() < 0.9
    partition, remainder = rng.choice(PARTITIONS), rng.randrange(5)
    with conn.transaction(force_rollback=not keep):
        conn.execute("LOCK twin IN EXCLUSIVE MODE")
        for table in ("twin", *LAYOUTS):
            conn.execute(f"INSERT INTO {table} VALUES (%s, 0, %s)", [id_, partition])
            conn.execute(f"UPDATE {table} SET n = n + 1 WHERE id %% 5 = %s", [remainder])
    return id_ if keep else None


def assert_whole(conn, ids=()):
    """The tables agree with their heap twin, and have these rows."""
    with conn.transaction():
        conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        expected = conn.rows("TABLE twin ORDER BY id")
        assert expected and set(ids) <= {row[0] for row in expected}
        for table in LAYOUTS:
            assert conn.rows(f"TABLE {table} ORDER BY id") == expected
            assert conn.rows("SELECT * FROM acid_hive.verify(%s)", [table]) == []


class Traffic:
    def __init__(self, cluster):
        self.observer = cluster.connect()
        self.acknowledged = []

    def wait_for_cleaning(self):
        """Until another compaction has been made and cleaned up after."""
        latest = "SELECT max(id) FROM acid_hive.show_compactions WHERE state = 'succeeded'"
        before = self.observer.value(latest) or 0
        wait_until(
            lambda: (self.observer.value(latest) or 0) > before, "a compaction to be cleaned"
        )


@contextmanager
def running_traffic(cluster):
    traffic, stop = Traffic(cluster), threading.Event()

    def write(seed):
        conn, rng = cluster.connect(), random.Random(seed)
        try:
            while not stop.wait(0.03):
                if id_ := write_once(conn, rng):
                    traffic.acknowledged.append(id_)
        except psycopg.OperationalError:
            if not conn.closed:
                raise

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, seed) for seed in range(2)]
        try:
            traffic.wait_for_cleaning()
            yield traffic
        finally:
            stop.set()
        for writer in writers:
            writer.result()
