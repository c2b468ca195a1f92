"""Part 1: which statements run side by side, and which wait."""

import re

from story.narrator import Narrator, Rows

EXCLUSIVE, READ, WRITE = "EXCLUSIVE", "SHARED_READ", "SHARED_WRITE"


def locks(n: Narrator) -> None:
    n.chapter("1. Locks")
    n.say("Three sessions share a table.  Statements on it take Hive's locks by themselves.")
    n.dba.execute("CREATE TABLE orders (id int, status text) USING acid_hive")
    n.dba.execute("INSERT INTO orders VALUES (1, 'new'), (2, 'new')")
    n.check("nothing is locked while nothing runs", _show_locks(n), [])

    _select_beside_insert(n)
    _select_beside_update(n)
    _second_updater(n)
    _exclusive_lock(n)
    n.check("every lock has been released", _show_locks(n), [])


def _show_locks(n: Narrator) -> Rows:
    """Each lock's type, state and blockers."""
    rows = n.dba.query("""
        SELECT lock_id, username, tbl, lock_type, state, blocked_by
        FROM acid_hive.show_locks WHERE tbl = 'orders' ORDER BY lock_id""")
    return [(lock_type, state, blockers or []) for *_, lock_type, state, blockers in rows]


def _end_transactions(n: Narrator) -> None:
    n.etl.execute("COMMIT")
    n.analyst.execute("COMMIT")


def _select_beside_insert(n: Narrator) -> None:
    n.say("A select runs beside an insert: both take SHARED_READ.")
    n.etl.execute("BEGIN")
    n.etl.execute("INSERT INTO orders VALUES (3, 'new')")
    n.analyst.execute("BEGIN")
    n.check("only committed rows are seen", n.analyst.value("SELECT count(*) FROM orders"), 2)
    n.check("both hold their lock", _show_locks(n), [(READ, "ACQUIRED", [])] * 2)
    _end_transactions(n)


def _select_beside_update(n: Narrator) -> None:
    n.say("A select runs beside an update, which takes SHARED_WRITE.")
    n.etl.execute("BEGIN")
    n.etl.execute("UPDATE orders SET status = 'paid' WHERE id = 3")
    n.analyst.execute("BEGIN")
    status = "SELECT status FROM orders WHERE id = 3"
    n.check("the reader sees the old row", n.analyst.value(status), "new")
    n.check(
        "both hold their lock", _show_locks(n), [(WRITE, "ACQUIRED", []), (READ, "ACQUIRED", [])]
    )
    _end_transactions(n)
    n.check("after the commit it sees the new row", n.analyst.value(status), "paid")


def _second_updater(n: Narrator) -> None:
    n.say(
        "Jobs that write outside PostgreSQL take the same locks through functions.  Two of them "
        "open Hive transactions to update the table.  The second has to wait."
    )
    request = """
        SELECT * FROM acid_hive.lock('SHARED_WRITE', 'public', 'orders',
                                     txn_id => {}, operation => 'UPDATE')"""
    first_txn = n.etl.value("SELECT acid_hive.open_txn()")
    second_txn = n.analyst.value("SELECT acid_hive.open_txn()")
    ((first_lock, _),) = n.etl.query(request.format(first_txn))
    ((second_lock, state),) = n.analyst.query(request.format(second_txn))
    n.check("the second updater is WAITING", state, "WAITING")
    queue = [(WRITE, "ACQUIRED", []), (WRITE, "WAITING", [first_lock])]
    n.check("show_locks names its blocker", _show_locks(n), queue)

    n.say("The first commits and the second gets the lock.  But it began before that commit.")
    n.etl.execute(f"SELECT acid_hive.commit_txn({first_txn})")
    state = n.analyst.value(f"SELECT acid_hive.check_lock({second_lock}, wait => '1 minute')")
    n.check("the second updater is granted", state, "ACQUIRED")
    error = n.analyst.fail(f"SELECT acid_hive.commit_txn({second_txn})")
    conflict = (
        rf"Aborting \[txnid:{second_txn},\d+\] due to a write conflict on public/orders"
        rf" committed by \[txnid:{first_txn},\d+\] u/u"
    )
    found = (error.sqlstate, bool(re.search(conflict, str(error))))
    n.check("the first to commit wins, with Hive's message", found, ("40001", True))


def _exclusive_lock(n: Narrator) -> None:
    n.say("An exclusive lock stops even a SELECT, until it is released.")
    ((lock_id, _),) = n.etl.query("SELECT * FROM acid_hive.lock('EXCLUSIVE', 'public', 'orders')")
    select = n.analyst.start("SELECT count(*) FROM orders", observer=n.dba)
    queue = [(EXCLUSIVE, "ACQUIRED", []), (READ, "WAITING", [lock_id])]
    n.check("the SELECT waits for the exclusive lock", _show_locks(n), queue)
    n.etl.query(f"SELECT acid_hive.unlock({lock_id})")
    n.check("the SELECT goes on, and counts 3 rows", select.result(), [(3,)])
