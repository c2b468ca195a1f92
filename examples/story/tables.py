"""Part 2: a transactional table, and the directories that each statement leaves."""

import re
from pathlib import Path

from story.narrator import Narrator, show, show_table

CSV = Path(__file__).resolve().parents[1] / "usa_president.csv"
PRESIDENCIES = 45
FROM_VIRGINIA = 8


def tables(n: Narrator, copies: int = 1) -> None:
    """Leaves the table presidents with the rows of source: that many copies of the CSV file."""
    n.chapter("2. A transactional table")
    _load_source(n, copies)
    total, virginians = PRESIDENCIES * copies, FROM_VIRGINIA * copies

    n.say("Load it into a table of 4 buckets.  The rows become ORC files in a delta directory.")
    n.say("Automatic compaction is off for now, so that each write stays in view.")
    n.dba.execute("""
        CREATE TABLE presidents (LIKE source) USING acid_hive
        WITH (clustered_by = 'pres_bs', buckets = 4, no_auto_compaction = true)""")
    loaded = n.dba.execute("INSERT INTO presidents SELECT * FROM source")
    n.check(f"{total:,} rows are loaded", loaded, total)
    n.dba.query("SELECT acid_hive.location('presidents')")
    writes = {("delta", 1)}
    _check_writes(n, "write 1 is a delta", writes)

    n.say("Files never change.  A DELETE names its victims in a delete delta.")
    n.dba.execute("DELETE FROM presidents WHERE pres_bs = 'Virginia'")
    left = n.dba.value("SELECT count(*) FROM presidents")
    n.check(f"{total - virginians:,} rows are left", left, total - virginians)
    writes |= {("delete_delta", 2)}
    _check_writes(n, "write 2 is a delete delta", writes)

    n.say("An UPDATE is a delete and an insert.")
    n.dba.execute("UPDATE presidents SET pres_out = '2999-12-31' WHERE pres_out IS NULL")
    updated = n.dba.query("""
        SELECT pres_id % 100 AS presidency, count(*) FROM presidents
        WHERE pres_out = '2999-12-31' GROUP BY 1""")
    n.check("the presidency without an end date has one", updated, [(PRESIDENCIES, copies)])
    writes |= {("delete_delta", 3), ("delta", 3)}
    _check_writes(n, "write 3 is one of each", writes)

    n.say("MERGE the source back, which undoes both changes.")
    merged = n.dba.execute("""
        MERGE INTO presidents p USING source s ON p.pres_id = s.pres_id
        WHEN MATCHED THEN UPDATE SET pres_out = s.pres_out
        WHEN NOT MATCHED THEN INSERT VALUES (s.*)""")
    n.check(f"{total:,} rows are updated or inserted", merged, total)
    writes |= {("delete_delta", 4), ("delta", 4)}
    _check_writes(n, "so is write 4", writes)
    check_same_rows(n)


def _load_source(n: Narrator, copies: int) -> None:
    n.say(f"The source is an ordinary table, filled from {CSV.name}.")
    n.dba.execute("""
        CREATE TABLE source (pres_id int, pres_name text, pres_dob date,
                             pres_bp text, pres_bs text, pres_in date, pres_out date)""")
    with n.dba.connection.cursor().copy("COPY source FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(CSV.read_bytes())
    n.dba.query("SELECT * FROM source ORDER BY pres_id LIMIT 3")
    if copies > 1:
        n.dba.execute(f"""
            INSERT INTO source
            SELECT pres_id + 100 * copy, pres_name, pres_dob, pres_bp, pres_bs, pres_in, pres_out
            FROM source, generate_series(1, {copies - 1}) copy""")
        n.dba.execute("ANALYZE source")


def directories_on_disk(n: Narrator) -> list[str]:
    """Those that another engine would read; it ignores names that start with _ or a dot."""
    names = n.dba.connection.column("SELECT pg_ls_dir(acid_hive.location('presidents'))")
    return sorted(name for name in names if not name.startswith(("_", ".")))


def show_directories(n: Narrator) -> list[str]:
    """Print the directories that the table now reads, with their files, and return their names."""
    rows = n.dba.connection.rows("""
        SELECT directory, sum(rows), string_agg(file, ' ' ORDER BY file)
        FROM acid_hive.files('presidents') GROUP BY 1 ORDER BY min(min_write_id), 1""")
    show("The table's directories, from acid_hive.files('presidents'):")
    show_table(["directory", "rows", "files"], rows)
    return sorted(directory for directory, *_ in rows)


def _check_writes(n: Narrator, claim: str, writes: set[tuple[str, int]]) -> None:
    directories = show_directories(n)
    # How statements are numbered within a write is the table's own business.
    found = {re.sub(r"_\d{4}$", "", directory) for directory in directories}
    expected = {f"{kind}_{write_id:07}_{write_id:07}" for kind, write_id in writes}
    n.check(claim, (found, directories_on_disk(n)), (expected, directories))


def check_same_rows(n: Narrator) -> None:
    digest = "SELECT count(*), sum(hashtextextended(t::text, 0)) FROM {} t"
    found, expected = (n.dba.connection.row(digest.format(t)) for t in ("presidents", "source"))
    n.check(f"the table has exactly the {expected[0]:,} rows of the source", found, expected)
