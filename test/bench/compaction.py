"""Measure whether a table stays quick under steady small writes, and what compaction costs."""

import argparse
import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from clients import Connection, wait_until
from cluster import Cluster, exit_on_signals
from installation import Installation

COLUMNS = "id bigint, customer int, amount numeric(12, 2), placed timestamp, note text"
ROWS = """SELECT i, (i * 7919 %% 100000)::int, (i * 31 %% 100000) / 100.0,
                 timestamp '2024-01-01' + i * interval '1 s', 'order ' || md5((i %% 5000)::text)
          FROM generate_series(%s::bigint, %s::bigint) i"""
SCAN = "SELECT count(*), sum(amount) FROM orders WHERE customer < 50000"
ROWS_PER_WRITE = 10
REPORTS = 10


@dataclass
class Sample:
    at: float
    directories: int
    scan_ms: float


def seconds(conn: Connection, query: str, parameters: list[int] | None = None) -> float:
    start = time.perf_counter()
    conn.execute(query, parameters)
    return time.perf_counter() - start


def scan_ms(conn: Connection) -> float:
    return 1000 * statistics.median(seconds(conn, SCAN) for _ in range(9))


def major(conn: Connection, table: str) -> float:
    """Seconds from the request to the published base."""
    start = time.perf_counter()
    request = conn.value("SELECT acid_hive.compact(%s, 'major')", [table])
    state = conn.value("SELECT acid_hive.wait_for_compaction(%s)", [request])
    if state not in ("ready for cleaning", "succeeded"):
        raise RuntimeError(f"the compaction of {table} ended as {state}")
    return time.perf_counter() - start


def load(conn: Connection, table: str, rows: int) -> float:
    """Seconds to copy rows from a heap table.  One more delta gives a major something to merge."""
    conn.execute(f"CREATE TEMPORARY TABLE source ({COLUMNS})")
    conn.execute(f"INSERT INTO source {ROWS}", [1, rows])
    conn.execute("VACUUM source")
    conn.execute(f"CREATE TABLE {table} ({COLUMNS}) USING acid_hive")
    conn.execute(f"INSERT INTO {table} {ROWS}", [0, 0])
    elapsed = seconds(conn, f"INSERT INTO {table} TABLE source")
    conn.execute("DROP TABLE source")
    return elapsed


def write_steadily(conn: Connection, rows: int, rate: float, stop: threading.Event) -> int:
    """Returns the number of commits."""
    choices = random.Random(1)
    start = time.monotonic()
    commits = 0
    while not stop.wait(max(0, start + commits / rate - time.monotonic())):
        first = choices.randrange(rows)
        span = [first, first + ROWS_PER_WRITE - 1]
        if commits % 3 == 0:
            conn.execute(f"INSERT INTO orders {ROWS}", [rows + 1, rows + ROWS_PER_WRITE])
            rows += ROWS_PER_WRITE
        elif commits % 3 == 1:
            conn.execute("UPDATE orders SET amount = amount + 1 WHERE id BETWEEN %s AND %s", span)
        else:
            conn.execute("DELETE FROM orders WHERE id BETWEEN %s AND %s", span)
        commits += 1
    return commits


def totals(conn: Connection) -> tuple[int, int]:
    """Bytes that users and that compactions have written to the table so far."""
    written, rewritten = conn.row(
        """SELECT (SELECT base_bytes + delta_bytes FROM acid_hive.table_health WHERE tbl = 'orders')
                  + sum(bytes_read) - sum(bytes_written), sum(bytes_written)
           FROM acid_hive.show_compactions WHERE tbl = 'orders'"""
    )
    return int(written), int(rewritten)


def take_samples(conn: Connection, duration: float) -> list[Sample]:
    # Irregular pauses, so as not to fall in step with the compactions.
    pauses = random.Random(2)
    start = time.monotonic()
    samples = []
    while (at := time.monotonic() - start) < duration:
        count = conn.value("SELECT count(DISTINCT directory) FROM acid_hive.files('orders')")
        samples.append(Sample(at, count, 1000 * seconds(conn, SCAN)))
        time.sleep(pauses.uniform(0.25, 0.75))
    return samples


def print_samples(samples: list[Sample], duration: float, fresh_ms: float) -> None:
    print(f"{'until':>8} {'directories':>12} {'at most':>8} {'scan ms':>8} {'/ fresh':>8}")
    for number in range(REPORTS):
        period = [each for each in samples if int(each.at / duration * REPORTS) == number]
        if period:
            counts = [each.directories for each in period]
            median_ms = statistics.median(each.scan_ms for each in period)
            print(
                f"{duration * (number + 1) / REPORTS:7.0f}s {statistics.median(counts):12.0f}"
                f" {max(counts):8} {median_ms:8.1f} {median_ms / fresh_ms:8.2f}"
            )


def steady_writes(cluster: Cluster, rows: int, rate: float, duration: float) -> None:
    conn = cluster.connect()
    load(conn, "orders", rows)
    major(conn, "orders")
    first_ms = scan_ms(conn)
    written_before, rewritten_before = totals(conn)

    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write_steadily, cluster.connect(), rows, rate, stop)
        try:
            samples = take_samples(conn, duration)
        finally:
            stop.set()
        commits = writer.result()

    conn.execute("ALTER TABLE orders SET (no_auto_compaction = true)")
    pending = "SELECT FROM acid_hive.show_compactions WHERE state IN ('initiated', 'working')"
    wait_until(lambda: not conn.rows(pending), "the last compaction")
    written, rewritten = totals(conn)
    written, rewritten = written - written_before, rewritten - rewritten_before
    kinds = "SELECT type, count(*) FROM acid_hive.show_compactions WHERE automatic GROUP BY 1"
    compactions: dict[str, int] = dict(conn.rows(kinds))
    conn.execute(f"INSERT INTO orders {ROWS}", [0, 0])
    major(conn, "orders")
    fresh_ms = scan_ms(conn)

    print(f"{commits / duration:.1f} commits/s of {ROWS_PER_WRITE} rows each, on {rows:,} rows")
    print_samples(samples, duration, fresh_ms)
    print(f"fresh scan: {first_ms:.1f} ms before, {fresh_ms:.1f} ms after")
    print(f"compactions: {compactions.get('minor', 0)} minor, {compactions.get('major', 0)} major")
    print(
        f"bytes: {written:,} written, {rewritten:,} rewritten, {rewritten / written:.2f} per byte"
    )


def major_against_load(cluster: Cluster, rows: int) -> None:
    conn = cluster.connect()
    loading = load(conn, "bulk", rows)
    compacting = major(conn, "bulk")
    print(f"{rows:,} rows: load {loading:.2f} s, major compaction {compacting:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rate", type=float, default=10, help="commits a second")
    parser.add_argument("--rows", type=int, default=1_000_000, help="under the steady writes")
    parser.add_argument("--bulk-rows", type=int, default=5_000_000, help="to load and compact")
    arguments = parser.parse_args()

    exit_on_signals()
    # The one setting that is changed keeps every compaction's figures, to be added up.
    settings = {"acid_hive.compaction_history": 1_000_000}
    with Cluster(Installation("release").prepare(), settings) as cluster:
        cluster.connect().execute("CREATE EXTENSION acid_hive")
        steady_writes(cluster, arguments.rows, arguments.rate, arguments.minutes * 60)
        major_against_load(cluster, arguments.bulk_rows)


if __name__ == "__main__":
    main()
