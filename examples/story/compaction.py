"""Part 3: background workers merge the directories, on request and by themselves."""

from clients import wait_until
from story.narrator import Narrator
from story.tables import check_same_rows, directories_on_disk, show_directories

PATIENCE_SECONDS = 240


def compaction(n: Narrator) -> None:
    n.chapter("3. Compaction")
    n.say("A minor compaction merges the deltas, and the cleaner then removes the old ones.")
    _compact(n, "minor", ["delete_delta_0000001_0000004", "delta_0000001_0000004"])
    n.say("A major compaction applies the deletes and leaves a base.")
    last_request = _compact(n, "major", ["base_0000004"])

    n.say("Nobody has to ask.  Insert a dozen rows, each in a transaction of its own, and wait.")
    n.dba.execute("ALTER TABLE presidents RESET (no_auto_compaction)")
    for number in range(1, 13):
        insert = f"INTO {{}} VALUES (-{number}, 'Candidate {number}')"
        n.dba.execute("INSERT " + insert.format("presidents"))
        n.dba.connection.execute("INSERT " + insert.format("source"))
    wait_until(lambda: _is_tidy(n, last_request), "a compaction", PATIENCE_SECONDS)
    history = n.dba.query("""
        SELECT id, tbl, type, state, duration FROM acid_hive.show_compactions
        WHERE tbl = 'presidents' ORDER BY id""")
    n.check("no compaction has failed", [row for row in history if row[3] == "failed"], [])
    n.check("the first insert's delta is merged away", _first_insert_in(show_directories(n)), False)
    check_same_rows(n)


def _succeeded(n: Narrator) -> list[int]:
    return n.dba.connection.column("""
        SELECT id FROM acid_hive.show_compactions
        WHERE tbl = 'presidents' AND state = 'succeeded'""")


def _first_insert_in(directories: list[str]) -> bool:
    return "delta_0000005_0000005_0000" in directories


def _is_tidy(n: Narrator, last_request: int) -> bool:
    """Has a compaction run unasked, leaving the base and no more deltas than the threshold?"""
    unasked = any(each > last_request for each in _succeeded(n))
    return unasked and len(directories_on_disk(n)) <= 1 + 10


def _compact(n: Narrator, kind: str, expected: list[str]) -> int:
    request: int = n.dba.value(f"SELECT acid_hive.compact('presidents', '{kind}')")
    state = n.dba.value(f"SELECT acid_hive.wait_for_compaction({request})")
    n.check("a worker has done it", state in ("ready for cleaning", "succeeded"))
    n.check(f"the table reads only {' and '.join(expected)}", show_directories(n), expected)
    wait_until(lambda: request in _succeeded(n), "the cleaner", PATIENCE_SECONDS)
    n.check("nothing else is left on disk", directories_on_disk(n), expected)
    check_same_rows(n)
    return request
