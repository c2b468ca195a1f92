"""Other scenarios prove nothing unless these helpers really block, kill and replicate."""

import os
import signal

from support import Background, raises_sqlstate, wait_until


def test_background_statement_blocks_and_can_be_cancelled(db, conn):
    conn.execute("SELECT pg_advisory_lock(1)")
    waiter = Background(db.connect(), "SELECT pg_advisory_lock(1)").wait_until_blocked(conn)
    waiter.cancel()
    with raises_sqlstate("57014", "user request"):
        waiter.result()


def test_kill_leads_to_crash_recovery(make_cluster):
    cluster = make_cluster()
    cluster.connect().execute("CREATE TABLE kept AS SELECT 1 AS n")
    cluster.kill()
    cluster.start()
    assert "automatic recovery in progress" in cluster.log()
    assert cluster.connect().value("SELECT n FROM kept") == 1


def test_crash_is_noticed_unless_expected(make_cluster):
    cluster = make_cluster()
    os.kill(cluster.connect().pid, signal.SIGKILL)
    assert "signal 9" in wait_until(cluster.crashes)[0]
    cluster.wait_for_recovery()
    cluster.kill_backend(cluster.connect().pid)
    assert cluster.crashes() == []


def test_standby_follows_and_is_promoted(make_cluster):
    primary = make_cluster({"work_mem": "5MB"})
    standby = primary.standby()
    primary.connect().execute("CREATE TABLE copied AS SELECT 1 AS n")
    primary.wait_for_replay(standby)
    standby.promote()
    assert standby.connect().value("UPDATE copied SET n = n + 1 RETURNING n") == 2
    assert standby.connect().value("SHOW work_mem") == "5MB"
    standby.reload({"work_mem": "6MB"})
    assert standby.run("psql", "-XAtc", "SHOW work_mem").stdout == "6MB\n"
