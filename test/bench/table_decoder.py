"""Our ORC decoder alone against Apache ORC's C++ reader, in pyarrow, on one of our files."""

import subprocess
import time
from pathlib import Path

from race import Report, race
from table_fixture import Fixture

from installation import BUILD, run_checked

Q6_FIELDS = ["row.l_quantity", "row.l_extendedprice", "row.l_discount", "row.l_shipdate"]


def pyarrow_seconds(path: Path, fields: list[str]) -> float:
    """A stripe at a time, which spares it the page faults of holding the whole table."""
    from pyarrow import orc

    start = time.process_time()
    file = orc.ORCFile(path)
    for stripe in range(file.nstripes):
        file.read_stripe(stripe, fields or None)
    return time.process_time() - start


def our_seconds(path: Path, fields: list[str]) -> float:
    return float(subprocess.check_output([BUILD / "tool/orc_tool", "time", path, *fields]))


def decoder(fixture: Fixture, report: Report) -> None:
    run_checked("make", "-s", "-f", "test/tools/orc_tool.mk")
    (path,) = fixture.files(fixture.ours)
    report.heading("Decoding, in CPU time", "pyarrow", "acid_hive")
    for title, fields in (("All columns", []), ("Q6's four columns", Q6_FIELDS)):
        outcome = race(
            lambda _, fields=fields: (pyarrow_seconds(path, fields), None),
            lambda _, fields=fields: (our_seconds(path, fields), None),
            fixture.rounds,
        )
        report.add(title, outcome, at_least=1.5)
