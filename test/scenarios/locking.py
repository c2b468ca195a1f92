"""Shorthands for the scenarios of locks and Hive transactions."""

import itertools
import time

from psycopg import sql

from support import Background, wait_until

role_numbers = itertools.count(1)
READ = "SHARED_READ"
WRITE = "EXCL_WRITE"
EXCLUSIVE = "EXCLUSIVE"


def _query(function, arguments, named):
    parts = [sql.Literal(value) for value in arguments]
    parts += [sql.SQL("{} => {}").format(sql.Identifier(n), v) for n, v in named.items()]
    template = sql.SQL("SELECT * FROM acid_hive.{}({})")
    return template.format(sql.Identifier(function), sql.SQL(", ").join(parts))


def call(conn, function, *arguments, **named):
    return conn.value(_query(function, arguments, named))


def begin_call(conn, observer, function, *arguments, **named):
    """Start a call, and return once it is waiting."""
    return Background(conn, _query(function, arguments, named)).wait_until_blocked(observer)


def lock(conn, lock_type=EXCLUSIVE, tbl="t", db="d", **named):
    return conn.row(_query("lock", [lock_type, db, tbl], named))


def _lock_in_state(expected, conn, *arguments, **named):
    lock_id, state = lock(conn, *arguments, **named)
    assert state == expected
    return lock_id


def hold(conn, *arguments, **named):
    return _lock_in_state("ACQUIRED", conn, *arguments, **named)


def queue(conn, *arguments, **named):
    return _lock_in_state("WAITING", conn, *arguments, **named)


def begin_wait(conn, observer, lock_type=EXCLUSIVE, tbl="t", **named):
    return begin_call(conn, observer, "lock", lock_type, "d", tbl, **{"wait": "60s", **named})


def is_granted(waiter):
    return waiter.result()[0][1] == "ACQUIRED"


def updater(conn, tbl="t", **named):
    """Open a transaction that has updated a table.  Its lock blocks no other updater's."""
    txn = call(conn, "open_txn")
    hold(conn, READ, tbl, txn_id=txn, operation="UPDATE", **named)
    return txn


def states(conn):
    return dict(conn.rows("SELECT lock_id, state FROM acid_hive.show_locks"))


def statistic(conn, name):
    return conn.value(sql.SQL("SELECT {} FROM acid_hive.lock_stats").format(sql.Identifier(name)))


def sleep_until(conn, moment):
    while conn.value("SELECT clock_timestamp() <= %s", [moment]):
        time.sleep(0.02)


def outlive(conn, lock_or_txn_id):
    """Sleep past a deadline without calling the lock manager meanwhile."""
    deadlines = """SELECT expires_at FROM acid_hive.show_locks WHERE lock_id = %(id)s UNION
                   SELECT expires_at FROM acid_hive.show_transactions WHERE txn_id = %(id)s"""
    sleep_until(conn, conn.value(deadlines, {"id": lock_or_txn_id}))


def wait_for_no_locks(conn):
    wait_until(lambda: not states(conn), "the locks to go")


def connect_as_new_role(database, *memberships, access=True):
    """database is a Database or a Cluster."""
    name = f"lock_role_{next(role_numbers)}"
    with database.connect() as admin:
        admin.execute(f"CREATE ROLE {name} LOGIN")
        for group in memberships:
            admin.execute(f"GRANT {group} TO {name}")
        if access:
            call(admin, "grant_access", name)
    return database.connect(user=name)
