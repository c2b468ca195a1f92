"""Measure locks against what PostgreSQL alone can do and, with --peers, Hive and ZooKeeper."""

import argparse
import json
import os
import re
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from lock_peers import Measure, running_peers

from cluster import Cluster, exit_on_signals
from installation import HarnessError, Installation


class Shape(NamedTuple):
    clients: int
    names: int


ALONE, APART, TOGETHER = Shape(1, 1), Shape(8, 8), Shape(8, 1)
SHAPES = {ALONE: "1 client", APART: "8 clients, 8 names", TOGETHER: "8 clients, 1 name"}
PARTITIONS = 10_000
OTHER_LOCKS = 100_000

# pgbench scripts.
LOCK = "SELECT lock_id FROM acid_hive.lock('EXCLUSIVE', 'd', :name, wait => '1 hour', {}) \\gset\n"
UNLOCK = "SELECT acid_hive.unlock(:lock_id);"
LEASE = LOCK.format("scope => 'lease'") + UNLOCK
SCRIPTS = {
    "floor": """INSERT INTO held VALUES (:name);
        DELETE FROM held WHERE name = :name RETURNING set_config('synchronous_commit', 'off', true);
        """,
    "lease": LEASE,
    "crowded": LEASE,
    "txn": "SELECT acid_hive.open_txn() AS txn \\gset\n"
    + LOCK.format("txn_id => :txn, operation => 'INSERT'")
    + "SELECT acid_hive.commit_txn(:txn);",
    "advisory": "SELECT pg_advisory_lock(:name);\nSELECT pg_advisory_unlock(:name);",
    "session": LOCK.format("scope => 'session'") + UNLOCK,
    "select": "SELECT 1;",
    "heartbeat": "\\set lease :first_lease + :name\nSELECT acid_hive.heartbeat(lock_id => :lease);",
}
PEERS = ["hive_lease", "curator_mutex", "curator_semaphore", "hive_txn", "hive_heartbeat"]

# A title, a workload, and the workload that it is divided by.
ROWS = [
    ("Floor: INSERT + asynchronous DELETE", "floor", None),
    ("**Lease lock + unlock**", "lease", "floor"),
    ("Hive lock + unlock", "hive_lease", "floor"),
    ("Curator mutex", "curator_mutex", "floor"),
    ("Curator semaphore mutex", "curator_semaphore", "floor"),
    ("**open_txn + lock + commit_txn**", "txn", "floor"),
    ("Hive open + lock + commit", "hive_txn", "floor"),
    (f"**Lease cycle, {OTHER_LOCKS:,} others held** (to the idle rate)", "crowded", "lease"),
    ("Floor: advisory lock + unlock", "advisory", None),
    ("**Session lock + unlock**", "session", "advisory"),
    ("Floor: `SELECT 1`", "select", None),
    ("**Heartbeat**", "heartbeat", "select"),
    ("Hive heartbeat", "hive_heartbeat", "select"),
]

Rates = dict[tuple[str, Shape], list[float]]


class Bench:
    def __init__(self, cluster: Cluster, seconds: int) -> None:
        self.cluster = cluster
        self.seconds = seconds
        self.conn = cluster.connect()
        self.conn.execute("CREATE EXTENSION acid_hive")
        self.conn.execute("CREATE TABLE held (name text PRIMARY KEY)")
        (self.first_lease, *_) = self.take_leases("renewed", APART.names)

    def take_leases(self, prefix: str, count: int) -> list[int]:
        """Their ids are consecutive."""
        self.conn.execute("SET synchronous_commit = off")
        return self.conn.column(
            """SELECT lock_id FROM generate_series(1, %s) i,
                      acid_hive.lock('EXCLUSIVE', 'd', %s || i, ttl => '1 hour')""",
            [count, prefix],
        )

    @contextmanager
    def other_locks_held(self) -> Iterator[None]:
        ids = self.take_leases("other", OTHER_LOCKS)
        self.conn.execute("CHECKPOINT")
        yield
        self.conn.execute("SELECT count(acid_hive.unlock(id)) FROM unnest(%s) id", [ids])

    def measure(self, workload: str, shape: Shape) -> float:
        script = f"\\set name :client_id % {shape.names}\n{SCRIPTS[workload]}"
        options = f"-n -h 127.0.0.1 -M prepared -c {shape.clients} -T {self.seconds} -f -".split()
        # The floor's dead rows would otherwise slow it from round to round.
        self.conn.execute("TRUNCATE held")
        done = self.cluster.run(
            "pgbench", *options, f"-Dfirst_lease={self.first_lease}", input=script
        )
        rate = re.search(r"^tps = ([\d.]+)", done.stdout, re.MULTILINE)
        if rate is None:
            raise HarnessError(f"pgbench gave no rate:\n{done.stdout}")
        return float(rate[1])

    def measure_partitions(self, parse_only: bool) -> float:
        """They are too long for a variable of pgbench."""
        component = {"type": "EXCLUSIVE", "db": "d", "table": "t"}
        components = json.dumps([component | {"partition": f"p={i}"} for i in range(PARTITIONS)])
        with self.cluster.connect(host="127.0.0.1") as conn:
            cycles, start = 0, time.monotonic()
            while time.monotonic() < start + self.seconds:
                if parse_only:
                    conn.execute("SELECT jsonb_typeof(%s)", [components])
                else:
                    lock_id = conn.value("SELECT lock_id FROM acid_hive.lock_all(%s)", [components])
                    conn.execute("SELECT acid_hive.unlock(%s)", [lock_id])
                cycles += 1
            return cycles / (time.monotonic() - start)


