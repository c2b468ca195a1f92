"""Random conditions give a heap table's rows, and lock every partition that has one of them."""

import random

VALUES = {
    "i": ["-1", "0", "2", "2.5", "NULL::int", "3000000000"],
    "s": ["''", "'a'", "'A'", "'a/b'", "'10%'", "NULL::text"],
    "d": [
        "date '2024-01-01'",
        "timestamptz '2024-02-01 00:00+05'",
        "date 'infinity'",
        "NULL::date",
    ],
    "n": ["0", "1"],
}
OTHERS = [
    "s LIKE 'a%'",
    "lower(s) = 'a'",
    "i % 2 = 0",
    "extract(month FROM d) = 2",
    "coalesce(i, 2) = 2",
    "(i, s) < (0, 'a')",
    "i = n",
    "d < current_date",
]


def condition(rng, depth):
    if depth > 0 and rng.random() < 0.7:
        joined = rng.choice([" AND ", " OR "]).join(condition(rng, depth - 1) for _ in range(2))
        return rng.choice(["({})", "({})", "(NOT ({}))", "(({}) IS NOT TRUE)"]).format(joined)
    column = rng.choice(list(VALUES))
    a, b = rng.choices(VALUES[column], k=2)
    operator = rng.choice(["=", "<>", "<", ">=", "IS DISTINCT FROM"])
    return rng.choice(
        [
            f"{column} {operator} {a}",
            f"{a} {operator} {column}",
            f"{column} IN ({a}, {b})",
            f"{column} NOT IN ({a}, {b})",
            f"{column} IS NULL",
            rng.choice(OTHERS),
        ]
    )


def test_pruning_against_a_heap_twin(conn):
    conn.execute(
        """
        CREATE TABLE twin AS SELECT *
        FROM unnest('{0,1}'::int[]) n, unnest('{-1,0,2,NULL}'::int[]) i,
            unnest('{"",a,A,a/b,NULL}'::text[]) s, unnest('{2024-01-01,2024-02-01,NULL}'::date[]) d;
        CREATE TABLE t USING acid_hive WITH (partitioned_by = 'i,s,d') AS TABLE twin;
        """
    )
    partitions = conn.value("SELECT count(*) FROM acid_hive.partitions('t')")
    locks = "SELECT count(*) FROM acid_hive.explain_locks(%s) WHERE object <> 'public.t'"
    rng = random.Random(1)
    pruned = 0
    for _ in range(200):
        where = condition(rng, 3)
        expected = conn.rows(f"SELECT t::text FROM twin t WHERE {where} ORDER BY 1")
        assert conn.rows(f"SELECT t::text FROM t WHERE {where} ORDER BY 1") == expected, where

        needed = conn.value(f"SELECT count(DISTINCT (i, s, d)) FROM twin WHERE {where}")
        locked = conn.value(locks, [f"DELETE FROM t WHERE {where}"])
        on_keys_alone = "n" not in where.replace("(", " ").replace(")", " ").split()
        assert locked == needed if on_keys_alone else locked >= needed, where
        pruned += locked < partitions
    assert pruned > 100
