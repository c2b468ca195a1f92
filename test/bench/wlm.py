"""Measure what a resource plan costs, and how well it divides the CPU and guards short queries."""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg

from clients import Connection, wait_until
from cluster import Cluster, exit_on_signals
from installation import HarnessError, Installation

CORES = len(os.sched_getaffinity(0))
FLOOD = 32
ACCOUNTS = 200_000
TRIGGER_MS = 100
TRIGGER_TRIALS = 20

HEAVY = "SELECT count(*) FROM pgbench_accounts WHERE md5(aid::text) < '1'"
SHORT = "SELECT abalance FROM pgbench_accounts WHERE aid = :aid"
ENDLESS = "SELECT count(*) FROM pgbench_accounts a, pgbench_accounts b WHERE a.aid + b.aid = 0"
SORT = "SELECT count(DISTINCT n::text) FROM generate_series(1, 300000) n"
SCRIPTS = {"heavy": HEAVY, "sort": SORT, "short": f"\\set aid random(1, {ACCOUNTS})\n{SHORT}"}

# What each pool runs: a script, and clients for each core.
Load = tuple[str, int] | None
SPLITS: dict[str, tuple[Load, Load]] = {
    "Heavy queries, 2 clients a core in each pool": (("heavy", 2), ("heavy", 2)),
    "Heavy queries, 1 client a core against 4": (("heavy", 1), ("heavy", 4)),
    "Sorts, which cannot pause midway, 2 clients a core": (("sort", 2), ("sort", 2)),
    "Heavy queries against short ones, 2 clients a core": (("heavy", 2), ("short", 2)),
    "Short queries against heavy ones, 4 clients a core": (("short", 4), ("heavy", 4)),
    "Short queries, 4 clients a core in each pool": (("short", 4), ("short", 4)),
    "The 0.2 pool alone": (None, ("heavy", 2)),
}


@contextmanager
def server(installation: Installation, library: bool = True) -> Iterator[Cluster]:
    settings = {"max_connections": 100 + 8 * CORES, "max_parallel_workers_per_gather": 0}
    preload = {"shared_preload_libraries": "acid_hive" if library else ""}
    with Cluster(installation, {**settings, **preload, "jit": False}) as cluster:
        cluster.run("pgbench", "--initialize", f"--scale={ACCOUNTS // 100_000}")
        with cluster.connect() as conn:
            if library:
                conn.execute("CREATE EXTENSION acid_hive")
            for role in ("bi", "etl"):
                conn.execute(f"CREATE ROLE {role} LOGIN IN ROLE pg_read_all_data")
            conn.execute("CHECKPOINT")
        yield cluster


@contextmanager
def plan(conn: Connection, etl_slots: int = 8 * CORES, kill_ms: int = 60_000) -> Iterator[None]:
    """Role bi gets 0.8 and a trigger, and role etl gets 0.2."""
    for call in (
        "create_resource_plan('bench')",
        f"alter_pool('bench', 'default', alloc_fraction => 0.8, query_parallelism => {8 * CORES})",
        f"create_pool('bench', 'etl', 0.2, {etl_slots})",
        "create_mapping('bench', 'user', 'etl', 'etl')",
        f"create_trigger('bench', 'slow', 'ELAPSED_TIME > {kill_ms}', 'KILL')",
        "attach_trigger('bench', 'slow', 'default')",
        "activate_resource_plan('bench', enable => true)",
    ):
        conn.execute(f"SELECT acid_hive.{call}")
    yield
    conn.execute("SELECT acid_hive.disable_workload_management()")
    conn.execute("SELECT acid_hive.drop_resource_plan('bench')")


def backends(conn: Connection, role: str) -> list[int]:
    return conn.column("SELECT pid FROM pg_stat_activity WHERE usename = %s", [role])


def cpu_seconds(pids: list[int]) -> float:
    """As the kernel counts it, so that the extension does not mark its own work."""
    return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids) / 1e9


@contextmanager
def running(cluster: Cluster, role: str, script: str, clients: int) -> Iterator[list[int]]:
    """Keeps clients at work, and gives their backends."""
    path = cluster.directory / f"{script}.sql"
    path.write_text(f"{SCRIPTS[script]};\n")
    command = ["pgbench", "-n", "-U", role, "-c", str(clients), "-T", "3600", "-f", str(path)]
    with (
        cluster.connect() as conn,
        subprocess.Popen(command, env=cluster.environment(), stdout=subprocess.DEVNULL) as pgbench,
    ):
        try:
            wait_until(lambda: len(backends(conn, role)) == clients, "the clients to connect")
            yield backends(conn, role)
            if pgbench.poll() is not None:
                raise HarnessError("pgbench ended early")
        finally:
            pgbench.kill()
            conn.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s", [role]
            )
            wait_until(lambda: not backends(conn, role), "the clients to leave")


def select_rate(cluster: Cluster) -> float:
    done = cluster.run("pgbench", *f"-n -S -U bi -c {4 * CORES} -j {CORES} -T 1".split())
    rate = re.search(r"^tps = ([\d.]+)", done.stdout, re.MULTILINE)
    if rate is None:
        raise HarnessError(f"pgbench gave no rate:\n{done.stdout}")
    return float(rate[1])


