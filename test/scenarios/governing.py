"""A database with a table, a plan, and queries that run for as long as a test wants."""

import itertools

from support import Background, wait_until

READ = "SELECT count(*) FROM t"
SLEEP = "SELECT pg_sleep(60) FROM t"

# Roles belong to the whole server, so they are made once and own nothing that outlasts a test.
SETUP = """
DO $$ BEGIN
    IF to_regrole('wm_ana') IS NULL THEN
        CREATE ROLE wm_all;
        CREATE ROLE wm_staff IN ROLE wm_all;
        CREATE ROLE wm_ana LOGIN IN ROLE wm_staff;
        CREATE ROLE wm_bo LOGIN;
    END IF;
END $$;
CREATE TABLE t AS SELECT 1 AS n;
GRANT ALL ON t TO PUBLIC;
GRANT CREATE ON SCHEMA public TO PUBLIC;
"""

# Two pools of one slot.  Plan p's default is "default".
TWO_POOLS = """
CREATE RESOURCE PLAN p;
ALTER POOL p.default SET ALLOC_FRACTION = 0.75, QUERY_PARALLELISM = 1;
CREATE POOL p.etl WITH ALLOC_FRACTION = 0.25, QUERY_PARALLELISM = 1;
"""


class Held(Background):
    """A query on the table that ends when it is released."""

    keys = itertools.count(1)

    def __init__(self, admin, connection, query):
        self.admin, self.key = admin, next(self.keys)
        admin.execute("SELECT pg_advisory_lock(%s)", [self.key])
        super().__init__(connection, query.format(f"pg_advisory_xact_lock({self.key})"))

    def release(self):
        self.admin.execute("SELECT pg_advisory_unlock(%s)", [self.key])
        return self.result()


class Governed:
    def __init__(self, database):
        self.database = database
        self.admin = database.connect()
        self.admin.execute(SETUP)
        # Compiling a query takes long, and cannot be cancelled.
        self.admin.execute(f"ALTER DATABASE {database.name} SET jit = off")

    def hive(self, script):
        self.admin.execute("SELECT acid_hive.hiveql(%s)", [script])

    def activate(self, changes=""):
        self.hive(f"{TWO_POOLS} {changes}; ALTER RESOURCE PLAN p ENABLE ACTIVATE")

    def change(self, changes):
        """Replace the active plan with its copy q, edited."""
        self.hive(f"CREATE RESOURCE PLAN q LIKE p; {changes}; REPLACE ACTIVE RESOURCE PLAN WITH q")

    def user(self, name="wm_ana", **options):
        return self.database.connect(user=name, **options)

    def place(self, query):
        where = "SELECT pool, state FROM acid_hive.wm_queries WHERE pid = %s"
        return next(iter(self.admin.rows(where, [query.pid])), None)

    def wait_for(self, query, state, pool="default"):
        def arrived():
            assert not query.done(), f"it ended, with {query.result()!r}"
            return self.place(query) == (pool, state)

        wait_until(arrived, f"a query to be {state} in {pool}", timeout=20)
        return query

    def hold(self, connection=None, state="RUNNING", pool="default", query="SELECT {} FROM t"):
        return self.wait_for(Held(self.admin, connection or self.user(), query), state, pool)

    def queue(self, query=READ, connection=None, pool="default"):
        return self.wait_for(Background(connection or self.user(), query), "QUEUED", pool)

    def stats(self, columns, pool="default"):
        query = f"SELECT {columns} FROM acid_hive.wm_pool_stats WHERE pool IS NOT DISTINCT FROM %s"
        return self.admin.row(query, [pool])

    def wait_until_empty(self):
        load = "SELECT sum(running + queued) FROM acid_hive.wm_pool_stats"
        wait_until(lambda: self.admin.value(load) == 0, "every slot to come back", timeout=20)
        assert self.admin.rows("TABLE acid_hive.wm_queries") == []
