"""Seeded random histories that run on an acid_hive table and on a heap table, and must agree."""

import psycopg

COLUMNS = "id int, grp int, label text, amount numeric(12,2), day date"
LAYOUTS = {
    "plain": "compression = 'none'",
    "bucketed": "clustered_by = 'id', buckets = 3, compression = 'lz4'",
    "partitioned": "partitioned_by = 'grp', clustered_by = 'label', buckets = 2",
}


def create_twins(conn, layout):
    conn.execute(f"CREATE TABLE ours ({COLUMNS}) USING acid_hive WITH ({LAYOUTS[layout]})")
    conn.execute(f"CREATE TABLE heap ({COLUMNS})")


def outcome(conn, sql):
    """The sorted rows and the command tag, or the SQLSTATE."""
    try:
        cursor = conn.execute(sql)
    except psycopg.Error as error:
        return error.sqlstate
    rows = sorted(cursor.fetchall(), key=repr) if cursor.description else None
    return rows, cursor.statusmessage


def source(rng, most=60):
    first = rng.randrange(500)
    last = first + rng.choice([0, 1, 5, most])
    return (
        "SELECT g AS id, nullif(g % 5, 4) AS grp, nullif('v' || g % 7, 'v0') AS label,"
        f" g * 1.25 AS amount, DATE '2024-01-01' + g % 9 AS day"
        f" FROM generate_series({first}, {last}) g"
    )


def condition(rng):
    return rng.choice(
        [
            f"id % {rng.randint(2, 9)} = 0",
            f"id BETWEEN {rng.randrange(500)} AND {rng.randrange(700)}",
            f"grp = {rng.randrange(5)}",
            f"grp IN ({rng.randrange(5)}, {rng.randrange(5)}) AND id % 3 = 1",
            f"label = 'v{rng.randrange(7)}'",
            f"amount < {rng.randrange(300)}.5 AND day >= '2024-01-0{rng.randint(1, 9)}'",
            "grp IS NULL",
            f"id = {rng.randrange(500)}",
        ]
    )


def row_statement(rng, most=60):
    """A statement on {t} whose effect does not depend on the order of rows."""
    where = condition(rng)
    rows = source(rng, most)
    return rng.choice(
        [
            f"INSERT INTO {{t}} {rows}",
            f"INSERT INTO {{t}} {rows} RETURNING id, label",
            f"INSERT INTO {{t}} SELECT id + 1, grp, label, amount, day FROM {{t}}"
            f" WHERE id = {rng.randrange(500)}",
            f"UPDATE {{t}} SET amount = amount + 1 WHERE {where}",
            f"UPDATE {{t}} SET grp = (id + grp) % 5, label = 'v' || id % 7"
            f" WHERE {where} RETURNING id, grp",
            f"UPDATE {{t}} t SET day = t.day + 1 FROM ({rows}) s, generate_series(1, 2)"
            " WHERE s.id = t.id",
            f"DELETE FROM {{t}} WHERE {where} AND id % 2 = 0",
            f"DELETE FROM {{t}} WHERE {where} RETURNING id, amount",
            f"MERGE INTO {{t}} t USING ({rows}) s ON s.id = t.id"
            " WHEN MATCHED AND t.id % 3 = 0 THEN DELETE"
            " WHEN MATCHED THEN UPDATE SET label = 'm'"
            " WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.grp, s.label, s.amount, s.day)",
            f"WITH gone AS (DELETE FROM {{t}} WHERE {where} RETURNING *)"
            " INSERT INTO {t} SELECT id + 2, grp, label, amount, day FROM gone",
            f"DO $$ BEGIN INSERT INTO {{t}} {rows}; BEGIN DELETE FROM {{t}} WHERE {where};"
            f" INSERT INTO {{t}} {source(rng, most)}; PERFORM count(*) FROM {{t}};"
            f" PERFORM 1 / {rng.randrange(2)}; EXCEPTION WHEN division_by_zero THEN END; END $$",
            f"SELECT * FROM {{t}} WHERE {where}",
            f"SELECT grp, count(*), sum(amount), min(day) FROM {{t}} WHERE {where} GROUP BY grp",
            "SELECT count(*) FROM {t}",
        ]
    )


def run_on_both(conn, template):
    """Run a statement on each twin under a savepoint, and keep it if it succeeded."""
    results = []
    for table in ("ours", "heap"):
        conn.execute("SAVEPOINT statement")
        results.append(outcome(conn, template.replace("{t}", table)))
        if isinstance(results[-1], str):
            conn.execute("ROLLBACK TO statement")
        conn.execute("RELEASE statement")
    assert results[0] == results[1], template


def assert_twins_equal(conn):
    difference = conn.rows(
        "(TABLE ours EXCEPT ALL TABLE heap) UNION ALL (TABLE heap EXCEPT ALL TABLE ours) LIMIT 5"
    )
    assert difference == []
