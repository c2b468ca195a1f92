"""Play the story's table and compaction on millions of rows, and watch the server's memory."""

import argparse
import math
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cluster import Cluster
from demo import demo_database
from story.compaction import compaction
from story.narrator import Narrator
from story.tables import PRESIDENCIES, tables

LIMIT_MB = 500


def peak_megabytes(pid: int) -> float:
    """The kernel's high-water mark of resident memory, which counts shared buffers too."""
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    if peak is None:
        raise ProcessLookupError(pid)
    return int(peak[1]) * 1024 / 1e6


@contextmanager
def watch_memory(cluster: Cluster) -> Iterator[dict[int, float]]:
    """Each server process's peak.  Workers come and go, so theirs are sampled."""
    peaks: dict[int, float] = {}
    stop = threading.Event()

    def sample() -> None:
        while not stop.wait(0.2):
            for pid in cluster.children():
                with suppress(OSError):
                    peaks[pid] = peak_megabytes(pid)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peaks
    finally:
        stop.set()
        sampler.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=5_000_000)
    copies = math.ceil(parser.parse_args().rows / PRESIDENCIES)

    with demo_database() as database:
        narrator = Narrator(database)
        started = time.monotonic()
        with watch_memory(database.cluster) as peaks:
            tables(narrator, copies)
            compaction(narrator)
        pid = narrator.dba.connection.pid
        backend = peak_megabytes(pid)
        others = max(peak for other, peak in peaks.items() if other != pid)
        narrator.say(
            f"That took {time.monotonic() - started:.0f} s.  Peak resident memory was "
            f"{backend:.0f} MB in the backend, and at most {others:.0f} MB in any other process."
        )
        narrator.check(f"every process stayed under {LIMIT_MB} MB", max(backend, others) < LIMIT_MB)


if __name__ == "__main__":
    main()
