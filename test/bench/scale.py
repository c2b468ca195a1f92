"""The peak memory and files of a backend under the largest statements that the manual promises."""

import re
import time
from collections.abc import Callable
from pathlib import Path

from clients import Connection
from cluster import Cluster, exit_on_signals
from installation import Installation

LIMIT_MB = 500
COLUMNS = "id int, label text, amount numeric(12,2), day date, p int"
ROWS = "SELECT g, md5(g::text), g / 7.0, DATE '2020-01-01' + g % 999, g % 2000"


def copy_across_partitions(conn: Connection) -> None:
    conn.execute("COPY partitioned FROM 'rows.tsv'")


def delete_many(conn: Connection) -> None:
    conn.execute("DELETE FROM large")


def insert_one_by_one(conn: Connection) -> None:
    conn.execute(
        "DO $$ BEGIN FOR i IN 1..100000 LOOP INSERT INTO small (id) VALUES (i); END LOOP; END $$"
    )


def prepare(cluster: Cluster) -> None:
    conn = cluster.connect("scale")
    for table, options in (
        ("partitioned", ", partitioned_by = 'p'"),
        ("large", ""),
        ("small", ""),
    ):
        conn.execute(
            f"CREATE TABLE {table} ({COLUMNS}) USING acid_hive"
            f" WITH (no_auto_compaction = true{options})"
        )
    conn.execute(f"INSERT INTO large {ROWS} FROM (SELECT generate_series(1, 10000000) g) numbers")
    conn.execute(f"COPY (TABLE large LIMIT 5000000) TO '{cluster.data_dir}/rows.tsv'")


def measure(cluster: Cluster, title: str, table: str, work: Callable[[Connection], None]) -> bool:
    conn = cluster.connect("scale")
    started = time.monotonic()
    work(conn)
    seconds = time.monotonic() - started
    status = Path(f"/proc/{conn.pid}/status").read_text()
    peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
    files = conn.value("SELECT count(*) FROM acid_hive.files(%s)", (table,))
    print(f"| {title} | {seconds:.1f} s | {peak:.0f} MB | {files:,} |", flush=True)
    return peak < LIMIT_MB


def main() -> None:
    exit_on_signals()
    with Cluster(Installation("release").prepare(), {"max_files_per_process": 64}) as cluster:
        cluster.create_database("scale")
        prepare(cluster)
        print("| Statement | Time | Peak memory | Files afterwards |\n|---|---:|---:|---:|")
        fits = [
            measure(cluster, title, table, work)
            for title, table, work in (
                (
                    "COPY of 5 million rows across 2,000 partitions",
                    "partitioned",
                    copy_across_partitions,
                ),
                ("DELETE of 10 million rows", "large", delete_many),
                ("100,000 one-row inserts in a transaction", "small", insert_one_by_one),
            )
        ]
    if not all(fits):
        raise SystemExit(f"a backend passed {LIMIT_MB} MB")


if __name__ == "__main__":
    main()
