"""Random DDL and partition commands among writes, savepoints and rollbacks, against a heap twin."""

import random

import pytest

LAYOUTS = [
    "SET (partitioned_by = {p})",
    "SET (partitioned_by = '{p},q')",
    "RESET (partitioned_by)",
    "SET (clustered_by = id, buckets = 3)",
    "RESET (clustered_by, buckets)",
    "SET (compression = lz4)",
    "RESET (compression)",
]


def on_both(statement):
    return [statement.format(t="t"), statement.format(t="twin")]


def partition_step(rng, p, value, levels):
    """Only for a table that is partitioned, first of all, by its second column."""
    where = f"{p} = {value}"
    if rng.random() < 0.5:
        function = rng.choice(["truncate_partition", "drop_partition"])
        return [
            f"SELECT acid_hive.{function}('t', '{p}={value}', if_exists => true)",
            f"DELETE FROM twin WHERE {where}",
        ]
    query = f"SELECT id + 1, q FROM t WHERE {where}"
    part = f"{p}={value}"
    if levels == 2 and rng.random() < 0.5:
        where += " AND q = 1"
        query, part = f"SELECT id + 1 FROM t WHERE {where}", f"{part}/q=1"
    return [
        f"SELECT acid_hive.insert_overwrite('t', '{query}', '{part}')",
        f"UPDATE twin SET id = id + 1 WHERE {where}",
    ]


def step(rng, conn):
    p = conn.value("SELECT attname FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum = 2")
    ours, options = conn.row(
        "SELECT amname = 'acid_hive', coalesce(reloptions, '{}')"
        " FROM pg_class JOIN pg_am ON pg_am.oid = relam WHERE relname = 't'"
    )
    levels = sum(each.count(",") + 1 for each in options if each.startswith("partitioned_by="))
    value, start = rng.randrange(3), rng.randrange(100)
    insert = (
        f"INSERT INTO {{t}} SELECT g, g % 3, g % 2 FROM generate_series({start}, {start + 9}) g"
    )
    choices = [
        *[on_both(insert)] * 3,
        on_both(f"UPDATE {{t}} SET {p} = {value} WHERE id % 5 = {start % 5}"),
        on_both(f"DELETE FROM {{t}} WHERE id % 7 = {start % 7}"),
        on_both(f"ALTER TABLE {{t}} RENAME {p} TO {'r' if p == 'p' else 'p'}"),
        on_both(f"ALTER TABLE {{t}} ALTER {rng.choice(['id', p])} TYPE int{rng.choice('48')}"),
    ]
    if not ours:
        return rng.choice([*choices, *[["ALTER TABLE t SET ACCESS METHOD acid_hive"]] * 4])
    choices += [[f"ALTER TABLE t {layout.format(p=p)}"] for layout in rng.sample(LAYOUTS, 4)]
    choices += [partition_step(rng, p, value, levels) for _ in range(4 if levels else 0)]
    rare = [on_both("TRUNCATE {t}"), ["ALTER TABLE t SET ACCESS METHOD heap"]]
    return rng.choice(rare if rng.random() < 0.05 else choices)


@pytest.mark.parametrize("seed", range(3))
def test_history(conn, seed):
    rng = random.Random(seed)
    history = []

    def run(*statements):
        for statement in statements:
            history.append(statement)
            conn.execute(statement)
        rows = [sorted(conn.rows(f"TABLE {name}")) for name in ["t", "twin"]]
        assert rows[0] == rows[1], ";\n".join(history)

    run(
        "CREATE TABLE twin (id int, p int, q int)",
        "CREATE TABLE t (LIKE twin) USING acid_hive WITH (partitioned_by = p)",
    )
    for _ in range(25):
        run("BEGIN", "SAVEPOINT s")
        for _ in range(rng.randrange(1, 8)):
            run(*step(rng, conn))
            if rng.random() < 0.25:
                run(rng.choice(["SAVEPOINT s", "ROLLBACK TO s"]))
        run(rng.choice(["COMMIT", "COMMIT", "COMMIT", "ROLLBACK"]))