def play_round(bench: Bench, peers: Measure | None, rates: Rates) -> None:
    for shape in SHAPES:
        for workload in ("advisory", "session", "select", "heartbeat", "txn", "floor", "lease"):
            # Holders of one name take turns, so their floor is that of one client.
            actual = ALONE if (workload, shape) == ("floor", TOGETHER) else shape
            rates[workload, shape].append(bench.measure(workload, actual))
        with bench.other_locks_held():
            rates["crowded", shape].append(bench.measure("crowded", shape))
        for workload in PEERS:
            if peers:
                rates[workload, shape].append(peers(workload, *shape, bench.seconds))
    rates["partitions", ALONE].append(bench.measure_partitions(parse_only=False))
    rates["parse", ALONE].append(bench.measure_partitions(parse_only=True))
    if peers:
        rates["hive_partitions", ALONE].append(peers("hive_partitions", *ALONE, bench.seconds))


def cell(rates: Rates, workload: str, floor: str | None, shape: Shape) -> str:
    text = f"{statistics.median(rates[workload, shape]):,.0f}"
    if floor is None:
        return text
    pairs = zip(rates[workload, shape], rates[floor, shape], strict=True)
    return f"{text} ({statistics.median(ours / theirs for ours, theirs in pairs):.2f}×)"


def report(rates: Rates) -> None:
    print("| Cycles a second (ratio to the floor) |", " | ".join(SHAPES.values()), "|")
    print("|---|" + "---:|" * len(SHAPES))
    for title, workload, floor in ROWS:
        if (workload, ALONE) in rates:
            print(f"| {title} |", " | ".join(cell(rates, workload, floor, s) for s in SHAPES), "|")
    ours = 1000 / statistics.median(rates["partitions", ALONE])
    print(f"\nLock + unlock of {PARTITIONS:,} partitions in one request: {ours:.1f} ms.")
    parsing = 1000 / statistics.median(rates["parse", ALONE])
    print(f"Of that, PostgreSQL takes {parsing:.1f} ms to receive and parse the JSON.")
    if ("hive_partitions", ALONE) in rates:
        hive = 1000 / statistics.median(rates["hive_partitions", ALONE])
        print(f"Hive takes {hive:,.0f} ms, or {hive / ours:.0f} times as long.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--seconds", type=int, default=1, help="of each measurement")
    parser.add_argument("--peers", action="store_true", help="needs Maven and JDK 17")
    arguments = parser.parse_args()

    exit_on_signals()
    rates: Rates = defaultdict(list)
    with ExitStack() as stack:
        installation = Installation("release").prepare()
        cluster = stack.enter_context(Cluster(installation, {"listen_addresses": "127.0.0.1"}))
        bench = Bench(cluster, arguments.seconds)
        peers = stack.enter_context(running_peers(cluster)) if arguments.peers else None
        for workload in PEERS:
            if peers:
                peers(workload, *APART, 2)  # Warms the JIT compiler up.
        for number in range(1, arguments.rounds + 1):
            print(f"round {number}, load average {os.getloadavg()[0]:.1f}", file=sys.stderr)
            play_round(bench, peers, rates)
    report(rates)


if __name__ == "__main__":
    main()
