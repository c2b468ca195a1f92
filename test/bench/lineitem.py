"""Rows shaped like TPC-H's lineitem, and two of its queries."""

COLUMNS = """
    l_orderkey bigint, l_partkey int, l_suppkey int, l_linenumber int, l_quantity numeric(15,2),
    l_extendedprice numeric(15,2), l_discount numeric(15,2), l_tax numeric(15,2),
    l_returnflag char(1), l_linestatus char(1), l_shipdate date, l_commitdate date,
    l_receiptdate date, l_shipinstruct char(25), l_shipmode char(10), l_comment varchar(44)
"""

WORDS = """
    about above across after against along among asleep bold brave busy calm careful carefully
    close daring deposits dolphins dugouts escapades even excuses express final finally fluffy
    foxes frays furious grouches haggle ideas idle ironic packages patterns pending platelets
    quick quickly quiet regular requests ruthless sheaves silent slow sly special the thin
    unusual wake warthogs waters accounts blithely boost cajole detect integrate nag sleep use
"""


def rows(count: int) -> str:
    """A query for that many rows, with TPC-H's distributions.  Only l_orderkey is in order."""

    def below(limit: int | str) -> str:
        return f"floor(random() * {limit})::int"

    def one_of(choices: list[str]) -> str:
        return f"('{{{','.join(choices)}}}'::text[])[1 + {below(len(choices))}]"

    comment = " || ' ' || ".join([one_of(WORDS.split())] * 8)
    instructions = ["DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"]
    modes = ["REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"]
    return f"""
        SELECT n / 4 + 1, part, 1 + {below(10_000)}, n % 4 + 1, quantity,
               quantity * (90000 + part / 10 % 20001 + 100 * (part % 1000)) / 100.0,
               {below(11)} / 100.0, {below(9)} / 100.0,
               CASE WHEN shipped + transit > '1995-06-17' THEN 'N' ELSE {one_of(["R", "A"])} END,
               CASE WHEN shipped > '1995-06-17' THEN 'O' ELSE 'F' END,
               shipped, shipped - 60 + {below(121)}, shipped + transit,
               {one_of(instructions)}, {one_of(modes)}, left({comment}, 10 + {below(34)})
        FROM (SELECT n, 1 + {below(200_000)} AS part, 1 + {below(50)} AS quantity,
                     DATE '1992-01-02' + {below(2526)} AS shipped, 1 + {below(30)} AS transit
              FROM (SELECT generate_series(0, {count - 1}) AS n) numbers OFFSET 0) drawn
    """


Q1 = """
    SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
           sum(l_extendedprice * (1 - l_discount)),
           sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
           avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
    FROM {} WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL '90 days'
    GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus
"""

Q6 = """
    SELECT sum(l_extendedprice * l_discount) FROM {}
    WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1994-01-01' + INTERVAL '1 year'
      AND l_discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01 AND l_quantity < 24
"""
