"""How the lock manager serves the statements of our tables."""

import pytest

from faults import Fault
from locking import (
    READ,
    call,
    connect_as_new_role,
    hold,
    queue,
    states,
    statistic,
)
from support import Background, raises_sqlstate


@pytest.fixture(autouse=True)
def _table(conn):
    conn.execute("CREATE TABLE t (n int) USING acid_hive; INSERT INTO t VALUES (1)")


def test_repeated_statements_take_one_lock_and_need_no_grant(db, conn):
    conn.execute("GRANT SELECT ON t TO PUBLIC")
    user = connect_as_new_role(db, access=False)
    loop = """DO $$ BEGIN FOR i IN 1..2000 LOOP
                  BEGIN PERFORM FROM t; EXCEPTION WHEN division_by_zero THEN END;
              END LOOP; END $$"""
    with user.transaction():
        user.execute(loop)
        listed = conn.row("SELECT lock_type, scope, agent_info FROM acid_hive.show_locks")
        assert listed == (READ, "transaction", loop)
    assert states(conn) == {}


def test_a_statement_passes_the_waiters_that_its_transaction_blocks(db, conn):
    reader = db.connect()
    with reader.transaction():
        reader.execute("TABLE t")
        exclusive = queue(conn, db="public")
        queue(conn, "EXCL_WRITE", db="public")
        reader.execute("UPDATE t SET n = 2")
        assert states(conn)[exclusive] == "WAITING"
    assert states(conn)[exclusive] == "ACQUIRED"


def test_a_waiting_statement_can_be_cancelled_by_its_lock(db, conn):
    blocker = hold(conn, db="public")
    select = Background(db.connect(), "TABLE t").wait_until_blocked(conn)
    (waiting,) = states(conn).keys() - {blocker}
    assert call(conn, "cancel_lock", waiting, "not now")
    with raises_sqlstate("57014", "not now"):
        select.result()


def loader(db, txn):
    return db.connect(options=f"-c acid_hive.txn_id={txn}")


def test_connections_of_one_batch_share_a_lock(db, conn):
    blocker = hold(conn, db="public")
    txn = call(conn, "open_txn")
    before = statistic(conn, "requests")
    inserts = [
        Background(loader(db, txn), "INSERT INTO t VALUES (2)").wait_until_blocked(conn)
        for _ in range(4)
    ]
    assert statistic(conn, "requests") == before + 1
    inserts.pop(0).cancel()
    call(conn, "unlock", blocker)
    assert [insert.result() for insert in inserts] == [1, 1, 1]
    assert conn.value("SELECT count(*) FROM acid_hive.show_locks WHERE txn_id = %s", [txn]) == 1


def test_a_load_that_misses_its_batch_fails(db, conn):
    txn = call(conn, "open_txn")
    writer = loader(db, txn)
    writer.execute("BEGIN; INSERT INTO t VALUES (2)")
    with Fault(db.cluster, "commit_txn_sealed", "pause") as sealed:
        commit = Background(db.connect(), f"SELECT acid_hive.commit_txn({txn})")
        sealed.wait()
        late = Background(writer, "COMMIT").wait_until_blocked(conn)
    commit.result()
    with raises_sqlstate("LK002"):
        late.result()
    assert conn.column("TABLE t") == [1]