def report_overhead(cluster: Cluster, arguments: argparse.Namespace) -> None:
    with ExitStack() as stack:
        servers = {
            "Without the library": stack.enter_context(server(cluster.installation, library=False)),
            "No active plan": stack.enter_context(server(cluster.installation)),
            "A plan with free slots and a trigger": cluster,
        }
        stack.enter_context(plan(cluster.connect()))
        rates: dict[str, list[float]] = {title: [] for title in servers}
        titles = list(servers)
        for number in range(arguments.rounds):
            first = number % len(titles)
            for title in titles[first:] + titles[:first]:
                rates[title].append(select_rate(servers[title]))

    print("| `pgbench -S` | Transactions a second | Ratio | Its quartiles |\n|---|---:|---:|---:|")
    for title, own in rates.items():
        ratios = [ours / floor for ours, floor in zip(own, rates[titles[0]], strict=True)]
        low, middle, high = statistics.quantiles(ratios, method="inclusive")
        comparison = "| |" if title == titles[0] else f"{middle:.3f} | {low:.2f} to {high:.2f} |"
        print(f"| {title} | {statistics.median(own):,.0f} | {comparison}")


def split_cell(cluster: Cluster, loads: tuple[Load, Load], seconds: float) -> str:
    with ExitStack() as stack:
        pools = [
            stack.enter_context(running(cluster, role, load[0], load[1] * CORES)) if load else []
            for role, load in zip(("bi", "etl"), loads, strict=True)
        ]
        time.sleep(0.5)
        start, before = time.monotonic(), [cpu_seconds(pids) for pids in pools]
        time.sleep(seconds)
        large, small = (cpu_seconds(pids) - old for pids, old in zip(pools, before, strict=True))
        busy = (large + small) / (time.monotonic() - start)
    percent = round(100 * large / (large + small))
    return f"{percent}:{100 - percent} on {busy:.2f} cores"


def report_shares(cluster: Cluster, arguments: argparse.Namespace) -> None:
    print("| CPU time, 0.8 pool : 0.2 pool | No plan | With the plan |\n|---|---:|---:|")
    conn = cluster.connect()
    for title, loads in SPLITS.items():
        without = split_cell(cluster, loads, arguments.seconds / 2)
        with plan(conn):
            print(f"| {title} | {without} | {split_cell(cluster, loads, arguments.seconds)} |")


def kill_delay_ms(conn: Connection) -> float:
    # Ticks fall on a grid, which back-to-back trials would always meet at the same point.
    time.sleep(random.uniform(0, 0.02))
    start = time.perf_counter()
    try:
        conn.execute(ENDLESS)
    except psycopg.errors.QueryCanceled:
        return 1000 * (time.perf_counter() - start) - TRIGGER_MS
    raise HarnessError("the trigger did not fire")


def report_triggers(cluster: Cluster, _: argparse.Namespace) -> None:
    print("| From a KILL's limit to the client's error, ms | Median | Longest |\n|---|---:|---:|")
    with cluster.connect(user="bi") as conn, plan(cluster.connect(), kill_ms=TRIGGER_MS):

        def report(title: str) -> None:
            delays = [kill_delay_ms(conn) for _ in range(TRIGGER_TRIALS)]
            print(f"| {title} | {statistics.median(delays):.0f} | {max(delays):.0f} |")

        report("Alone")
        with running(cluster, "etl", "heavy", 4 * CORES):
            report("With 4 heavy clients a core in the other pool")


def latency_cells(cluster: Cluster, seconds: float) -> tuple[float, str]:
    """The 99th percentile, and a row's figures."""
    latencies = []
    query = SHORT.replace(":aid", "%s")
    with cluster.connect(user="bi") as conn:
        conn.execute(query, [1])
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(random.uniform(0, 0.01))
            start = time.perf_counter()
            conn.execute(query, [random.randint(1, ACCOUNTS)])
            latencies.append(1000 * (time.perf_counter() - start))
    p99 = statistics.quantiles(latencies, n=100, method="inclusive")[-1]
    return p99, f"{len(latencies):,} | {statistics.median(latencies):.2f} | {p99:.2f}"


def report_flood(cluster: Cluster, arguments: argparse.Namespace) -> None:
    def flooded(title: str, baseline: float | None = None) -> float:
        with running(cluster, "etl", "heavy", FLOOD) as pids:
            time.sleep(0.5)
            start, before = time.monotonic(), cpu_seconds(pids)
            p99, cells = latency_cells(cluster, 2 * arguments.seconds)
            busy = (cpu_seconds(pids) - before) / (time.monotonic() - start)
        gain = f" ({baseline / p99:.1f}× better)" if baseline else ""
        print(f"| {title} | {cells}{gain} | {busy:.2f} |")
        return p99

    print(f"| Short queries among {FLOOD} heavy | Count | Median, ms | p99, ms | Heavy's cores |")
    print("|---|---:|---:|---:|---:|")
    print(f"| No flood | {latency_cells(cluster, arguments.seconds)[1]} | |")
    baseline = flooded("No plan")
    for slots in (FLOOD, CORES):
        with plan(cluster.connect(), etl_slots=slots):
            flooded(f"The flood in the 0.2 pool, with {slots} slots", baseline)


PARTS: dict[str, Callable[[Cluster, argparse.Namespace], None]] = {
    "overhead": report_overhead,
    "shares": report_shares,
    "triggers": report_triggers,
    "flood": report_flood,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=24, help="of pgbench -S, 3 seconds each")
    parser.add_argument("--seconds", type=float, default=4, help="of a split; a flood takes twice")
    arguments = parser.parse_args()
    if arguments.rounds < 2 or arguments.seconds < 1:
        parser.error("it takes at least 2 rounds and 1 second")

    exit_on_signals()
    with server(Installation("release").prepare()) as cluster:
        for part in arguments.only:
            print(f"{part}, load average {os.getloadavg()[0]:.1f}", file=sys.stderr)
            PARTS[part](cluster, arguments)
            print(flush=True)


if __name__ == "__main__":
    main()
